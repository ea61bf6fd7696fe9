#pragma once

#include <QStyledItemDelegate>

namespace thaw {

/// Draws a cell of a RowView: a checkbox, chips, or text with its dot and detail.
class RowDelegate : public QStyledItemDelegate {
public:
    static constexpr int kMargin = 4;

    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override;
    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override;
    QWidget* createEditor(QWidget* parent, const QStyleOptionViewItem& option,
                          const QModelIndex& index) const override;
    void updateEditorGeometry(QWidget* editor, const QStyleOptionViewItem& option,
                              const QModelIndex& index) const override;
};

} // namespace thaw
