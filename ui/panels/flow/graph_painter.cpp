#include "ui/panels/flow/graph_painter.h"

#include "core/steer/blocks.h"
#include "ui/kit/painting.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"
#include "ui/models/short_names.h"

#include <QPainter>
#include <QPainterPath>

#include <algorithm>

namespace thaw {

namespace {

using Look = GraphNodeState::Look;
using NodeKind = ModelDrawing::Node::Kind;

/// A layer is starved if some enabled objective is cut off from it, and none reaches it.
bool starved(const Status& status, int layer) {
    bool cut = false;
    for (std::size_t i = 0; i < status.flows.size(); ++i) {
        const Flow flow =
            status.steering.objectives[i].enabled ? status.flows[i][layer] : Flow::Unreached;
        if (flow != Flow::Cut && flow != Flow::Unreached) {
            return false;
        }
        cut = cut || flow == Flow::Cut;
    }
    return cut;
}

GraphNodeState layerState(const ModelDrawing::Node& node, const Outline& outline,
                          const Status& status) {
    GraphNodeState state;
    std::set<Role> roles;
    bool allStarved = true;
    QStringList words;
    for (const int index : node.members) {
        const auto& layer = outline.layers[index];
        for (const auto& slot : layer.bindings) {
            roles.insert(status.variables[slot.variable].role);
        }
        allStarved = allStarved && !layer.inputs.empty() && starved(status, index);
        if (status.steering.straightThrough[index]) {
            state.straight = true;
            words << qt(layer.name) + " passes the gradient straight through.";
        }
        for (const Cut& cut : status.cuts) {
            if (cut.layer == layer.name) {
                (cut.intended ? state.stops : state.blocks) = true;
                words << QString(cut.intended ? "The gradient of %1 stops at %2, as intended."
                                              : "The gradient of %1 is cut at %2.")
                             .arg(qt(cut.loss), qt(cut.layer));
            }
        }
    }
    const auto set = [&](Look look, const char* text) {
        state.look = look;
        words.prepend(text);
    };
    if (roles.contains(Role::Training)) {
        set(Look::Training, roles.size() > 1 ? "Partly training." : "Training.");
    } else if (roles.contains(Role::Frozen) && roles.size() == 1) {
        set(Look::Frozen, "Frozen.");
    } else if (allStarved || roles.contains(Role::NoGradient)) {
        set(Look::Starved, "No gradient reaches it.");
    } else if (!roles.empty()) {
        set(Look::Held, roles.contains(Role::Waiting) ? "Waiting its turn." : "In no objective.");
    }
    state.words = words.join('\n');
    return state;
}

QPainterPath curveThrough(const QPolygonF& route, bool down) {
    QPainterPath path(route.front());
    for (qsizetype i = 1; i < route.size(); ++i) {
        const QPointF from = route[i - 1];
        const QPointF to = route[i];
        const QPointF pull =
            down ? QPointF(0, (to.y() - from.y()) / 2) : QPointF((to.x() - from.x()) / 2, 0);
        if (from != to) {
            path.cubicTo(from + pull, to - pull, to);
        }
    }
    return path;
}

void paintEdge(QPainter& painter, const ModelDrawing& drawing, const ModelDrawing::Edge& edge,
               const std::vector<GraphNodeState>& states, bool current) {
    const bool down = drawing.direction == Qt::Vertical;
    const GraphNodeState& end = states[edge.to];
    const bool blocked = end.blocks && drawing.nodes[edge.to].kind == NodeKind::Layer;
    const bool dead = blocked || end.stops || end.look == Look::Starved || end.look == Look::Off;
    const QColor color = blocked   ? theme().danger
                         : current ? theme().link
                                   : mixed(theme().muted, theme().card, edge.target ? 0.5 : 0.2);
    QPen pen(color, blocked || current ? 1.6 : 1.1);
    if (dead) {
        pen.setDashPattern({3, 2.5});
    }
    painter.strokePath(curveThrough(edge.route, down), pen);
    const QPointF tip = edge.route.back();
    const QPointF along = down ? QPointF(0, 5) : QPointF(5, 0);
    const QPointF across = along.transposed() * 0.6;
    painter.setPen(Qt::NoPen);
    painter.setBrush(color);
    painter.drawPolygon(QPolygonF{tip, tip - along + across, tip - along - across});
}

/// A red cross where the gradient is cut; a grey bar where it is stopped on purpose.
void paintCutMark(QPainter& painter, const QPointF& centre, bool intended, bool down) {
    painter.setPen(QPen(intended ? theme().muted : theme().card, 1.2));
    painter.setBrush(intended ? theme().card : theme().danger);
    painter.drawEllipse(centre, 7, 7);
    painter.setPen(QPen(intended ? theme().muted : theme().card, 1.7, Qt::SolidLine, Qt::RoundCap));
    if (intended) {
        const QPointF half = down ? QPointF(3.2, 0) : QPointF(0, 3.2);
        painter.drawLine(centre - half, centre + half);
    } else {
        painter.drawLine(centre + QPointF(-2.6, -2.6), centre + QPointF(2.6, 2.6));
        painter.drawLine(centre + QPointF(-2.6, 2.6), centre + QPointF(2.6, -2.6));
    }
}

void paintNode(QPainter& painter, const ModelDrawing::Node& node, const GraphNodeState& state,
               const QColor& color, const DrawingFonts& fonts) {
    QColor fill = theme().card;
    QPen pen(mixed(theme().muted, theme().card, 0.45), 1);
    QColor ink = state.look == Look::Off ? theme().muted : theme().text;
    if (node.kind == NodeKind::Field) {
        fill = theme().grid;
        pen.setColor(theme().border);
    } else if (node.kind == NodeKind::Loss && state.look != Look::Off) {
        pen.setColor(theme().text);
    } else if (state.look == Look::Training) {
        fill = mixed(theme().card, color, 0.24);
        pen = QPen(color, 1.3);
    } else if (state.look == Look::Frozen) {
        fill = theme().frozenRow;
        pen.setColor(theme().frozenLane);
        ink = theme().link;
    } else if (state.look == Look::Held) {
        pen.setColor(mixed(color, theme().card, 0.3));
    }
    if (state.blocks) {
        pen = QPen(theme().danger, 1.4);
    } else if (state.straight) {
        pen = QPen(theme().good, 1.3);
    } else if (state.look == Look::Starved || state.look == Look::Off) {
        pen.setColor(theme().muted);
        pen.setDashPattern({3, 2.5});
    }
    const double radius = node.kind == NodeKind::Field  ? node.box.height() / 2
                          : node.kind == NodeKind::Loss ? 12
                                                        : 5;
    painter.setPen(pen);
    painter.setBrush(fill);
    if (node.kind == NodeKind::Folded) {
        painter.drawRoundedRect(node.box.translated(3, 3), radius, radius);
    }
    painter.drawRoundedRect(node.box, radius, radius);
    const QRectF inside = node.box.adjusted(0, 3.5, 0, -3.5);
    painter.setFont(fonts.title);
    painter.setPen(ink);
    painter.drawText(inside, Qt::AlignHCenter | Qt::AlignTop | Qt::TextSingleLine, node.title);
    painter.setFont(fonts.detail);
    painter.setPen(mixed(theme().muted, theme().text, 0.2));
    painter.drawText(inside, Qt::AlignHCenter | Qt::AlignBottom | Qt::TextSingleLine, node.detail);
}

void paintGroupName(QPainter& painter, const ModelDrawing::Group& group, const QColor& color,
                    bool down) {
    const QRectF heading(group.box.left() + 18, group.box.top() + 1,
                         group.box.width() / (down ? 2 : 1) - 22, ModelDrawing::kGroupHeading - 2);
    paintDot(painter, {heading.left() - 8, heading.center().y()}, color);
    painter.setPen(theme().text);
    // In a narrow frame the name goes on over the edge that enters it, rather than vanish.
    const double room = std::max(heading.width(), group.box.width() - 22);
    painter.drawText(
        heading, Qt::AlignVCenter | Qt::TextDontClip | Qt::TextSingleLine,
        QFontMetricsF(painter.font()).elidedText(qt(group.name), Qt::ElideMiddle, room));
}

} // namespace

std::vector<GraphNodeState> nodeStates(const ModelDrawing& drawing, const Outline& outline,
                                       const Status& status) {
    std::vector<GraphNodeState> states;
    for (const auto& node : drawing.nodes) {
        if (node.kind == NodeKind::Loss && !status.steering.lossEnabled[node.members[0]]) {
            states.push_back({.look = Look::Off, .words = "Switched off: it gives no gradient."});
        } else if (node.kind == NodeKind::Loss || node.kind == NodeKind::Field) {
            states.emplace_back();
        } else {
            states.push_back(layerState(node, outline, status));
        }
    }
    return states;
}

DrawingFonts drawingFonts() {
    DrawingFonts fonts{smallFont(), smallFont()};
    fonts.title.setWeight(QFont::DemiBold);
    if (fonts.detail.pixelSize() > 0) {
        fonts.detail.setPixelSize(fonts.detail.pixelSize() - 1);
    } else {
        fonts.detail.setPointSizeF(fonts.detail.pointSizeF() * 0.92);
    }
    // Hinted text changes its proportions with the zoom, and would outgrow its box.
    fonts.title.setHintingPreference(QFont::PreferNoHinting);
    fonts.detail.setHintingPreference(QFont::PreferNoHinting);
    return fonts;
}

void paintGraph(QPainter& painter, const QRectF& visible, const ModelDrawing& drawing,
                const Outline& outline, const std::vector<GraphNodeState>& states, int current) {
    const Names blocks = blocksOf(outline);
    const DrawingFonts fonts = drawingFonts();
    const bool down = drawing.direction == Qt::Vertical;
    const auto seen = [&](const QRectF& box) {
        return visible.intersects(box.adjusted(-20, -20, 20, 20));
    };
    for (const auto& group : drawing.groups) {
        const QColor color = blockColor(blocks, group.name);
        if (seen(group.box)) {
            paintBox(painter, group.box, mixed(theme().card, color, 0.06),
                     mixed(theme().card, color, 0.35), 8);
        }
    }
    for (const bool highlighted : {false, true}) {
        for (const auto& edge : drawing.edges) {
            if ((edge.from == current || edge.to == current) == highlighted &&
                seen(edge.route.boundingRect())) {
                paintEdge(painter, drawing, edge, states, highlighted);
            }
        }
    }
    painter.setFont(fonts.title);
    for (const auto& group : drawing.groups) {
        if (seen(group.box)) {
            paintGroupName(painter, group, blockColor(blocks, group.name), down);
        }
    }
    for (int index = 0; index < std::ssize(drawing.nodes); ++index) {
        const auto& node = drawing.nodes[index];
        if (!seen(node.box)) {
            continue;
        }
        if (index == current) {
            painter.setPen(QPen(theme().link, 1.5));
            painter.setBrush(Qt::NoBrush);
            painter.drawRoundedRect(node.box.adjusted(-3, -3, 3, 3), 8, 8);
        }
        paintNode(painter, node, states[index], blockColor(blocks, node.name), fonts);
        if (states[index].blocks || states[index].stops) {
            const QPointF inlet = down ? QPointF(node.box.center().x(), node.box.top() - 12)
                                       : QPointF(node.box.left() - 13, node.box.center().y());
            paintCutMark(painter, node.kind == NodeKind::Folded ? node.box.topRight() : inlet,
                         !states[index].blocks, down);
        }
    }
}

QColor blockColor(const Names& blocks, std::string_view name) {
    if (blocks.size() > kMostColoredBlocks) {
        return theme().submodel(0);
    }
    const auto found =
        std::ranges::find_if(blocks, [&](const auto& one) { return selects(one, name); });
    return found == blocks.end()
               ? theme().muted
               : theme().submodel(static_cast<std::size_t>(found - blocks.begin()));
}

} // namespace thaw
