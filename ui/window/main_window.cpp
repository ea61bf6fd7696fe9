#include "ui/window/main_window.h"

#include "ui/kit/actions.h"
#include "ui/kit/text.h"
#include "ui/panels/model_panel.h"
#include "ui/plots/plots_widget.h"
#include "ui/window/app_menus.h"
#include "ui/window/export_menu.h"
#include "ui/window/file_actions.h"
#include "ui/window/message_area.h"
#include "ui/window/recent_files.h"
#include "ui/window/run_actions.h"
#include "ui/window/run_bar.h"
#include "ui/window/start_page.h"
#include "ui/window/status_line.h"
#include "ui/window/workspace.h"

#include <QCloseEvent>
#include <QMenuBar>
#include <QMessageBox>
#include <QMimeData>
#include <QPushButton>
#include <QScreen>
#include <QSettings>
#include <QStackedWidget>
#include <QUndoStack>
#include <QVBoxLayout>

namespace thaw {
namespace {

constexpr const char* kGeometryKey = "window/geometry";
constexpr const char* kPanelsKey = "window/panels";

std::vector<std::filesystem::path> droppedFiles(const QDropEvent& event) {
    std::vector<std::filesystem::path> files;
    for (const QUrl& url : event.mimeData()->urls()) {
        if (url.isLocalFile()) {
            files.push_back(toPath(url.toLocalFile()));
        }
    }
    return files;
}

} // namespace

MainWindow::MainWindow(Controller& controller)
    : m_controller(controller), m_pages(new QStackedWidget), m_workspace(new Workspace(controller)),
      m_messages(new MessageArea(controller, this)) {
    m_files = new FileActions(controller, *m_messages, this);
    m_startPage = new StartPage(controller, *m_files);
    m_pages->addWidget(m_workspace);
    m_pages->addWidget(m_startPage);
    setCentralWidget(new QWidget);
    auto* column = new QVBoxLayout(centralWidget());
    column->setContentsMargins(10, 0, 10, 0);
    column->setSpacing(0);
    column->addWidget(m_pages, 1);
    column->addWidget(new StatusLine(controller));

    auto* run = new RunActions(controller, this);
    auto* exports = new ExportMenu(controller, m_workspace->plots(), this);
    QAction* startPage = makeAction(this, tr("&Start page"), tr("Examples and recent runs"),
                                    tr("Alt+Home"), [this] { showPage(m_startPage); });
    m_runBar = new RunBar(controller, *run, startPage, exports, this);
    addToolBar(m_runBar);
    addMenus(*run, startPage, exports);
    setAcceptDrops(true);

    const auto showWorkspace = [this] { showPage(m_workspace); };
    connect(m_startPage, &StartPage::left, this, showWorkspace);
    for (QAction* action : {run->train(), run->step()}) {
        connect(action, &QAction::triggered, this, [this] {
            if (m_controller.hasRun() && m_pages->currentWidget() != m_workspace) {
                showPage(m_workspace);
            }
        });
    }
    connect(m_workspace, &Workspace::wanted, this, showWorkspace);
    connect(m_workspace, &Workspace::runRenamed, this, &MainWindow::showTitle);
    connect(&controller, &Controller::runChanged, this, &MainWindow::showRun);
    connect(&controller, &Controller::closeFailed, this, &MainWindow::askToQuitUnsaved);
    connect(&controller.tasks(), &Tasks::changed, this, [this] {
        if (m_closing == Closing::AfterWork && !m_controller.opener().isWorking()) {
            close();
        }
    });
    connect(&controller, &Controller::failed, this, [this] {
        if (m_closing == Closing::AfterWork) {
            m_closing = Closing::No; // The user has yet to read why.
        }
        if (!m_controller.hasRun()) {
            showPage(m_startPage);
        }
    });

    const QSettings settings;
    takePlace(settings.value(kGeometryKey).toByteArray());
    m_workspace->restoreArrangement(settings.value(kPanelsKey).toMap());
    showRun();
}

void MainWindow::takePlace(const QByteArray& stored) {
    constexpr QSize kFirstSize(1440, 860);
    // The frame's real size is not known until the window is on the screen.
    constexpr QSize kFrame(16, 48);
    const bool restored = restoreGeometry(stored);
    if (isMaximized() || isFullScreen()) {
        return;
    }
    const QSize wanted = restored ? size() : kFirstSize;
    resize(wanted.boundedTo(screen()->availableSize() - kFrame));
    m_cramped = !restored && size() != wanted;
}

void MainWindow::appear() {
    if (m_cramped) {
        showMaximized();
    } else {
        show();
    }
}

void MainWindow::addMenus(const RunActions& run, QAction* startPage, QMenu* exports) {
    const auto addMenu = [this](const QString& title) {
        QMenu* menu = menuBar()->addMenu(title);
        menu->setToolTipsVisible(true);
        return menu;
    };
    QMenu* file = addMenu(tr("&File"));
    m_files->fill(*file);
    file->addMenu(exports);
    file->addSeparator();
    file->addAction(startPage);
    file->addAction(makeAction(this, tr("&Quit"), tr("Save a checkpoint and quit"), tr("Ctrl+Q"),
                               [this] { close(); }));

    addMenu(tr("&Run"))->addActions(run.all());

    QAction* undo = m_controller.undoStack().createUndoAction(this);
    QAction* redo = m_controller.undoStack().createRedoAction(this);
    undo->setShortcut(QKeySequence::Undo);
    redo->setShortcuts({tr("Ctrl+Shift+Z"), tr("Ctrl+Y")});
    QMenu* model = addMenu(tr("&Model"));
    model->addActions({undo, redo, makeSeparator(this)});
    model->addActions(m_workspace->model().actions());

    QMenu* view = addMenu(tr("&View"));
    view->addActions(m_workspace->plots().viewActions());
    view->addSeparator();
    view->addActions(m_workspace->panelActions());
    addAppearanceMenu(*view);
    fillHelpMenu(*addMenu(tr("&Help")), this);
}

void MainWindow::open(const std::filesystem::path& path, const OpenOptions& options) {
    m_files->open(path, options);
}

void MainWindow::offerLastRun() {
    m_controller.tasks().run(
        tr("Looking for runs"), tr("The runs could not be listed"),
        [folder = m_controller.opener().runsFolder(), recent = recentFiles()](const Progress&) {
            return latestRuns(folder, recent);
        },
        [this](const std::vector<RunSummary>& runs) {
            if (runs.empty() || m_controller.state().stepsDone > 0) {
                return;
            }
            const RunSummary& run = runs.front();
            const QPointer<Banner> offer = m_messages->post(
                Banner::Tone::Note, tr("Your last run"),
                qt(run.name) + ", " + countText(run.stepsDone, "step") + '.', [&](Banner& banner) {
                    banner.addButton(tr("Open it"), shortPath(run.folder),
                                     [this, folder = run.folder] { open(folder); });
                });
            connect(&m_controller, &Controller::trainingChanged, offer, [this, offer] {
                if (m_controller.isTraining()) {
                    m_messages->dismiss(offer);
                }
            });
        });
}

void MainWindow::showPage(QWidget* page) {
    m_pages->setCurrentWidget(page);
    if (page == m_workspace) {
        m_workspace->showNotices(m_messages);
    } else {
        static_cast<QVBoxLayout*>(centralWidget()->layout())->insertWidget(0, m_messages);
    }
    m_messages->showIfAny();
    m_runBar->setVisible(page == m_workspace);
    (page == m_workspace ? &m_workspace->model() : page)->setFocus();
}

void MainWindow::showRun() {
    if (m_closing == Closing::AfterSaving) {
        close();
        return;
    }
    showTitle(qt(m_controller.run().name));
    showPage(m_workspace);
}

void MainWindow::showTitle(QString name) {
    // Qt takes "[*]" in a title for the mark of unsaved changes, unless it is doubled.
    setWindowTitle(name.isEmpty() ? "Thaw" : name.replace("[*]", "[*][*]") + " — Thaw");
}

void MainWindow::saveSettings() const {
    QSettings settings;
    settings.setValue(kGeometryKey, saveGeometry());
    settings.setValue(kPanelsKey, m_workspace->arrangement());
}

void MainWindow::closeEvent(QCloseEvent* event) {
    event->ignore();
    if (m_closing == Closing::No && !m_files->mayQuit()) {
        return;
    }
    if (m_closing == Closing::Regardless ||
        (!m_controller.opener().isWorking() && !m_controller.hasRun())) {
        event->accept();
        saveSettings();
    } else if (m_controller.opener().isWorking()) {
        m_closing = Closing::AfterWork;
        m_controller.pauseOwnRun();
    } else {
        m_closing = Closing::AfterSaving;
        emit m_controller.notice(tr("Saving the run…"));
        m_controller.opener().closeRun();
    }
}

void MainWindow::askToQuitUnsaved(const QString& message) {
    m_closing = Closing::No;
    auto* box = new QMessageBox(QMessageBox::Warning, tr("The run could not be saved"), {},
                                QMessageBox::Cancel, this);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->setTextFormat(Qt::PlainText);
    box->setText(sentence(message) +
                 tr("\n\nIf you quit now, the run goes on from its last checkpoint next time."));
    connect(box->addButton(tr("Quit anyway"), QMessageBox::DestructiveRole), &QPushButton::clicked,
            this, [this] {
                m_closing = Closing::Regardless;
                close();
            });
    box->open();
}

bool MainWindow::focusNextPrevChild(bool next) {
    QSet<const QWidget*> passed;
    while (QMainWindow::focusNextPrevChild(next)) {
        if (!m_workspace->isBehindTab(focusWidget()) || passed.contains(focusWidget())) {
            return true;
        }
        passed << focusWidget();
    }
    return false;
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    if (!droppedFiles(*event).empty()) {
        event->setDropAction(Qt::CopyAction);
        event->accept();
    }
}

void MainWindow::dropEvent(QDropEvent* event) {
    if (const auto files = droppedFiles(*event); !files.empty()) {
        event->setDropAction(Qt::CopyAction);
        event->accept();
        m_files->takeDropped(files);
    }
}

} // namespace thaw
