#include "ui/window/recent_files.h"

#include "ui/kit/text.h"

#include <QSettings>

namespace thaw {
namespace {

constexpr const char* kRecentKey = "files/recent";
constexpr const char* kRunsFolderKey = "files/runsFolder";
constexpr int kMostRecent = 12;
constexpr std::size_t kMostRunsListed = 7;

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

std::vector<RunSummary> latestRuns(const std::filesystem::path& folder,
                                   const std::vector<std::filesystem::path>& recent) {
    std::vector<RunSummary> runs = listRuns(folder);
    for (const std::filesystem::path& path : recent) {
        try {
            if (std::ranges::count(runs, path, &RunSummary::folder) == 0) {
                runs.push_back(summarizeRun(path));
            }
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): no run, or no longer one.
        }
    }
    std::erase_if(runs, [](const RunSummary& run) { return run.stepsDone == 0; });
    std::ranges::stable_sort(runs, std::greater(), &RunSummary::changed);
    runs.resize(std::min(runs.size(), kMostRunsListed));
    return runs;
}

std::filesystem::path chosenRunsFolder() {
    return toPath(QSettings().value(kRunsFolderKey).toString());
}

void rememberRunsFolder(const std::filesystem::path& folder) {
    QSettings().setValue(kRunsFolderKey, qtPath(folder));
}

} // namespace thaw
