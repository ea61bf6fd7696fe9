#include "ui/panels/flow/graph_view.h"

#include "ui/kit/text.h"
#include "ui/kit/theme.h"

#include <QHelpEvent>
#include <QMenu>
#include <QPainter>
#include <QScrollBar>
#include <QToolTip>

#include <algorithm>
#include <cmath>

namespace thaw {

namespace {

using GraphNode = ModelDrawing::Node;

constexpr double kGraphMargin = 8;
constexpr double kLeastZoom = 0.02;
constexpr double kLegibleZoom = 0.66;
constexpr double kLargestFit = 1.25;
constexpr double kMostZoom = 4;
constexpr std::size_t kMostUnfolded = 40; ///< Larger models start with their submodels folded.

double fittingZoom(const ModelDrawing& drawing, const QSize& room) {
    return std::min((room.width() - 2 * kGraphMargin) / std::max(drawing.size.width(), 1.0),
                    (room.height() - 2 * kGraphMargin) / std::max(drawing.size.height(), 1.0));
}

} // namespace

GraphView::GraphView(QWidget* parent) : QAbstractScrollArea(parent) {
    setFrameShape(QFrame::NoFrame);
    setFocusPolicy(Qt::StrongFocus);
    setAccessibleName("Model graph");
    horizontalScrollBar()->setSingleStep(24);
    verticalScrollBar()->setSingleStep(24);
}

void GraphView::setModel(const Outline& outline, const Status& status) {
    m_outline = outline;
    m_status = status;
    m_folded.clear();
    if (outline.layers.size() > kMostUnfolded && outline.submodels.size() > 1) {
        for (const auto& layer : outline.layers) {
            m_folded.emplace(topLevel(layer.name));
        }
        for (const Cut& cut : status.cuts) {
            m_folded.erase(std::string(topLevel(cut.layer)));
        }
    }
    m_fitting = Fitting::Readable;
    redraw();
}

void GraphView::setStatus(const Status& status) {
    m_status = status;
    std::vector<GraphNodeState> states = nodeStates(m_drawing, m_outline, m_status);
    if (states != m_states) {
        m_states = std::move(states);
        viewport()->update();
    }
}

void GraphView::redraw() {
    const Qt::Orientation direction = m_drawing.direction;
    m_drawing = drawModel(m_outline, m_folded, direction, drawingFonts());
    m_turned =
        drawModel(m_outline, m_folded, direction == Qt::Horizontal ? Qt::Vertical : Qt::Horizontal,
                  drawingFonts());
    m_states = nodeStates(m_drawing, m_outline, m_status);
    m_current = -1;
    refit();
}

void GraphView::refit() {
    if (m_fitting == Fitting::None) {
        setZoom(m_zoom, {});
        return;
    }
    const QSize room = maximumViewportSize();
    const auto merit = [&](const ModelDrawing& drawing) {
        return std::min(fittingZoom(drawing, room), kLargestFit) *
               (drawing.direction == Qt::Horizontal ? 1.05 : 1);
    };
    if (merit(m_turned) > merit(m_drawing)) {
        std::swap(m_drawing, m_turned);
    }
    // Small text is worth it only if it brings most of the graph into view.
    const double legible = fittingZoom(m_drawing, room) < kLegibleZoom / 2 ? 0.9 : kLegibleZoom;
    const double least = m_fitting == Fitting::Whole ? kLeastZoom : legible;
    setZoom(std::clamp(fittingZoom(m_drawing, room), least, kLargestFit), {});
    const auto blocked = std::ranges::find(m_states, true, &GraphNodeState::blocks);
    const QPointF middle = QRectF(viewport()->rect()).center();
    if (blocked != m_states.end()) {
        scrollTo(m_drawing.nodes[blocked - m_states.begin()].box.center(), middle);
    } else if (!m_drawing.nodes.empty()) {
        scrollTo(m_drawing.nodes[0].box.center(), middle);
    }
}

void GraphView::fit() {
    m_fitting = Fitting::Whole;
    refit();
}

void GraphView::zoomBy(double factor) {
    m_fitting = Fitting::None;
    setZoom(m_zoom * factor, QRectF(viewport()->rect()).center());
}

QTransform GraphView::transform() const {
    const QSizeF spare = QSizeF(viewport()->size()) - m_drawing.size * m_zoom;
    return {m_zoom,
            0,
            0,
            m_zoom,
            std::max(spare.width() / 2, kGraphMargin) - horizontalScrollBar()->value(),
            std::max(spare.height() / 2, kGraphMargin) - verticalScrollBar()->value()};
}

void GraphView::setZoom(double zoom, const QPointF& anchor) {
    const QPointF held = transform().inverted().map(anchor);
    m_zoom = std::clamp(zoom, kLeastZoom, kMostZoom);
    const QSizeF needed = m_drawing.size * m_zoom + QSizeF(2, 2) * (kGraphMargin - 0.5);
    const QSize most = maximumViewportSize();
    const bool fits = needed.width() <= most.width() && needed.height() <= most.height();
    const QSize room = fits ? most : viewport()->size();
    horizontalScrollBar()->setRange(0, std::max(0, qFloor(needed.width()) - room.width()));
    verticalScrollBar()->setRange(0, std::max(0, qFloor(needed.height()) - room.height()));
    horizontalScrollBar()->setPageStep(room.width());
    verticalScrollBar()->setPageStep(room.height());
    scrollTo(held, anchor);
}

void GraphView::scrollTo(const QPointF& point, const QPointF& anchor) {
    const QPoint miss = (transform().map(point) - anchor).toPoint();
    horizontalScrollBar()->setValue(horizontalScrollBar()->value() + miss.x());
    verticalScrollBar()->setValue(verticalScrollBar()->value() + miss.y());
    viewport()->update();
}

void GraphView::reveal(const std::string& name) {
    if (topLevel(name) != name && m_folded.erase(std::string(topLevel(name))) > 0) {
        redraw();
    }
    const auto found = std::ranges::find_if(m_drawing.nodes, [&](const GraphNode& node) {
        return node.kind != GraphNode::Kind::Loss && selects(name, node.name);
    });
    if (found != m_drawing.nodes.end()) {
        m_current = static_cast<int>(found - m_drawing.nodes.begin());
        scrollTo(found->box.center(), QRectF(viewport()->rect()).center());
    }
}

void GraphView::choose(int node) {
    m_current = node;
    viewport()->update();
    if (node < 0) {
        return;
    }
    const GraphNode& chosen = m_drawing.nodes[node];
    if (!QRectF(viewport()->rect()).intersects(transform().mapRect(chosen.box))) {
        scrollTo(chosen.box.center(), QRectF(viewport()->rect()).center());
    }
    if (chosen.kind == GraphNode::Kind::Layer || chosen.kind == GraphNode::Kind::Folded) {
        emit layerChosen(qt(chosen.name));
    }
}

void GraphView::toggleFold(const std::string& submodel) {
    if (submodel.empty()) {
        return;
    }
    if (m_folded.erase(submodel) == 0) {
        m_folded.insert(submodel);
    }
    redraw();
    reveal(submodel);
}

int GraphView::nodeAt(const QPointF& position) const {
    const QPointF point = transform().inverted().map(position);
    for (int index = 0; index < std::ssize(m_drawing.nodes); ++index) {
        // The mark of a cut belongs to its node.
        const double reach = m_states[index].blocks || m_states[index].stops ? 20 : 0;
        const bool down = m_drawing.direction == Qt::Vertical;
        if (m_drawing.nodes[index]
                .box.adjusted(down ? 0 : -reach, down ? -reach : 0, 0, 0)
                .contains(point)) {
            return index;
        }
    }
    return -1;
}

std::string GraphView::submodelAt(const QPointF& position) const {
    const int node = nodeAt(position);
    if (node >= 0 && m_drawing.nodes[node].kind == GraphNode::Kind::Folded) {
        return m_drawing.nodes[node].name;
    }
    for (const auto& group : m_drawing.groups) {
        if (transform().mapRect(group.box).contains(position)) {
            return group.name;
        }
    }
    return {};
}

QString GraphView::tipOf(int node) const {
    if (node < 0) {
        return "Drag to move, Ctrl and the wheel to zoom. A double click folds a submodel.";
    }
    const GraphNode& shown = m_drawing.nodes[node];
    QStringList lines{qt(shown.name)};
    if (shown.kind == GraphNode::Kind::Layer) {
        const auto& layer = m_outline.layers[shown.members[0]];
        lines << qt(layer.summary + ", giving " + shapeText(layer.shape));
    } else if (shown.kind == GraphNode::Kind::Folded) {
        lines << shown.detail + ". A double click unfolds them.";
    } else {
        lines << (shown.kind == GraphNode::Kind::Field ? "A field of the data"
                                                       : "Loss: " + shown.detail);
    }
    lines << m_states[node].words;
    return lines.join('\n').trimmed();
}

bool GraphView::viewportEvent(QEvent* event) {
    if (event->type() == QEvent::ToolTip) {
        const auto* help = static_cast<QHelpEvent*>(event);
        QToolTip::showText(help->globalPos(), plainTip(tipOf(nodeAt(help->pos()))), this);
        return true;
    }
    return QAbstractScrollArea::viewportEvent(event);
}

void GraphView::paintEvent(QPaintEvent* event) {
    QPainter painter(viewport());
    painter.fillRect(event->rect(), theme().card);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setTransform(transform());
    paintGraph(painter, transform().inverted().mapRect(QRectF(event->rect())), m_drawing, m_outline,
               m_states, m_current);
}

void GraphView::resizeEvent(QResizeEvent* /*event*/) {
    refit();
}

void GraphView::wheelEvent(QWheelEvent* event) {
    if (event->modifiers().testFlag(Qt::ControlModifier)) {
        m_fitting = Fitting::None;
        setZoom(m_zoom * std::pow(1.0015, event->angleDelta().y()), event->position());
    } else if (verticalScrollBar()->maximum() == 0 && event->angleDelta().x() == 0) {
        horizontalScrollBar()->setValue(horizontalScrollBar()->value() - event->angleDelta().y());
    } else {
        QAbstractScrollArea::wheelEvent(event);
    }
}

void GraphView::mousePressEvent(QMouseEvent* event) {
    m_grabbed = transform().inverted().map(event->position());
    choose(nodeAt(event->position()));
}

void GraphView::mouseMoveEvent(QMouseEvent* event) {
    scrollTo(m_grabbed, event->position());
}

void GraphView::mouseDoubleClickEvent(QMouseEvent* event) {
    toggleFold(submodelAt(event->position()));
    m_grabbed = transform().inverted().map(event->position());
}

void GraphView::keyPressEvent(QKeyEvent* event) {
    const int last = static_cast<int>(m_drawing.nodes.size()) - 1;
    const int key = event->key();
    if (key == Qt::Key_Plus || key == Qt::Key_Equal || key == Qt::Key_Minus) {
        zoomBy(key == Qt::Key_Minus ? 0.8 : 1.25);
    } else if (key == Qt::Key_0) {
        fit();
    } else if (key == Qt::Key_Right || key == Qt::Key_Down) {
        choose(std::min(m_current + 1, last));
    } else if (key == Qt::Key_Left || key == Qt::Key_Up) {
        choose(std::min(std::max(m_current - 1, 0), last));
    } else if ((key == Qt::Key_Return || key == Qt::Key_Enter) && m_current >= 0) {
        toggleFold(submodelAt(transform().map(m_drawing.nodes[m_current].box.center())));
    } else {
        QAbstractScrollArea::keyPressEvent(event);
    }
}

void GraphView::contextMenuEvent(QContextMenuEvent* event) {
    const QPointF position = event->reason() == QContextMenuEvent::Keyboard && m_current >= 0
                                 ? transform().map(m_drawing.nodes[m_current].box.center())
                                 : QPointF(event->pos());
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    const auto offer = [&](const QString& text, const Command& command) {
        menu->addAction(plainCaption(text), this,
                        [this, command] { emit commandRequested(command); });
    };
    const int index = nodeAt(position);
    if (index >= 0 && m_drawing.nodes[index].kind != GraphNode::Kind::Field &&
        m_drawing.nodes[index].kind != GraphNode::Kind::Loss) {
        const GraphNode& node = m_drawing.nodes[index];
        const GraphNodeState& state = m_states[index];
        if (node.kind == GraphNode::Kind::Layer && m_outline.layers[node.members[0]].switchable) {
            offer(state.straight ? "Cut the gradient here" : "Pass the gradient straight through",
                  Command("gradient",
                          Value::Table{{node.name, state.straight ? "none" : "straight_through"}}));
        } else if (state.look == GraphNodeState::Look::Frozen) {
            offer("Unfreeze " + qt(node.name), Command("unfreeze", Names{node.name}));
        } else if (std::ranges::any_of(node.members, [&](int layer) {
                       return !m_outline.layers[layer].bindings.empty();
                   })) {
            offer("Freeze " + qt(node.name), Command("freeze", Names{node.name}));
        }
    }
    if (const std::string submodel = submodelAt(position); !submodel.empty()) {
        menu->addAction(
            plainCaption((m_folded.contains(submodel) ? "Unfold " : "Fold ") + qt(submodel)), this,
            [this, submodel] { toggleFold(submodel); });
    }
    menu->addAction("Unfold all", this,
                    [this] {
                        m_folded.clear();
                        redraw();
                    })
        ->setEnabled(!m_folded.empty());
    menu->addAction("Fit", this, &GraphView::fit);
    menu->popup(viewport()->mapToGlobal(position.toPoint()));
}

} // namespace thaw
