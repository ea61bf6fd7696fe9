#pragma once

#include "core/data/field_info.h"
#include "core/steer/outline.h"

#include <QTreeWidget>

namespace thaw {

/// An experiment's fields and layers, with their shapes and numbers of parameters.
class ShapeTree : public QTreeWidget {
    Q_OBJECT

public:
    explicit ShapeTree(QWidget* parent = nullptr);

    void setOutline(const Outline& outline, const DataInfo& fields);

signals:
    void lineChosen(int line);

private:
    QTreeWidgetItem* itemNamed(std::string_view name, int line);

    std::map<std::string, QTreeWidgetItem*, std::less<>> m_items;
};

} // namespace thaw
