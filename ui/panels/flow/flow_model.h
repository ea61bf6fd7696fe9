#pragma once

#include "core/steer/schedule_entry.h"
#include "ui/panels/flow/flow_rows.h"

#include <QAbstractItemModel>

namespace thaw {

/// Submodels and layers against objectives. Column 0 has the names, and the first row switches
/// each objective on and off. Ticking a cell asks for the command that does it.
class FlowModel : public QAbstractItemModel {
    Q_OBJECT

public:
    using QAbstractItemModel::QAbstractItemModel;

    void setModel(const Outline& outline, const Status& status);
    void setStatus(const Status& status);

    /// The full name of a row's submodel or layer; empty for the first row.
    std::string nameOf(const QModelIndex& index) const;
    QModelIndex indexOf(std::string_view name, int column = 0) const;

    QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
    QModelIndex parent(const QModelIndex& child) const override;
    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    Qt::ItemFlags flags(const QModelIndex& index) const override;
    bool setData(const QModelIndex& index, const QVariant& value, int role) override;

signals:
    void commandRequested(const thaw::Command& command);

private:
    QModelIndex indexOfRow(int row, int column) const;
    QVariant nameData(const FlowRow& row, int role) const;
    QVariant switchData(std::size_t objective, int role) const;
    QVariant cellData(const FlowRow& row, std::size_t objective, int role) const;
    void announceChange();

    Outline m_outline;
    Status m_status;
    std::vector<FlowRow> m_rows{1}; ///< The root stands for the row of switches, too.
};

} // namespace thaw
