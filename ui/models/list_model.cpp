#include "ui/models/list_model.h"

namespace thaw {

ListModel::ListModel(std::span<const Heading> headings, QObject* parent)
    : QAbstractTableModel(parent), m_headings(headings) {}

int ListModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(size());
}

int ListModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(m_headings.size());
}

QVariant ListModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) {
        return {};
    }
    return role == Qt::TextAlignmentRole
               ? headerData(index.column(), Qt::Horizontal, role)
               : cell(static_cast<std::size_t>(index.row()), index.column(), role);
}

QVariant ListModel::headerData(int section, Qt::Orientation orientation, int role) const {
    return headingData(m_headings, section, orientation, role);
}

} // namespace thaw
