#pragma once

#include "ui/document/controller.h"

#include <QMainWindow>

class QStackedWidget;

namespace thaw {

class FileActions;
class MessageArea;
class RunActions;
class RunBar;
class StartPage;
class Workspace;

/// Puts the menus, the bars, the workspace and the start page together.
class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    explicit MainWindow(Controller& controller);

    /// An experiment, a run, a checkpoint or an ONNX model.
    void open(const std::filesystem::path& path, const OpenOptions& options = {});

    /// Shows the window where it was left. The first one fills a small screen.
    void appear();

    /// Tells of the run that was worked on last, with a button that opens it.
    void offerLastRun();

    void saveSettings() const;

protected:
    void closeEvent(QCloseEvent* event) override;
    bool focusNextPrevChild(bool next) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    /// What closing the window waits for.
    enum class Closing {
        No,
        AfterWork,   ///< An export, say.
        AfterSaving, ///< The run.
        Regardless,  ///< The run could not be saved, and the user chose to quit.
    };

    void takePlace(const QByteArray& stored);
    void addMenus(const RunActions& run, QAction* startPage, QMenu* exports);
    void showPage(QWidget* page);
    void showRun();
    void showTitle(QString name);
    void askToQuitUnsaved(const QString& message);

    Controller& m_controller;
    QStackedWidget* m_pages;
    Workspace* m_workspace;
    MessageArea* m_messages;
    FileActions* m_files = nullptr;
    StartPage* m_startPage = nullptr;
    RunBar* m_runBar = nullptr;
    bool m_cramped = false;
    Closing m_closing = Closing::No;
};

} // namespace thaw
