#pragma once

#include <QTimer>
#include <QWidget>

#include <filesystem>
#include <vector>

class QTreeView;

namespace thaw {

class ComparisonDialog;
class EmptyState;
class RunsModel;

/// Lists runs with their branches; renames, deletes and compares them. While it is visible it
/// keeps up with the disk, on another thread.
class RunsPanel : public QWidget {
    Q_OBJECT

public:
    /// It lists the runs in `runsFolder`, and those beside every run that is opened.
    explicit RunsPanel(const std::filesystem::path& runsFolder, QWidget* parent = nullptr);

    /// Empty if none is open.
    void setOpenRun(const std::filesystem::path& folder);

    /// Lists a run from elsewhere too, or all the runs in a folder.
    void addRuns(const std::filesystem::path& folder);

signals:
    void openRequested(const std::filesystem::path& folder);

    /// The ticked runs, or their names, have changed.
    void overlaysChanged(const std::vector<std::filesystem::path>& folders);

    void renamed(const std::filesystem::path& folder, const QString& name);

    /// For the status bar.
    void message(const QString& text);
    void failed(const QString& title, const QString& text);

    /// The list shows what is on the disk.
    void listed();

protected:
    void showEvent(QShowEvent* event) override;

private:
    void setUpTree();
    QAction* addRunAction(const QString& text, const QString& tip, const QKeySequence& keys,
                          void (RunsPanel::*slot)());
    void scan();
    void updateActions();
    void overlaysEdited();
    void openCurrent();
    void editCurrent();
    void rename(const std::filesystem::path& folder, const QString& name);
    void confirmDelete();
    void moveToTrash(const std::vector<std::filesystem::path>& folders);
    void chooseFolder();
    void compare();
    std::vector<std::filesystem::path> selectedRuns() const;

    std::vector<std::filesystem::path> m_folders;
    std::filesystem::path m_open;
    bool m_revealOpen = false; ///< The open run is to be selected once it is listed.
    RunsModel* m_model;
    QTreeView* m_tree;
    EmptyState* m_empty;
    ComparisonDialog* m_comparison = nullptr;
    QAction* m_openAction = nullptr;
    QAction* m_renameAction = nullptr;
    QAction* m_deleteAction = nullptr;
    QAction* m_compareAction = nullptr;
    QTimer m_tick;
    int m_scan = 0; ///< Only the newest scan is shown.
};

} // namespace thaw
