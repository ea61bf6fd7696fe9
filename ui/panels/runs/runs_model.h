#pragma once

#include "ui/panels/runs/run_listing.h"

#include <QStandardItemModel>

#include <map>

namespace thaw {

/// Runs with their branches below them. The first column has the name, which can be edited, and a
/// box that overlays the run.
class RunsModel : public QStandardItemModel {
    Q_OBJECT

public:
    enum ColumnIndex { Name, Started, Steps, BranchStep, Losses };

    explicit RunsModel(QObject* parent = nullptr);

    /// Rows are made anew only if runs have come or gone.
    void setRuns(std::vector<ListedRun> runs);
    const std::vector<ListedRun>& runs() const { return m_runs; }

    /// That run is on the plots anyway, so its box is always ticked. Unless it was ticked too,
    /// runs that are neither of its family nor of its name lose their ticks.
    void setOpenRun(const std::filesystem::path& folder);

    /// In the order in which they were ticked, without the open run.
    std::vector<std::filesystem::path> ticked() const;

    const ListedRun* runAt(const QModelIndex& index) const;
    QModelIndex indexOf(const std::filesystem::path& folder) const;

    bool setData(const QModelIndex& index, const QVariant& value, int role) override;

signals:
    void tickedChanged();
    void renameWanted(const std::filesystem::path& folder, const QString& name);

private:
    QStandardItem* place(std::size_t run, const std::map<std::string, std::size_t>& byId,
                         int depth);
    void fill(std::size_t run);
    bool isRelated(const std::filesystem::path& folder, const std::filesystem::path& listed) const;

    std::vector<ListedRun> m_runs;
    Names m_names;                       ///< By run, made to differ.
    std::vector<QStandardItem*> m_items; ///< By run: the first of its row.
    std::filesystem::path m_open;
    std::vector<std::filesystem::path> m_ticked;
};

} // namespace thaw
