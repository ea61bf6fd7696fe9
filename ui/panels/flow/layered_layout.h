#pragma once

#include <QPointF>
#include <QPolygonF>
#include <QSizeF>

#include <vector>

namespace thaw {

/// Boxes and the links between them, to be laid out from left to right.
struct LayeredGraph {
    enum class Pin { None, First, Last };

    struct Box {
        QSizeF size;
        Pin pin = Pin::None; ///< Pinned boxes have the first or the last column to themselves.
    };

    /// A link runs from a box to a later one in the list. The offsets are from the boxes' middles.
    struct Link {
        int from = 0;
        int to = 0;
        double fromOffset = 0;
        double toOffset = 0;
    };

    std::vector<Box> boxes;
    std::vector<Link> links;
    double columnGap = 0;
    double rowGap = 0;
};

struct LayeredLayout {
    std::vector<QPointF> centres;
    /// By link. It changes height only between columns, and so never runs over a box.
    std::vector<QPolygonF> routes;
    QSizeF size;
};

LayeredLayout layOut(const LayeredGraph& graph);

} // namespace thaw
