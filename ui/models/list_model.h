#pragma once

#include "ui/models/headings.h"

#include <QAbstractTableModel>

namespace thaw {

/// What the flat tables have in common: fixed columns, and cells aligned like their headings.
class ListModel : public QAbstractTableModel {
public:
    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

protected:
    ListModel(std::span<const Heading> headings, QObject* parent);

    virtual std::size_t size() const = 0;
    virtual QVariant cell(std::size_t row, int column, int role) const = 0;

private:
    std::span<const Heading> m_headings;
};

} // namespace thaw
