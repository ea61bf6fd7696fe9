#include "ui/editor/shape_tree.h"

#include "core/base/text.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"

#include <QHeaderView>
#include <QScrollBar>

#include <set>

namespace thaw {

namespace {

enum ShapeColumn { NameColumn, OutputColumn, CountColumn };

} // namespace

ShapeTree::ShapeTree(QWidget* parent) : QTreeWidget(parent) {
    setFrameShape(QFrame::NoFrame);
    setAccessibleName("Layers and their shapes");
    setHeaderLabels({"Layer", "Output", "Params"});
    headerItem()->setTextAlignment(CountColumn, Qt::AlignRight | Qt::AlignVCenter);
    headerItem()->setToolTip(OutputColumn, "The shape for one example");
    setUniformRowHeights(true);
    setIndentation(14);
    header()->setStretchLastSection(false);
    header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    header()->setSectionResizeMode(NameColumn, QHeaderView::Stretch);
    const auto choose = [this](const QTreeWidgetItem* item) {
        if (const int line = item->data(NameColumn, Qt::UserRole).toInt(); line > 0) {
            emit lineChosen(line);
        }
    };
    connect(this, &QTreeWidget::itemClicked, this, choose);
    connect(this, &QTreeWidget::itemActivated, this, choose);
}

QTreeWidgetItem* ShapeTree::itemNamed(std::string_view name, int line) {
    if (const auto found = m_items.find(name); found != m_items.end()) {
        return found->second;
    }
    const std::string_view above = parentName(name);
    auto* item = new QTreeWidgetItem(above.empty() ? invisibleRootItem() : itemNamed(above, line),
                                     {qt(name.substr(above.empty() ? 0 : above.size() + 1))});
    item->setData(NameColumn, Qt::UserRole, line);
    item->setToolTip(NameColumn, plainTip(qt(name)));
    item->setTextAlignment(CountColumn, Qt::AlignRight | Qt::AlignVCenter);
    m_items.emplace(name, item);
    return item;
}

void ShapeTree::setOutline(const Outline& outline, const DataInfo& fields) {
    const int scroll = verticalScrollBar()->value();
    std::set<std::string> collapsed;
    for (const auto& [name, item] : m_items) {
        if (item->childCount() > 0 && !item->isExpanded()) {
            collapsed.insert(name);
        }
    }
    m_items.clear();
    clear();
    QFont slanted = font();
    slanted.setItalic(true);
    for (const FieldInfo& field : fields) {
        auto* item = new QTreeWidgetItem(this, {qt(field.name), qt(shapeText(field.shape))});
        item->setFont(NameColumn, slanted);
        item->setToolTip(NameColumn, plainTip("The field " + qt(field.name) + " has " +
                                              countText(field.trainCount, "training example") +
                                              '\n' + qtList(field.account).join('\n')));
    }
    for (const auto& layer : outline.layers) {
        QTreeWidgetItem* own = itemNamed(layer.name, layer.line);
        own->setToolTip(NameColumn, plainTip(qt(layer.name + '\n' + layer.summary)));
        for (QTreeWidgetItem* item = own; item != nullptr; item = item->parent()) {
            item->setText(OutputColumn, qt(shapeText(exampleShape(layer.shape))));
        }
    }
    std::map<QTreeWidgetItem*, Index> counts;
    for (const auto& variable : outline.variables) {
        for (QTreeWidgetItem* item = m_items.at(outline.layers[variable.layer].name);
             item != nullptr; item = item->parent()) {
            item->setText(CountColumn,
                          qt(shortCount(counts[item] += elementCount(variable.shape))));
        }
    }
    for (const auto& submodel : outline.submodels) {
        m_items.at(submodel)->setFont(NameColumn, headingFont());
    }
    for (const auto& [name, item] : m_items) {
        item->setExpanded(!collapsed.contains(name));
    }
    doItemsLayout();
    verticalScrollBar()->setValue(scroll);
}

} // namespace thaw
