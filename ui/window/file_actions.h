#pragma once

#include "ui/document/controller.h"

class QAction;
class QMenu;

namespace thaw {

class Banner;
class ExperimentEditor;
class MessageArea;
class NewExperimentDialog;

/// The ways in: dialogs, recent files, examples, imported models, and the editor.
class FileActions : public QObject {
    Q_OBJECT

public:
    FileActions(Controller& controller, MessageArea& messages, QWidget* window);

    /// An experiment, a run, a checkpoint or an ONNX model.
    void open(const std::filesystem::path& path, const OpenOptions& options = {});

    /// The same for what was dropped on the window, where data begins a new experiment.
    void takeDropped(const std::vector<std::filesystem::path>& paths);

    /// Adds the first part of the File menu.
    void fill(QMenu& menu);

    QAction* create() const { return m_create; }
    QAction* browse() const { return m_browse; }

    /// Lets the editor ask about changes that are not saved.
    bool mayQuit();

private:
    void importModel(const std::filesystem::path& model, const OpenOptions& options);
    NewExperimentDialog& createExperiment();
    ExperimentEditor& editor();
    void offerEditor(Banner& failure);
    void askForRunsFolder();
    void listRecent(QMenu& menu);
    void remember();

    Controller& m_controller;
    MessageArea& m_messages;
    QWidget* m_window;
    QAction* m_create;
    QAction* m_browse;
    ExperimentEditor* m_editor = nullptr;
    std::filesystem::path m_remembered;
};

} // namespace thaw
