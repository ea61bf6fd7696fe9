#include "ui/window/file_actions.h"

#include "core/experiment/examples.h"
#include "core/experiment/user_folder.h"
#include "core/onnx/import.h"
#include "core/record/run_folder.h"
#include "ui/editor/editor_window.h"
#include "ui/editor/new_experiment_dialog.h"
#include "ui/kit/actions.h"
#include "ui/kit/text.h"
#include "ui/window/file_dialogs.h"
#include "ui/window/message_area.h"
#include "ui/window/recent_files.h"

#include <QFileInfo>
#include <QMenu>

namespace thaw {

FileActions::FileActions(Controller& controller, MessageArea& messages, QWidget* window)
    : QObject(window), m_controller(controller), m_messages(messages), m_window(window),
      m_create(makeAction(this, tr("&New experiment…"), tr("Train a model on your own data"),
                          QKeySequence::New, [this] { createExperiment(); })),
      m_browse(makeAction(this, tr("&Open…"),
                          tr("Open an experiment, a checkpoint or an ONNX model"),
                          QKeySequence::Open, [this] {
                              askForFile(m_window, tr("Open"),
                                         tr("Experiments, checkpoints and models (*.toml "
                                            "*.safetensors *.onnx);;All files (*)"),
                                         [this](const auto& path) { open(path); });
                          })) {
    connect(&controller, &Controller::runChanged, this, &FileActions::remember);
    // A run is worth coming back to from its first step on, also if the program is killed.
    connect(&controller, &Controller::statusChanged, this, [this] {
        if (m_controller.state().stepsDone > 0 && m_remembered != m_controller.folder()) {
            remember();
        }
    });
    connect(&messages, &MessageArea::failureShown, this, &FileActions::offerEditor);
}

void FileActions::fill(QMenu& menu) {
    menu.addActions({m_create, m_browse});
    menu.addAction(makeAction(
        this, tr("Open &run…"), tr("Open the folder of a run"), tr("Ctrl+Shift+O"), [this] {
            askForFolder(m_window, tr("Open a run"), m_controller.opener().runsFolder(),
                         [this](const auto& path) { open(path); });
        }));
    QMenu* recent = menu.addMenu(tr("Open re&cent"));
    connect(recent, &QMenu::aboutToShow, this, [this, recent] { listRecent(*recent); });
    QMenu* builtIn = menu.addMenu(tr("Open ex&ample"));
    builtIn->setToolTipsVisible(true);
    for (const Example& example : examples()) {
        builtIn->addAction(
            makeAction(this, plainCaption(qt(example.title)), plainTip(qt(example.description)), {},
                       [this, &example] { m_controller.opener().openExample(example); }));
    }
    menu.addSeparator();
    QAction* edit = makeAction(this, tr("&Edit experiment…"),
                               tr("Change the model, and go on with the weights that still fit"),
                               tr("Ctrl+E"), [this] { editor().openCurrent(); });
    edit->setEnabled(m_controller.hasRun());
    connect(&m_controller, &Controller::runChanged, edit, [this, edit] {
        enableUnless(edit, !m_controller.hasRun()    ? tr("No run is open")
                           : m_controller.run().data ? QString()
                                                     : m_controller.whyNoEngine());
    });
    menu.addAction(edit);
    menu.addAction(makeAction(this, tr("Runs fol&der…"), tr("Choose where new runs go"), {},
                              [this] { askForRunsFolder(); }));
}

void FileActions::askForRunsFolder() {
    askForFolder(m_window, tr("Where new runs go"), m_controller.opener().runsFolder(),
                 [this](const std::filesystem::path& folder) {
                     rememberRunsFolder(folder);
                     m_controller.opener().setRunsFolder(folder);
                     emit m_controller.notice(tr("New runs go to %1").arg(shortPath(folder)));
                 });
}

void FileActions::open(const std::filesystem::path& path, const OpenOptions& options) {
    if (qtPath(path).endsWith(".onnx", Qt::CaseInsensitive)) {
        importModel(path, options);
    } else {
        m_controller.opener().open(path, options);
    }
}

void FileActions::importModel(const std::filesystem::path& model, const OpenOptions& options) {
    const QString name = qtPath(model.filename());
    const auto convert = [model, models = userDataFolder() / "models"](const Progress& progress) {
        ImportedModel imported =
            importOnnx(model, freshRunFolder(models, model.stem().string()), progress);
        return std::pair(imported.experimentFile, imported.warnings);
    };
    const auto openIt = [this, name, model,
                         options](const std::pair<std::filesystem::path, Names>& made) {
        const auto tell = [this, name, model, made] {
            if (m_controller.opener().sourceFile() != made.first) {
                return;
            }
            m_messages.post(
                Banner::Tone::Note, tr("Imported %1").arg(name),
                tr("It trains on placeholder data until %1 names yours.")
                    .arg(shortPath(made.first)),
                [this, model](Banner& banner) {
                    banner.addButton(tr("Choose data…"),
                                     tr("Put a new head on it, for a table or a folder of images"),
                                     [this, model] { createExperiment().pickModel(model); });
                    banner.addButton(tr("Edit experiment…"), tr("Name your data and losses"),
                                     [this] { editor().openCurrent(); });
                });
            for (const std::string& warning : made.second) {
                emit m_controller.warned(qt(warning));
            }
        };
        connect(&m_controller, &Controller::runChanged, this, tell, Qt::SingleShotConnection);
        m_controller.opener().open(made.first, options);
    };
    m_controller.tasks().run(tr("Importing %1").arg(name), tr("%1 could not be imported").arg(name),
                             convert, openIt);
}

NewExperimentDialog& FileActions::createExperiment() {
    auto* dialog = new NewExperimentDialog(m_window);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QDialog::accepted, this,
            [this, dialog] { open(dialog->file(), {.start = dialog->startTraining()}); });
    dialog->open();
    return *dialog;
}

void FileActions::takeDropped(const std::vector<std::filesystem::path>& paths) {
    const QFileInfo first(qtPath(paths.front()));
    const bool opens =
        first.isDir()
            ? QFileInfo::exists(qtPath(journalFile(paths.front())))
            : QStringList{"toml", "safetensors", "onnx", "keras", "h5", "pt", "pth"}.contains(
                  first.suffix().toLower());
    if (opens) {
        open(paths.front());
    } else {
        createExperiment().pickData(paths);
    }
}

ExperimentEditor& FileActions::editor() {
    if (m_editor == nullptr) {
        m_editor = new ExperimentEditor(m_controller, m_window);
    }
    return *m_editor;
}

void FileActions::offerEditor(Banner& failure) {
    const std::filesystem::path path = m_controller.opener().takeUnopened();
    if (QFileInfo(qtPath(path)).isFile() && path.extension() == ".toml") {
        failure.addButton(tr("Edit…"), tr("Open the file in the editor, which marks the line"),
                          [this, path] { editor().open(path); });
    }
}

bool FileActions::mayQuit() {
    return m_editor == nullptr || m_editor->mayClose();
}

void FileActions::listRecent(QMenu& menu) {
    menu.clear();
    for (const std::filesystem::path& path : recentFiles()) {
        if (std::error_code ignored; std::filesystem::exists(path, ignored)) {
            const QString text =
                menu.fontMetrics().elidedText(shortPath(path), Qt::ElideMiddle, 520);
            menu.addAction(plainCaption(text), this, [this, path] { open(path); });
        }
    }
    if (menu.isEmpty()) {
        menu.addAction(tr("Nothing has been opened yet"))->setEnabled(false);
    }
}

void FileActions::remember() {
    const RunFacts& run = m_controller.run();
    const bool elsewhere = run.folder.parent_path() != m_controller.opener().runsFolder();
    if (m_controller.hasRun() && (elsewhere || m_controller.state().stepsDone > 0)) {
        rememberFile(m_remembered = run.folder);
    }
    if (const auto& source = m_controller.opener().sourceFile(); !source.empty()) {
        rememberFile(source);
    }
}

} // namespace thaw
