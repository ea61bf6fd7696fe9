#include "ui/panels/preview/confusion_view.h"

#include "ui/kit/text.h"
#include "ui/kit/theme.h"

#include <QPainter>

#include <fmt/format.h>

#include <cmath>
#include <numeric>

namespace thaw {

void ConfusionView::setContents(ConfusionContents contents) {
    m_contents = std::move(contents);
    update();
}

int ConfusionView::rowTotal(int row) const {
    const auto first = m_contents.counts.begin() + std::ptrdiff_t{row} * classCount();
    return std::accumulate(first, first + classCount(), 0);
}

double ConfusionView::nameWidth() const {
    const QFontMetricsF metrics(smallFont());
    double widest = 0;
    for (const auto& name : m_contents.classes) {
        widest = std::max(widest, metrics.horizontalAdvance(qt(name)));
    }
    return std::min(widest + 2, width() / 4.0);
}

QRectF ConfusionView::cellOf(int row, int column) const {
    const QSizeF size = m_matrix.size() / classCount();
    return {m_matrix.topLeft() + QPointF(column * size.width(), row * size.height()), size};
}

void ConfusionView::paint(QPainter& painter) {
    if (classCount() == 0) {
        return;
    }
    const double line = painter.fontMetrics().height();
    const QRectF room = QRectF(rect()).adjusted(line + nameWidth() + 10, 0, 0, -2 * line - 2);
    const double tall = std::min(room.height(), classCount() * 110.0);
    m_matrix.setSize({std::min(room.width(), std::max(tall, classCount() * 90.0)), tall});
    m_matrix.moveCenter(room.center());
    const double cellHeight = cellOf(0, 0).height();
    if (cellHeight < line) {
        QFont font = painter.font();
        font.setPixelSize(
            std::max(8, std::min(QFontInfo(font).pixelSize(), qRound(cellHeight) - 2)));
        painter.setFont(font);
    }
    paintNames(painter);
    const double gap = cellHeight > 8 ? 0.5 : 0;
    for (int row = 0; row < classCount(); ++row) {
        const double total = std::max(rowTotal(row), 1);
        for (int column = 0; column < classCount(); ++column) {
            const int count = m_contents.counts[row * classCount() + column];
            const QRectF cell = cellOf(row, column).adjusted(gap, gap, -gap, -gap);
            const QColor fill = mixed(mixed(theme().card, theme().grid, 0.6),
                                      row == column ? theme().accent : theme().danger,
                                      std::pow(count / total, 0.7));
            painter.fillRect(cell, fill);
            const QString text = QString::number(count);
            if (count > 0 && cellHeight >= 9 &&
                painter.fontMetrics().horizontalAdvance(text) <= cell.width()) {
                painter.setPen(textOn(fill));
                paintElided(painter, cell, Qt::AlignHCenter, text);
            }
        }
    }
}

void ConfusionView::paintNames(QPainter& painter) const {
    const double line = QFontMetricsF(smallFont()).height();
    const double names = nameWidth();
    paintUpright(painter,
                 {m_matrix.left() - names - line - 10, m_matrix.top(), line, m_matrix.height()},
                 Qt::AlignHCenter, "true");
    paintElided(painter, {m_matrix.left(), m_matrix.bottom() + line + 2, m_matrix.width(), line},
                Qt::AlignHCenter, "predicted");
    painter.setPen(theme().text);
    const int rowStep = qCeil(9 / std::max(cellOf(0, 0).height(), 0.1));
    const int columnStep = qCeil(18 / std::max(cellOf(0, 0).width(), 0.1));
    for (int index = 0; index < classCount(); ++index) {
        const QRectF cell = cellOf(index, index);
        const QString name = qt(m_contents.classes[index]);
        if (index % rowStep == 0) {
            paintElided(painter, {m_matrix.left() - names - 5, cell.top(), names, cell.height()},
                        Qt::AlignRight, name);
        }
        if (index % columnStep == 0) {
            const double room = cell.width() * columnStep - 3;
            paintElided(painter, {cell.center().x() - room / 2, m_matrix.bottom() + 2, room, line},
                        Qt::AlignHCenter, name);
        }
    }
}

QString ConfusionView::tipAt(const QPointF& position) const {
    if (classCount() == 0 || !m_matrix.contains(position)) {
        return {};
    }
    const auto at = [&](double share) {
        return std::min(static_cast<int>(share * classCount()), classCount() - 1);
    };
    const int row = at((position.y() - m_matrix.top()) / m_matrix.height());
    const int column = at((position.x() - m_matrix.left()) / m_matrix.width());
    return qt(fmt::format("True: {}\nPredicted: {}\n{} of {}", m_contents.classes[row],
                          m_contents.classes[column],
                          m_contents.counts[row * classCount() + column], rowTotal(row)));
}

} // namespace thaw
