#pragma once

#include "ui/panels/live/canvas.h"
#include "ui/panels/preview/preview_contents.h"

namespace thaw {

/// Images in rows, as many as fit, each with its caption.
class PictureView : public Canvas {
    Q_OBJECT

public:
    using Canvas::Canvas;

    void setContents(PictureContents contents);
    const PictureContents& contents() const { return m_contents; }

    /// How many images there is room for, in all galleries together.
    int capacity(int galleries) const;

protected:
    void paint(QPainter& painter) override;
    QString tipAt(const QPointF& position) const override;

private:
    struct Grid {
        QRectF area; ///< Of the first gallery.
        int columns = 1;
        int rows = 1;
    };

    Grid gridOf(int galleries) const;
    QRectF cellOf(int gallery, int picture) const;

    PictureContents m_contents;
};

} // namespace thaw
