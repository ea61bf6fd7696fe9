#pragma once

#include <QColor>
#include <QRectF>
#include <QString>

class QPainter;

namespace thaw {

/// A rounded box whose one-pixel outline lies inside `rect`. Either colour may be transparent.
void paintBox(QPainter& painter, const QRectF& rect, const QColor& fill, const QColor& outline,
              double radius);

/// A small open arrow around `centre`.
void paintChevron(QPainter& painter, const QPointF& centre, Qt::ArrowType direction,
                  const QColor& color);

/// A checkbox that fills `rect`.
void paintCheckBox(QPainter& painter, const QRectF& rect, Qt::CheckState state, bool enabled,
                   bool hovered);

/// A filled dot, as beside the name of a submodel.
void paintDot(QPainter& painter, const QPointF& centre, const QColor& color);

} // namespace thaw
