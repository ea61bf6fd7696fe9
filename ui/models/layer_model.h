#pragma once

#include "ui/models/freeze_boxes.h"
#include "ui/models/row_state.h"

#include <QAbstractItemModel>

namespace thaw {

class Controller;

/// The open run's submodels, layers and variables. Ticking a box sends a command.
class LayerModel : public QAbstractItemModel {
    Q_OBJECT

public:
    enum Section { Name, Frozen, State, Output, Parameters, Gradient, Moved, Time, SectionCount };

    explicit LayerModel(Controller& controller, QObject* parent = nullptr);

    const TreeRow& node(const QModelIndex& index) const;
    /// Not valid if the model has no such name.
    QModelIndex find(const QString& name, int column = Name) const;
    /// "A.rnn: GRU 64, output [16, 63, 64]".
    QString description(const QModelIndex& index) const;

    const FreezeBoxes& boxes() const { return m_boxes; }
    void setAdaptersOnly(bool only);
    /// One command for all these rows, as FreezeBoxes makes it.
    void setFrozen(const QModelIndexList& rows, bool frozen, bool wholly = false);
    /// Of the rows that have variables, without those below another of them.
    FreezeBoxes::Nodes nodesOf(const QModelIndexList& rows) const;

    /// Folds the runs of like blocks as their flags are now, and resets the model if that changes
    /// the rows. Nothing else does within a run, so rows move only when the view allows it.
    void regroup(const std::set<std::string>& apart);

    QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
    QModelIndex parent(const QModelIndex& child) const override;
    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    bool setData(const QModelIndex& index, const QVariant& value, int role) override;
    Qt::ItemFlags flags(const QModelIndex& index) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    void rebuild();
    void setRows(std::vector<TreeRow> rows);
    void refresh();
    std::vector<RowState> presentStates() const;
    StateTeller stateTeller() const;
    QModelIndex indexOf(std::size_t number, int column) const;
    QString text(const QModelIndex& index) const;
    QString detail(const TreeRow& node) const;
    QString shape(const LayerNode& node) const;
    QString tip(const QModelIndex& index) const;
    QVariant color(const QModelIndex& index) const;

    Controller& m_controller;
    Outline m_outline;
    FreezeBoxes m_boxes{m_outline};
    std::vector<LayerNode> m_tree;
    std::vector<TreeRow> m_nodes;
    std::vector<RowState> m_states;
};

} // namespace thaw
