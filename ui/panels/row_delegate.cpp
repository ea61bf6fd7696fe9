#include "ui/panels/row_delegate.h"

#include "ui/kit/flat_style.h"
#include "ui/kit/painting.h"
#include "ui/kit/theme.h"
#include "ui/models/chip.h"
#include "ui/models/roles.h"

#include <QApplication>
#include <QLineEdit>
#include <QPainter>

namespace thaw {
namespace {

void paintChips(QPainter& painter, QRect room, const QList<Chip>& chips) {
    constexpr int kGap = 4;
    constexpr int kWidestName = 110;
    QFont font = smallFont();
    font.setWeight(QFont::DemiBold);
    painter.setFont(font);
    const QFontMetrics metrics(font);
    const int height = metrics.height() + 3;
    for (qsizetype index = 0; index < chips.size(); ++index) {
        const QString name = metrics.elidedText(chips[index].name, Qt::ElideRight, kWidestName);
        const int width = std::max(metrics.horizontalAdvance(name) + 10, height + 2);
        const qsizetype left = chips.size() - index;
        const QString rest = QString("+%1").arg(left);
        if (width + (left > 1 ? kGap + metrics.horizontalAdvance(rest) : 0) > room.width()) {
            painter.setPen(theme().muted);
            painter.drawText(room, Qt::AlignVCenter, rest);
            return;
        }
        const QColor color =
            chips[index].color ? theme().submodel(*chips[index].color) : theme().muted;
        const QColor fill = chips[index].faint ? mixed(color, theme().card, 0.75) : color;
        const QRect chip(room.left(), room.top() + (room.height() - height) / 2, width, height);
        paintBox(painter, chip, fill, fill, 4);
        painter.setPen(chips[index].faint ? theme().muted : textOn(fill));
        painter.drawText(chip, Qt::AlignCenter, name);
        room.setLeft(chip.right() + 1 + kGap);
    }
}

void paintCellText(QPainter& painter, QRect room, const QFont& plain, const QModelIndex& index) {
    constexpr int kDotRoom = 17;
    constexpr int kDetailGap = 7;
    if (const QVariant dot = index.data(DotRole); dot.isValid()) {
        paintDot(painter, QPointF(room.left() + 5, QRectF(room).center().y()), dot.value<QColor>());
        room.setLeft(room.left() + kDotRoom);
    }
    const QVariant font = index.data(Qt::FontRole);
    const QVariant color = index.data(Qt::ForegroundRole);
    painter.setFont(font.isValid() ? font.value<QFont>().resolve(plain) : plain);
    painter.setPen(color.isValid() ? color.value<QColor>() : theme().text);
    // Names tend to differ at their ends, and sentences at their starts.
    const QString whole = index.data().toString();
    const QString text = painter.fontMetrics().elidedText(
        whole, whole.contains(' ') ? Qt::ElideRight : Qt::ElideMiddle, room.width());
    painter.drawText(room, index.data(Qt::TextAlignmentRole).toInt() | Qt::TextSingleLine, text);

    QString detail = index.data(DetailRole).toString();
    room.setLeft(room.left() + painter.fontMetrics().horizontalAdvance(text) + kDetailGap);
    if (!detail.isEmpty() && room.width() > 4 * kDetailGap) {
        painter.setFont(smallFont());
        painter.setPen(theme().muted);
        if (painter.fontMetrics().horizontalAdvance(detail) > room.width() &&
            !detail.startsWith('[')) {
            detail = detail.section(',', 0, 0);
        }
        painter.drawText(room, Qt::AlignVCenter | Qt::TextSingleLine,
                         painter.fontMetrics().elidedText(detail, Qt::ElideRight, room.width()));
    }
}

} // namespace

void RowDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option,
                        const QModelIndex& index) const {
    const QRect room =
        FlatStyle::indent(option.rect.adjusted(kMargin, 0, -kMargin, 0), index.column(),
                          Qt::Alignment::fromInt(index.data(Qt::TextAlignmentRole).toInt()));
    painter->save();
    if (const QVariant box = index.data(Qt::CheckStateRole); box.isValid()) {
        const int side = QApplication::style()->pixelMetric(QStyle::PM_IndicatorWidth);
        paintCheckBox(*painter,
                      QStyle::alignedRect(Qt::LeftToRight, Qt::AlignCenter, {side, side}, room),
                      static_cast<Qt::CheckState>(box.toInt()),
                      index.flags().testFlag(Qt::ItemIsUserCheckable),
                      option.state.testFlag(QStyle::State_MouseOver));
    } else if (const QVariant chips = index.data(ChipsRole); chips.isValid()) {
        paintChips(*painter, room, chips.value<QList<Chip>>());
    } else if (index.flags().testFlag(Qt::ItemIsEditable)) {
        paintBox(*painter, option.rect.adjusted(2, 2, 0, -2), theme().card, theme().grid, 4);
        paintCellText(*painter, room.adjusted(2, 0, -2, 0), option.font, index);
    } else {
        paintCellText(*painter, room, option.font, index);
    }
    painter->restore();
}

QSize RowDelegate::sizeHint(const QStyleOptionViewItem& option,
                            const QModelIndex& /*index*/) const {
    return {0, option.fontMetrics.height() + 8};
}

QWidget* RowDelegate::createEditor(QWidget* parent, const QStyleOptionViewItem& /*option*/,
                                   const QModelIndex& /*index*/) const {
    auto* editor = new QLineEdit(parent);
    editor->setAlignment(Qt::AlignRight);
    // The view's own palette hides selections.
    QPalette colors;
    colors.setColor(QPalette::Highlight, QApplication::palette().highlight().color());
    editor->setPalette(colors);
    return editor;
}

void RowDelegate::updateEditorGeometry(QWidget* editor, const QStyleOptionViewItem& option,
                                       const QModelIndex& /*index*/) const {
    editor->setGeometry(option.rect.adjusted(-4 * kMargin, 0, 0, 0));
}

} // namespace thaw
