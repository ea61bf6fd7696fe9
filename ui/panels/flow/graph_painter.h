#pragma once

#include "core/steer/status.h"
#include "ui/panels/flow/model_drawing.h"

class QPainter;

namespace thaw {

/// What the training does to a node of the drawing.
struct GraphNodeState {
    enum class Look { Plain, Training, Held, Frozen, Starved, Off };

    Look look = Look::Plain;
    bool blocks = false;   ///< The gradient stops here, against the user's intention.
    bool stops = false;    ///< It stops here as intended.
    bool straight = false; ///< It passes straight through an argmax or a round.
    QString words;

    bool operator==(const GraphNodeState&) const = default;
};

std::vector<GraphNodeState> nodeStates(const ModelDrawing& drawing, const Outline& outline,
                                       const Status& status);

DrawingFonts drawingFonts();

/// Paints what lies within `visible`, in the drawing's own coordinates. `current` is a node or -1.
void paintGraph(QPainter& painter, const QRectF& visible, const ModelDrawing& drawing,
                const Outline& outline, const std::vector<GraphNodeState>& states, int current);

/// The colour of the block that holds `name`; grey if none does. Too many blocks share one.
QColor blockColor(const Names& blocks, std::string_view name);

} // namespace thaw
