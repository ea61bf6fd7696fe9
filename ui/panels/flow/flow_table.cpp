#include "ui/panels/flow/flow_table.h"

#include "ui/kit/painting.h"
#include "ui/kit/theme.h"

#include <QHeaderView>
#include <QKeyEvent>
#include <QPainter>
#include <QStyledItemDelegate>

namespace thaw {

namespace {

constexpr int kFlowBox = 15;
constexpr int kFlowRowPadding = 9;
constexpr int kFlowTextInset = kFlowBox + 11;

class FlowDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        return {QStyledItemDelegate::sizeHint(option, index).width(),
                option.fontMetrics.height() + kFlowRowPadding};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        painter->save();
        painter->setRenderHint(QPainter::Antialiasing);
        const QVariant check = index.data(Qt::CheckStateRole);
        const bool hovered = check.isValid() && option.state.testFlag(QStyle::State_MouseOver);
        const bool focused = option.state.testFlag(QStyle::State_HasFocus);
        if (hovered || focused) {
            paintBox(*painter, option.rect, hovered ? theme().grid : Qt::transparent,
                     focused ? theme().link : Qt::transparent, 5);
        }
        const QRectF cell = option.rect;
        const int inset = index.column() > 0 ? kFlowTextInset : index.parent().isValid() ? 5 : 19;
        if (check.isValid()) {
            paintCheckBox(*painter,
                          QRect(option.rect.left() + 4, option.rect.center().y() - kFlowBox / 2,
                                kFlowBox, kFlowBox),
                          static_cast<Qt::CheckState>(check.toInt()), true, hovered);
        } else if (const QVariant dot = index.data(Qt::DecorationRole); dot.isValid()) {
            paintDot(*painter, {cell.left() + 8, cell.center().y()}, dot.value<QColor>());
        }
        const QVariant font = index.data(Qt::FontRole);
        const QVariant color = index.data(Qt::ForegroundRole);
        painter->setFont(font.isValid() ? font.value<QFont>() : option.font);
        painter->setPen(color.isValid() ? color.value<QColor>() : theme().text);
        const QRect text = option.rect.adjusted(inset, 0, index.column() == 0 ? -8 : -2, 0);
        painter->drawText(text, Qt::AlignVCenter | Qt::TextSingleLine,
                          painter->fontMetrics().elidedText(index.data().toString(),
                                                            Qt::ElideMiddle, text.width()));
        painter->restore();
    }

    bool editorEvent(QEvent* event, QAbstractItemModel* model, const QStyleOptionViewItem& /*cell*/,
                     const QModelIndex& index) override {
        const bool clicked = event->type() == QEvent::MouseButtonRelease &&
                             static_cast<QMouseEvent*>(event)->button() == Qt::LeftButton;
        const bool pressed = event->type() == QEvent::KeyPress &&
                             static_cast<QKeyEvent*>(event)->key() == Qt::Key_Space;
        const bool ticked = index.data(Qt::CheckStateRole).toInt() == Qt::Checked;
        return (clicked || pressed) &&
               model->setData(index, ticked ? Qt::Unchecked : Qt::Checked, Qt::CheckStateRole);
    }
};

} // namespace

FlowTable::FlowTable(QWidget* parent) : QTreeView(parent) {
    setFrameShape(QFrame::NoFrame);
    setAccessibleName("Gradient flow by objective");
    setItemDelegate(new FlowDelegate(this));
    setUniformRowHeights(true);
    setIndentation(14);
    setMouseTracking(true);
    setSelectionMode(NoSelection);
    setSelectionBehavior(SelectItems);
    setHorizontalScrollMode(ScrollPerPixel);
    header()->setSectionsMovable(false);
    header()->setStretchLastSection(false);
    header()->setTextElideMode(Qt::ElideMiddle);
}

void FlowTable::reset() {
    QTreeView::reset();
    // A small dock should show every submodel before it shows any layer.
    int rows = 0;
    for (int row = 0; model() != nullptr && row < model()->rowCount(); ++row) {
        rows += 1 + model()->rowCount(model()->index(row, 0));
    }
    if (rows * (fontMetrics().height() + kFlowRowPadding) <= viewport()->height()) {
        expandToDepth(0);
    }
    shareWidth();
}

void FlowTable::resizeEvent(QResizeEvent* event) {
    QTreeView::resizeEvent(event);
    shareWidth();
}

void FlowTable::mouseDoubleClickEvent(QMouseEvent* event) {
    // Two quick clicks on a cell are two toggles.
    if (indexAt(event->pos()).column() > 0) {
        mousePressEvent(event);
    } else {
        QTreeView::mouseDoubleClickEvent(event);
    }
}

void FlowTable::shareWidth() {
    const int objectives = model() == nullptr ? 0 : model()->columnCount() - 1;
    if (objectives <= 0) {
        return;
    }
    const int room = viewport()->width();
    const int least = fontMetrics().horizontalAdvance("Passes through") + kFlowTextInset + 4;
    const int names = std::clamp(room - objectives * (least + 20), 104, 240);
    setColumnWidth(0, names);
    for (int column = 1; column <= objectives; ++column) {
        setColumnWidth(column, std::clamp((room - names) / objectives, least, 2 * least));
    }
}

} // namespace thaw
