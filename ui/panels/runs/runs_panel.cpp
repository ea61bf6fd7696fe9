#include "ui/panels/runs/runs_panel.h"

#include "ui/jobs/job.h"
#include "ui/kit/actions.h"
#include "ui/kit/text.h"
#include "ui/kit/widgets.h"
#include "ui/panels/runs/comparison_dialog.h"
#include "ui/panels/runs/runs_model.h"

#include <QDir>
#include <QFileDialog>
#include <QHeaderView>
#include <QMessageBox>
#include <QPushButton>
#include <QStandardPaths>
#include <QStyledItemDelegate>
#include <QTreeView>
#include <QVBoxLayout>

#include <algorithm>

namespace thaw {

namespace {

constexpr std::chrono::seconds kRunsRescan{2};

/// Keeps the columns after the first from running into each other.
class RunCellDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        return QStyledItemDelegate::sizeHint(option, index) + QSize(12, 3);
    }
};

/// Why it could not be moved, or nothing.
QString trashRun(const std::filesystem::path& folder) {
    try {
        if (summarizeRun(folder).inUse) {
            return shortPath(folder) + " is in use.";
        }
    } catch (const Error& error) {
        return qt(error.what());
    }
    // The trash lies in this folder, which a new account may lack.
    QDir().mkpath(QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation));
    QFile file(qtPath(folder));
    return file.moveToTrash() ? QString() : shortPath(folder) + ": " + file.errorString();
}

} // namespace

RunsPanel::RunsPanel(const std::filesystem::path& runsFolder, QWidget* parent)
    : QWidget(parent), m_folders{runsFolder}, m_model(new RunsModel(this)), m_tree(new QTreeView),
      m_empty(
          new EmptyState(m_tree, "No runs yet",
                         "Each run that you train is listed here with its branches. Tick one to "
                         "draw it over the open run.")) {
    setUpTree();
    setFocusProxy(m_tree);
    m_openAction =
        addRunAction("Open", "Open the selected run", Qt::Key_Return, &RunsPanel::openCurrent);
    m_renameAction = addRunAction("Rename", "Give the selected run another name", Qt::Key_F2,
                                  &RunsPanel::editCurrent);
    m_deleteAction =
        addRunAction("Delete", "Move the selected runs to the trash, all but the open one",
                     QKeySequence::Delete, &RunsPanel::confirmDelete);
    QAction* add = addRunAction("Add runs…", "List a run, or a folder of runs, from elsewhere", {},
                                &RunsPanel::chooseFolder);
    m_compareAction =
        addRunAction("Compare…", "Show how the ticked runs differ in settings and commands", {},
                     &RunsPanel::compare);
    auto* buttons = new QHBoxLayout;
    for (QAction* action : {m_openAction, m_renameAction, m_deleteAction, add, m_compareAction}) {
        buttons->addWidget(buttonFor(action, action->text()));
    }
    buttons->insertStretch(buttons->count() - 1);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(10, 4, 10, 10);
    column->addWidget(m_tree);
    column->addLayout(buttons);

    connect(m_model, &RunsModel::tickedChanged, this, &RunsPanel::overlaysEdited);
    connect(m_model, &RunsModel::renameWanted, this, &RunsPanel::rename);
    m_tick.setSingleShot(true);
    connect(&m_tick, &QTimer::timeout, this, [this] {
        if (isVisible()) {
            scan();
        }
    });
    updateActions();
}

void RunsPanel::setUpTree() {
    m_tree->setModel(m_model);
    m_tree->setItemDelegate(new RunCellDelegate(m_tree));
    m_tree->setObjectName("runs");
    m_tree->setAccessibleName("Runs");
    m_tree->setFrameShape(QFrame::NoFrame);
    m_tree->setIndentation(14);
    m_tree->setExpandsOnDoubleClick(false);
    m_tree->setSelectionMode(QAbstractItemView::ExtendedSelection);
    m_tree->setEditTriggers(QAbstractItemView::NoEditTriggers);
    m_tree->setContextMenuPolicy(Qt::ActionsContextMenu);
    m_tree->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    m_tree->header()->setSectionResizeMode(RunsModel::Name, QHeaderView::Interactive);
    m_tree->header()->resizeSection(RunsModel::Name, 21 * fontMetrics().averageCharWidth());
    m_tree->header()->setSectionResizeMode(RunsModel::Losses, QHeaderView::Stretch);
    m_tree->header()->setStretchLastSection(false);
    connect(m_tree, &QTreeView::doubleClicked, this, &RunsPanel::openCurrent);
    connect(m_tree->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            &RunsPanel::updateActions);
}

QAction* RunsPanel::addRunAction(const QString& text, const QString& tip, const QKeySequence& keys,
                                 void (RunsPanel::*slot)()) {
    QAction* action = makeAction(this, text, tip, keys, [this, slot] { (this->*slot)(); });
    action->setShortcutContext(Qt::WidgetShortcut);
    m_tree->addAction(action);
    return action;
}

void RunsPanel::setOpenRun(const std::filesystem::path& folder) {
    std::error_code ignored;
    m_open = folder.empty() ? folder : weakly_canonical(folder, ignored);
    m_model->setOpenRun(m_open);
    m_revealOpen = true;
    updateActions();
    addRuns(m_open.parent_path());
    if (m_comparison != nullptr && m_comparison->isVisible()) {
        compare();
    }
}

void RunsPanel::addRuns(const std::filesystem::path& folder) {
    if (!folder.empty() && std::ranges::count(m_folders, folder) == 0) {
        m_folders.push_back(folder);
    }
    if (isVisible()) {
        scan();
    }
}

void RunsPanel::showEvent(QShowEvent* event) {
    QWidget::showEvent(event);
    scan();
}

void RunsPanel::scan() {
    inBackground(this, [this, folders = m_folders, known = m_model->runs(), number = ++m_scan] {
        return [this, runs = scanRuns(folders, folders, known), number] {
            if (number != m_scan) {
                return;
            }
            m_tick.start(kRunsRescan);
            if (m_tree->indexWidget(m_tree->currentIndex()) != nullptr) {
                return; // A name is being typed.
            }
            const ListedRun* current = m_model->runAt(m_tree->currentIndex());
            const auto kept = current != nullptr ? current->summary.folder : m_open;
            const QPersistentModelIndex first = m_model->index(0, 0);
            m_model->setRuns(runs);
            if (!first.isValid()) {
                m_tree->expandAll();
                m_tree->setCurrentIndex(m_model->indexOf(kept));
            }
            if (const QModelIndex open = m_model->indexOf(m_open); m_revealOpen && open.isValid()) {
                m_revealOpen = false;
                m_tree->setCurrentIndex(open);
            }
            const bool branched = std::ranges::any_of(
                runs, [](const ListedRun& run) { return run.summary.parent.has_value(); });
            m_tree->setColumnHidden(RunsModel::BranchStep, !branched);
            m_tree->setRootIsDecorated(branched);
            m_tree->setHeaderHidden(runs.empty());
            m_empty->setVisible(runs.empty());
            updateActions();
            emit listed();
        };
    });
}

std::vector<std::filesystem::path> RunsPanel::selectedRuns() const {
    std::vector<std::filesystem::path> folders;
    for (const QModelIndex& index : m_tree->selectionModel()->selectedIndexes()) {
        if (index.column() == RunsModel::Name) {
            folders.push_back(m_model->runAt(index)->summary.folder);
        }
    }
    return folders;
}

void RunsPanel::updateActions() {
    const auto selected = selectedRuns();
    const bool others = std::ssize(selected) > std::ranges::count(selected, m_open);
    m_openAction->setEnabled(selected.size() == 1 && others);
    m_renameAction->setEnabled(selected.size() == 1);
    m_deleteAction->setEnabled(others);
    m_compareAction->setEnabled(m_model->ticked().size() + (m_open.empty() ? 0 : 1) > 1);
}

void RunsPanel::overlaysEdited() {
    updateActions();
    emit overlaysChanged(m_model->ticked());
    if (m_comparison != nullptr && m_comparison->isVisible()) {
        compare();
    }
}

void RunsPanel::openCurrent() {
    if (const auto selected = selectedRuns(); selected.size() == 1 && selected.front() != m_open) {
        emit openRequested(selected.front());
    }
}

void RunsPanel::editCurrent() {
    const QModelIndex name = m_model->indexOf(selectedRuns().front());
    m_tree->setCurrentIndex(name);
    m_tree->edit(name);
}

void RunsPanel::rename(const std::filesystem::path& folder, const QString& name) {
    ++m_scan; // One that is under way would bring the old name back.
    inBackground(this, [this, folder, name] {
        QString problem;
        try {
            renameRun(folder, name.toStdString());
        } catch (const Error& error) {
            problem = qt(error.what());
        }
        return [this, folder, name, problem] {
            if (problem.isEmpty()) {
                emit renamed(folder, name);
                overlaysEdited();
            } else {
                emit failed("The run could not be renamed", problem);
            }
            scan();
        };
    });
}

void RunsPanel::confirmDelete() {
    auto folders = selectedRuns();
    std::erase(folders, m_open);
    const QString what = folders.size() == 1
                             ? "“" + m_model->indexOf(folders.front()).data().toString() + "”"
                             : countText(std::ssize(folders), "run");
    auto* question = new QMessageBox(QMessageBox::Question, "Delete",
                                     "Move " + what + " to the trash?", QMessageBox::Cancel, this);
    question->setInformativeText("Branches are runs of their own, and stay.");
    question->setTextFormat(Qt::PlainText);
    question->setAttribute(Qt::WA_DeleteOnClose);
    QPushButton* yes = question->addButton("Move to &trash", QMessageBox::AcceptRole);
    question->setDefaultButton(yes);
    connect(yes, &QPushButton::clicked, this, [this, folders] { moveToTrash(folders); });
    question->open();
}

void RunsPanel::moveToTrash(const std::vector<std::filesystem::path>& folders) {
    inBackground(this, [this, folders] {
        QStringList problems;
        for (const std::filesystem::path& folder : folders) {
            problems << trashRun(folder);
        }
        const qsizetype moved = problems.removeAll(QString());
        return [this, problems, moved] {
            if (moved > 0) {
                emit message("Moved " + countText(moved, "run") + " to the trash");
            }
            if (!problems.isEmpty()) {
                emit failed("Not every run could be moved to the trash", problems.join('\n'));
            }
            scan();
        };
    });
}

void RunsPanel::chooseFolder() {
    const QString folder = QFileDialog::getExistingDirectory(this, "Add a run or a folder of runs");
    if (!folder.isEmpty()) {
        addRuns(toPath(folder));
    }
}

void RunsPanel::compare() {
    if (m_comparison == nullptr) {
        m_comparison = new ComparisonDialog(this);
    }
    auto runs = m_model->ticked();
    if (!m_open.empty()) {
        runs.insert(runs.begin(), m_open);
    }
    m_comparison->compare(runs);
    m_comparison->show();
}

} // namespace thaw
