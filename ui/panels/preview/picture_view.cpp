#include "ui/panels/preview/picture_view.h"

#include "ui/kit/painting.h"
#include "ui/kit/theme.h"

#include <QPainter>

namespace thaw {

void PictureView::setContents(PictureContents contents) {
    m_contents = std::move(contents);
    update();
}

PictureView::Grid PictureView::gridOf(int galleries) const {
    const double line = QFontMetricsF(smallFont()).height();
    const double side =
        std::clamp(std::sqrt(static_cast<double>(width()) * height()) / 7, 48.0, 150.0);
    const double title = galleries > 1 ? line + 4 : 0;
    const QRectF area(title, 0, width() - title, static_cast<double>(height()) / galleries);
    if (galleries > 2) { // In one row each, so that an example's pictures stand above each other.
        return {area, std::max(1, qRound(area.width() / std::max(area.height(), side))), 1};
    }
    return {area, std::max(1, qRound(area.width() / (galleries > 1 ? side : side + line))),
            std::max(1, qRound(area.height() / (galleries > 1 ? side : side + line)))};
}

int PictureView::capacity(int galleries) const {
    const Grid grid = gridOf(galleries);
    return grid.columns * grid.rows * galleries;
}

QRectF PictureView::cellOf(int gallery, int picture) const {
    const Grid grid = gridOf(static_cast<int>(m_contents.galleries.size()));
    const int row = picture / grid.columns;
    if (row >= grid.rows) {
        return {};
    }
    const QSizeF size(grid.area.width() / grid.columns,
                      (grid.area.height() - (m_contents.galleries.size() > 1 ? 6 : 0)) / grid.rows);
    return {QPointF(grid.area.left() + picture % grid.columns * size.width(),
                    gallery * grid.area.height() + row * size.height()),
            size};
}

void PictureView::paint(QPainter& painter) {
    const double line = painter.fontMetrics().height();
    const int galleries = static_cast<int>(m_contents.galleries.size());
    for (int gallery = 0; gallery < galleries; ++gallery) {
        const auto& [title, pictures] = m_contents.galleries[gallery];
        const double tall = gridOf(galleries).area.height();
        painter.setPen(theme().muted);
        paintUpright(painter, {0, gallery * tall, line, tall - 6}, Qt::AlignHCenter, title);
        for (int index = 0; index < std::ssize(pictures) && cellOf(gallery, index).isValid();
             ++index) {
            const auto& picture = pictures[index];
            const QRectF cell = cellOf(gallery, index);
            const QRectF room = cell.adjusted(2, 2, -2, picture.caption.isEmpty() ? -2 : -line - 3);
            QRectF frame({}, QSizeF(picture.image.size()).scaled(room.size(), Qt::KeepAspectRatio));
            frame.moveCenter(room.center());
            frame = frame.toRect();
            // Small images keep their crisp pixels.
            painter.setRenderHint(QPainter::SmoothPixmapTransform,
                                  frame.width() < 2 * picture.image.width() &&
                                      picture.image.width() > 32);
            if (picture.wrong) {
                paintBox(painter, frame.adjusted(-2, -2, 2, 2), theme().danger, Qt::transparent, 3);
            }
            painter.drawImage(frame, picture.image);
            painter.setPen(picture.wrong ? theme().danger : theme().text);
            paintElided(painter, {cell.left() + 1, frame.bottom() + 2, cell.width() - 2, line},
                        Qt::AlignHCenter, picture.caption);
        }
    }
}

QString PictureView::tipAt(const QPointF& position) const {
    for (int gallery = 0; gallery < std::ssize(m_contents.galleries); ++gallery) {
        const auto& pictures = m_contents.galleries[gallery].pictures;
        for (int index = 0; index < std::ssize(pictures); ++index) {
            if (cellOf(gallery, index).contains(position)) {
                return pictures[index].tip;
            }
        }
    }
    return {};
}

} // namespace thaw
