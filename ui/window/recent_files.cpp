#include "ui/window/recent_files.h"

#include "ui/kit/text.h"

#include <QSettings>

namespace thaw {
namespace {

constexpr const char* kRecentKey = "files/recent";
constexpr const char* kRunsFolderKey = "files/runsFolder";
constexpr int kMostRecent = 12;

} // namespace

std::vector<std::filesystem::path> recentFiles() {
    std::vector<std::filesystem::path> paths;
    for (const QString& path : QSettings().value(kRecentKey).toStringList()) {
        paths.push_back(toPath(path));
    }
    return paths;
}

void rememberFile(const std::filesystem::path& path) {
    QSettings settings;
    QStringList paths = settings.value(kRecentKey).toStringList();
    paths.removeAll(qtPath(path));
    paths.prepend(qtPath(path));
    settings.setValue(kRecentKey, QStringList(paths.mid(0, kMostRecent)));
}

std::filesystem::path chosenRunsFolder() {
    return toPath(QSettings().value(kRunsFolderKey).toString());
}

void rememberRunsFolder(const std::filesystem::path& folder) {
    QSettings().setValue(kRunsFolderKey, qtPath(folder));
}

} // namespace thaw
