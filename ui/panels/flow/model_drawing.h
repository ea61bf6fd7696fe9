#pragma once

#include "core/steer/outline.h"

#include <QFont>
#include <QPolygonF>
#include <QRectF>
#include <QString>

#include <set>

namespace thaw {

/// Where the parts of a model's graph lie. It depends on the outline alone, not on the training.
struct ModelDrawing {
    static constexpr double kTextPadding = 9;
    static constexpr double kGroupHeading = 20;

    struct Node {
        enum class Kind { Field, Layer, Folded, Loss };

        Kind kind = Kind::Layer;
        std::string name;
        QString title;
        QString detail;
        std::vector<int> members; ///< Its layers, or its loss, in the outline.
        QRectF box;
    };

    struct Edge {
        int from = 0;
        int to = 0;
        bool target = false; ///< It gives a loss its target.
        QPolygonF route;
    };

    /// A frame around layers of one submodel that follow each other in the file.
    struct Group {
        std::string name;
        QRectF box;
    };

    std::vector<Node> nodes; ///< Each after all that feed it.
    std::vector<Edge> edges;
    std::vector<Group> groups;
    QSizeF size;
    Qt::Orientation direction = Qt::Horizontal;
};

struct DrawingFonts {
    QFont title;
    QFont detail;
};

/// A submodel that is in `folded` becomes one node.
ModelDrawing drawModel(const Outline& outline, const std::set<std::string>& folded,
                       Qt::Orientation direction, const DrawingFonts& fonts);

} // namespace thaw
