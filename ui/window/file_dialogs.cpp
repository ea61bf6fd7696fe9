#include "ui/window/file_dialogs.h"

#include "ui/kit/text.h"

#include <QFileDialog>
#include <QSettings>

namespace thaw {
namespace {

constexpr const char* kLastFolder = "files/lastFolder";

QFileDialog* newFileDialog(QWidget* parent, const QString& title, PathTaker take) {
    auto* dialog = new QFileDialog(parent, title, QSettings().value(kLastFolder).toString());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->resize(860, 520);
    QObject::connect(dialog, &QFileDialog::fileSelected, parent,
                     [dialog, taker = std::move(take)](const QString& file) {
                         if (dialog->fileMode() != QFileDialog::Directory) {
                             QSettings().setValue(kLastFolder, QFileInfo(file).absolutePath());
                         }
                         taker(toPath(file));
                     });
    return dialog;
}

} // namespace

void askForFile(QWidget* parent, const QString& title, const QString& filter, PathTaker take) {
    QFileDialog* dialog = newFileDialog(parent, title, std::move(take));
    dialog->setFileMode(QFileDialog::ExistingFile);
    if (!filter.isEmpty()) {
        dialog->setNameFilter(filter);
    }
    dialog->open();
}

void askForFolder(QWidget* parent, const QString& title, const std::filesystem::path& start,
                  PathTaker take) {
    QFileDialog* dialog = newFileDialog(parent, title, std::move(take));
    dialog->setFileMode(QFileDialog::Directory);
    dialog->setOption(QFileDialog::ShowDirsOnly);
    if (QFileInfo(qtPath(start)).isDir()) {
        dialog->setDirectory(qtPath(start));
    }
    dialog->open();
}

void askWhereToSave(QWidget* parent, const QString& title, const QString& suggestion,
                    PathTaker take) {
    const QString ending = QFileInfo(suggestion).suffix();
    QFileDialog* dialog = newFileDialog(parent, title, std::move(take));
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setNameFilter("*." + ending);
    dialog->setDefaultSuffix(ending);
    dialog->selectFile(suggestion);
    dialog->open();
}

} // namespace thaw
