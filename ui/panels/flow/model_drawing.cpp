#include "ui/panels/flow/model_drawing.h"

#include "ui/kit/text.h"
#include "ui/panels/flow/layered_layout.h"

#include <QFontMetricsF>

#include <algorithm>
#include <cmath>
#include <map>

namespace thaw {

namespace {

using Node = ModelDrawing::Node;

constexpr double kWidestText = 150;
constexpr double kGroupPadding = 8;

/// Nodes that are placed as one box: a group's layers, or a single node.
struct Block {
    std::string group;
    std::vector<int> nodes;
    QSizeF size;
    QPointF corner;
    std::map<int, QPolygonF> routes; ///< By edge: the part of it that lies within the block.
};

/// Lays out from left to right, with sizes transposed if the drawing runs downwards.
class Draughtsman {
public:
    Draughtsman(Qt::Orientation direction, const DrawingFonts& fonts)
        : m_title(fonts.title), m_detail(fonts.detail), m_down(direction == Qt::Vertical) {
        m_drawing.direction = direction;
    }

    void addLayers(const Outline& outline, const std::set<std::string>& folded) {
        for (const auto& layer : outline.layers) {
            m_layerNames.insert(layer.name);
        }
        const auto addFields = [&](const Names& names) {
            for (const auto& name : names) {
                if (!m_layerNames.contains(name) && !m_nodeOf.contains(name) && !isGroup(name)) {
                    m_nodeOf[name] = addNode({Node::Kind::Field, name, qt(name)}, {});
                }
            }
        };
        for (const auto& layer : outline.layers) {
            addFields(layer.inputs);
        }
        for (const auto& loss : outline.losses) {
            addFields(loss.predictions);
            addFields(loss.targets);
        }
        for (std::size_t index = 0; index < outline.layers.size(); ++index) {
            addLayer(outline.layers[index], static_cast<int>(index), folded);
        }
    }

    void addLosses(const Outline& outline) {
        for (std::size_t index = 0; index < outline.losses.size(); ++index) {
            const auto& loss = outline.losses[index];
            const std::string over = loss.over.empty() ? "" : " of " + listNames(loss.over, 4);
            const int node = addNode({Node::Kind::Loss,
                                      loss.name,
                                      qt(loss.name),
                                      qt(loss.type + over),
                                      {static_cast<int>(index)}},
                                     {});
            addEdges(loss.predictions, node, false);
            addEdges(loss.targets, node, true);
        }
    }

    ModelDrawing finish() {
        for (Node& node : m_drawing.nodes) {
            measure(node);
        }
        std::vector<std::vector<int>> edgesOf(m_blocks.size());
        for (std::size_t edge = 0; edge < m_drawing.edges.size(); ++edge) {
            const int from = m_blockOf[m_drawing.edges[edge].from];
            const int to = m_blockOf[m_drawing.edges[edge].to];
            edgesOf[from].push_back(static_cast<int>(edge));
            if (to != from) {
                edgesOf[to].push_back(static_cast<int>(edge));
            }
        }
        for (std::size_t block = 0; block < m_blocks.size(); ++block) {
            if (m_blocks[block].group.empty()) {
                m_blocks[block].size = m_drawing.nodes[m_blocks[block].nodes[0]].box.size();
            } else {
                arrangeGroup(m_blocks[block], edgesOf[block]);
            }
        }
        arrangeBlocks();
        if (m_down) {
            transpose();
        }
        return std::move(m_drawing);
    }

private:
    bool isGroup(const std::string& name) const {
        const auto next = m_layerNames.lower_bound(name + '.');
        return next != m_layerNames.end() && selects(name, *next);
    }

    int addNode(Node node, const std::string& group) {
        if (group.empty() || m_blocks.empty() || m_blocks.back().group != group) {
            m_blocks.push_back({group});
        }
        m_blocks.back().nodes.push_back(static_cast<int>(m_drawing.nodes.size()));
        m_blockOf.push_back(static_cast<int>(m_blocks.size()) - 1);
        m_drawing.nodes.push_back(std::move(node));
        return m_blocks.back().nodes.back();
    }

    void addLayer(const Outline::Layer& layer, int index, const std::set<std::string>& folded) {
        const std::string top(topLevel(layer.name));
        auto& nodes = m_drawing.nodes;
        if (top == layer.name) {
            addNode({Node::Kind::Layer, top, qt(top), qt(layer.summary)}, {});
        } else if (!folded.contains(top)) {
            addNode({Node::Kind::Layer, layer.name, qt(layer.name.substr(top.size() + 1)),
                     qt(layer.summary)},
                    top);
        } else if (nodes.empty() || nodes.back().name != top) {
            addNode({Node::Kind::Folded, top, qt(top)}, {});
        }
        const int node = static_cast<int>(nodes.size()) - 1;
        nodes.back().members.push_back(index);
        if (nodes.back().kind == Node::Kind::Folded) {
            nodes.back().detail = countText(std::ssize(nodes.back().members), "layer");
        }
        addEdges(layer.inputs, node, false);
        // A submodel stands for its last layer.
        for (std::string_view name = layer.name; !name.empty(); name = parentName(name)) {
            m_nodeOf[std::string(name)] = node;
        }
    }

    void addEdges(const Names& sources, int to, bool target) {
        for (const auto& source : sources) {
            const auto from = m_nodeOf.find(source);
            if (from != m_nodeOf.end() && from->second != to &&
                m_joined.insert({from->second, to}).second) {
                m_drawing.edges.push_back({from->second, to, target});
            }
        }
    }

    void measure(Node& node) const {
        node.title = m_title.elidedText(node.title, Qt::ElideMiddle, kWidestText);
        node.detail = m_detail.elidedText(node.detail, Qt::ElideRight, kWidestText);
        const double width = std::max(
            {m_title.horizontalAdvance(node.title), m_detail.horizontalAdvance(node.detail), 18.0});
        const double height = m_title.height() + (node.detail.isEmpty() ? 0 : m_detail.height());
        const QSizeF size(std::ceil(width) + 2 * ModelDrawing::kTextPadding, std::ceil(height) + 7);
        node.box = {QPointF(), m_down ? size.transposed() : size};
    }

    LayeredGraph emptyGraph() const {
        return {.columnGap = m_down ? 22.0 : 26.0, .rowGap = m_down ? 16.0 : 12.0};
    }

    /// Edges that cross the frame do so at ports, so that inside it they keep clear of the layers.
    void arrangeGroup(Block& block, const std::vector<int>& edges) {
        LayeredGraph graph = emptyGraph();
        const int first = block.nodes.front();
        const int last = block.nodes.back();
        std::map<int, int> ports; // By the node whose output passes there.
        const auto addPorts = [&](LayeredGraph::Pin pin) {
            for (const int index : edges) {
                const auto& edge = m_drawing.edges[index];
                const bool crosses =
                    pin == LayeredGraph::Pin::First ? edge.from < first : edge.to > last;
                if (crosses && ports.try_emplace(edge.from, graph.boxes.size()).second) {
                    graph.boxes.push_back({QSizeF(0, 0), pin});
                }
            }
        };
        addPorts(LayeredGraph::Pin::First);
        const int inlets = static_cast<int>(graph.boxes.size());
        for (const int node : block.nodes) {
            graph.boxes.push_back({m_drawing.nodes[node].box.size()});
        }
        addPorts(LayeredGraph::Pin::Last);
        for (const int index : edges) {
            const auto& edge = m_drawing.edges[index];
            graph.links.push_back(
                {edge.from < first ? ports[edge.from] : inlets + edge.from - first,
                 edge.to > last ? ports[edge.from] : inlets + edge.to - first});
        }

        const LayeredLayout layout = layOut(graph);
        const bool outlets = graph.boxes.back().pin == LayeredGraph::Pin::Last;
        const double before = inlets == 0 ? kGroupPadding : 0;
        const QPointF inset = m_down ? QPointF(before + 8 + (inlets == 0 ? 6 : 0), kGroupPadding)
                                     : QPointF(before, ModelDrawing::kGroupHeading);
        block.size = layout.size +
                     QSizeF(inset.x() + (outlets ? 0 : kGroupPadding), inset.y() + kGroupPadding);
        for (const int node : block.nodes) {
            m_drawing.nodes[node].box.moveCenter(layout.centres[inlets + node - first] + inset);
        }
        for (std::size_t link = 0; link < edges.size(); ++link) {
            block.routes[edges[link]] = layout.routes[link].translated(inset);
        }
    }

    void arrangeBlocks() {
        LayeredGraph graph = emptyGraph();
        for (const Block& block : m_blocks) {
            graph.boxes.push_back({block.size});
        }
        for (std::size_t index = 0; index < m_drawing.edges.size(); ++index) {
            const int from = m_blockOf[m_drawing.edges[index].from];
            const int to = m_blockOf[m_drawing.edges[index].to];
            const auto offset = [&](const Block& block, bool leaving) {
                const auto part = block.routes.find(static_cast<int>(index));
                return part == block.routes.end()
                           ? 0
                           : (leaving ? part->second.back() : part->second.front()).y() -
                                 block.size.height() / 2;
            };
            if (from != to) {
                graph.links.push_back(
                    {from, to, offset(m_blocks[from], true), offset(m_blocks[to], false)});
            }
        }
        const LayeredLayout layout = layOut(graph);
        m_drawing.size = layout.size;
        for (std::size_t index = 0; index < m_blocks.size(); ++index) {
            Block& block = m_blocks[index];
            block.corner =
                layout.centres[index] - QPointF(block.size.width(), block.size.height()) / 2;
            for (const int node : block.nodes) {
                m_drawing.nodes[node].box.translate(block.corner);
            }
            if (!block.group.empty()) {
                m_drawing.groups.push_back({block.group, {block.corner, block.size}});
            }
        }
        std::size_t link = 0;
        for (std::size_t index = 0; index < m_drawing.edges.size(); ++index) {
            auto& edge = m_drawing.edges[index];
            const auto part = [&](int node) {
                Block& block = m_blocks[m_blockOf[node]];
                return block.routes[static_cast<int>(index)].translated(block.corner);
            };
            edge.route = part(edge.from);
            if (m_blockOf[edge.from] != m_blockOf[edge.to]) {
                edge.route << layout.routes[link++] << part(edge.to);
            }
        }
    }

    void transpose() {
        const auto flip = [](QRectF& box) {
            box = {box.topLeft().transposed(), box.size().transposed()};
        };
        for (Node& node : m_drawing.nodes) {
            flip(node.box);
        }
        for (auto& group : m_drawing.groups) {
            flip(group.box);
        }
        for (auto& edge : m_drawing.edges) {
            for (QPointF& point : edge.route) {
                point = point.transposed();
            }
        }
        m_drawing.size.transpose();
    }

    QFontMetricsF m_title;
    QFontMetricsF m_detail;
    bool m_down;
    ModelDrawing m_drawing;
    std::set<std::string> m_layerNames;
    std::map<std::string, int> m_nodeOf;
    std::set<std::pair<int, int>> m_joined;
    std::vector<Block> m_blocks;
    std::vector<int> m_blockOf; ///< By node.
};

} // namespace

ModelDrawing drawModel(const Outline& outline, const std::set<std::string>& folded,
                       Qt::Orientation direction, const DrawingFonts& fonts) {
    Draughtsman draughtsman(direction, fonts);
    draughtsman.addLayers(outline, folded);
    draughtsman.addLosses(outline);
    return draughtsman.finish();
}

} // namespace thaw
