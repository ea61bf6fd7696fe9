#include "ui/plots/run_columns.h"

#include "core/steer/blocks.h"

#include <algorithm>
#include <cmath>

namespace thaw {

class RunColumns::Builder {
public:
    using Kind = Column::Kind;

    Builder(RunColumns& columns, const std::vector<Column>& stored, const History& history)
        : m_made(columns), m_stored(stored), m_history(history),
          m_tree(layerTree(history.outline())) {
        for (const LayerNode& node : m_tree) {
            m_byName.emplace(node.name, &node);
        }
        for (std::size_t index = 0; index < stored.size(); ++index) {
            const Column& column = stored[index];
            m_places[{column.kind, column.subject}].push_back(index);
            constexpr std::array kOfParts{Kind::GradientNorm, Kind::LayerGradientNorm,
                                          Kind::ProbeNorm,    Kind::WeightNorm,
                                          Kind::Trained,      Kind::Frozen};
            if (std::ranges::count(kOfParts, column.kind) == 0) {
                add(column, {{index}});
            }
        }
    }

    void addParts(const NodeChoice& choice) {
        m_blocks = blocksOf(m_history.outline());
        m_made.m_deep = m_blocks.size() > kMostColoredBlocks;
        for (const std::string& block : m_blocks) {
            addLane(block, m_history.shortNames().of(block), 0, choice.opened);
        }
        for (const Column& column : m_stored) {
            // A submodel that falls into blocks may have been probed only as a whole.
            if ((column.kind == Kind::GradientNorm && !m_byName.contains(column.subject)) ||
                (column.kind == Kind::ProbeNorm &&
                 placesWithin(column.kind, column.subject).empty())) {
                addNode({.name = column.subject, .open = column.kind == Kind::ProbeNorm});
            }
        }
        for (const std::string& name : choice.added) {
            addNode({name});
        }
    }

private:
    std::size_t add(Column column, Source source) {
        m_made.m_columns.push_back(std::move(column));
        m_made.m_sources.push_back(std::move(source));
        return m_made.m_columns.size() - 1;
    }

    std::vector<std::size_t> placesOf(Kind kind, std::string_view subject) const {
        const auto found = m_places.find({kind, std::string(subject)});
        return found == m_places.end() ? std::vector<std::size_t>() : found->second;
    }

    /// Those of the blocks at or below a node.
    std::vector<std::size_t> placesWithin(Kind kind, const std::string& node) const {
        std::vector<std::size_t> places;
        for (const std::string& block : m_blocks) {
            if (block.starts_with(node) && (block == node || block[node.size()] == '.')) {
                std::ranges::copy(placesOf(kind, block), std::back_inserter(places));
            }
        }
        return places;
    }

    /// At the first level below it that branches. None if it never does.
    Names childrenOf(const LayerNode& node) const {
        Names children;
        for (const std::size_t child : node.children) {
            if (m_tree[child].kind != LayerNode::Kind::Variable &&
                !m_tree[child].variables.empty()) {
                children.push_back(m_tree[child].name);
            }
        }
        return children.size() == 1 ? childrenOf(*m_byName.at(children[0])) : children;
    }

    void addLane(const std::string& name, const std::string& label, int depth,
                 const Names& opened) {
        const Names children = m_made.m_deep ? Names() : childrenOf(*m_byName.at(name));
        const bool open = !children.empty() && std::ranges::count(opened, name) > 0;
        addNode({name, {}, label, depth, !children.empty(), open});
        for (const std::string& child : open ? children : Names()) {
            addLane(child, child.substr(name.size() + 1), depth + 1, opened);
        }
    }

    Source layersOf(const std::string& name) const {
        Source source;
        const auto found = m_byName.find(name);
        if (found == m_byName.end()) {
            return source;
        }
        const Outline& outline = m_history.outline();
        double total = 0;
        for (const std::size_t index : found->second->layers) {
            const Outline::Layer& layer = outline.layers[index];
            for (const std::size_t norm : placesOf(Kind::LayerGradientNorm, layer.name)) {
                source.layers.push_back({norm});
                for (const Outline::Slot& slot : layer.bindings) {
                    if (const auto& own = outline.variables[slot.variable]; own.name == slot.name) {
                        // The variables of a run that has lost its checkpoints may have no size.
                        const auto size =
                            static_cast<double>(std::max<Index>(elementCount(own.shape), 1));
                        source.layers.back().shares.emplace_back(slot.variable, size);
                        total += size;
                    }
                }
            }
        }
        for (Layer& layer : source.layers) {
            for (auto& [variable, share] : layer.shares) {
                share /= total;
            }
        }
        for (std::string_view above = parentName(name); !above.empty() && !source.frozenAround;
             above = parentName(above)) {
            for (const std::size_t place : placesOf(Kind::Frozen, above)) {
                source.frozenAround = place;
            }
        }
        return source;
    }

    void addNode(PlottedNode node) {
        if (std::ranges::count(m_made.m_nodes, node.name, &PlottedNode::name) > 0) {
            return;
        }
        node.label = m_history.shortNames().of(node.name);
        const Source layers = layersOf(node.name);
        const auto gather = [&](Kind kind, std::vector<std::size_t> places) {
            return places.empty() ? std::nullopt
                                  : std::optional(add({kind, node.name}, {std::move(places)}));
        };
        std::vector<std::size_t> norms = placesOf(Kind::GradientNorm, node.name);
        if (norms.empty()) {
            std::ranges::transform(layers.layers, std::back_inserter(norms), &Layer::norm);
        } else if (norms.size() > 1) {
            for (const std::size_t place : norms) {
                node.byObjective.push_back(add(m_stored[place], {{place}}));
            }
        }
        node.norm = gather(Kind::GradientNorm, norms);
        for (const auto& [kind, column] :
             {std::pair(Kind::ProbeNorm, &node.probe), {Kind::WeightNorm, &node.weights}}) {
            const std::vector<std::size_t> own = placesOf(kind, node.name);
            *column = gather(kind, own.empty() ? placesWithin(kind, node.name) : own);
        }
        for (const auto& [kind, column] :
             {std::pair(Kind::Trained, &node.trained), {Kind::Frozen, &node.frozen}}) {
            *column = gather(kind, placesOf(kind, node.name));
            if (!*column && !layers.layers.empty()) {
                *column = add({kind, node.name}, layers);
            }
        }
        m_made.m_nodes.push_back(std::move(node));
    }

    RunColumns& m_made;
    const std::vector<Column>& m_stored;
    const History& m_history;
    std::vector<LayerNode> m_tree;
    Names m_blocks;
    std::map<std::string, const LayerNode*> m_byName;
    std::map<std::pair<Kind, std::string>, std::vector<std::size_t>> m_places;
};

RunColumns::RunColumns(const std::vector<Column>& stored, const History& history,
                       const NodeChoice& choice)
    : m_choice(choice) {
    Builder(*this, stored, history).addParts(choice);
}

bool RunColumns::serves(const NodeChoice& choice) const {
    return choice.opened == m_choice.opened &&
           std::ranges::all_of(choice.added, [this](const std::string& name) {
               return std::ranges::count(m_nodes, name, &PlottedNode::name) > 0;
           });
}

/// Adds the share of the layers that trained, or that was frozen, to the sum of each row. What was
/// recorded decides wherever it can, since a script may set its flags without any command.
void RunColumns::addShares(Column::Kind kind, const Source& source, const Stretch& stretch,
                           const MetricsBlock& block, std::size_t row) {
    for (const Layer& layer : source.layers) {
        double all = 0;
        double flagged = 0;
        for (const auto& [variable, share] : layer.shares) {
            all += share;
            flagged += stretch.frozen[variable] ? share : 0;
        }
        for (std::size_t index = 0; index < m_sums.size(); ++index) {
            const bool trained = !std::isnan(block.at(row + index, layer.norm));
            const double around =
                source.frozenAround ? block.at(row + index, *source.frozenAround) : 0.5;
            double frozen = around == 0 || around == 1 ? around * all : flagged;
            frozen = trained && frozen == all ? 0 : frozen;
            m_sums[index] += kind == Column::Kind::Frozen ? frozen : (trained ? all - frozen : 0);
        }
    }
}

std::span<const float> RunColumns::cells(std::size_t column, const MetricsBlock& block,
                                         std::size_t row, std::size_t count,
                                         const History& history) {
    const Source& source = m_sources[column];
    const Column::Kind kind = m_columns[column].kind;
    const bool share = kind == Column::Kind::Trained || kind == Column::Kind::Frozen;
    const Stretch& stretch =
        history.stretches()[history.stretchOf(block.firstStep + static_cast<std::int64_t>(row))];
    const auto stored = [&](std::size_t place) {
        const std::span<const float> values = block.column(place);
        return values.size() == 1 ? values : values.subspan(row, count);
    };
    const auto converted = [this](const auto& values, auto convert) {
        m_cells.resize(values.size());
        std::ranges::transform(values, m_cells.begin(),
                               [&](double value) { return static_cast<float>(convert(value)); });
        return std::span<const float>(m_cells);
    };
    const auto aboveZero = [](double value) { return value > 0 ? value : NAN; };
    if (source.stored.size() == 1) {
        const std::span<const float> values = stored(source.stored[0]);
        const auto weight = kind == Column::Kind::Loss
                                ? history.penaltyWeight(m_columns[column].subject, stretch)
                                : std::nullopt;
        if (weight) {
            return converted(values,
                             [&](double one) { return *weight == 0 ? NAN : *weight * one; });
        }
        return share ? converted(values, aboveZero) : values;
    }
    if (share) {
        m_sums.assign(count, 0);
        addShares(kind, source, stretch, block, row);
        return converted(m_sums, aboveZero);
    }
    m_sums.assign(count, -1);
    for (const std::size_t place : source.stored) {
        const std::span<const float> norms = stored(place);
        const std::size_t stride = norms.size() > 1 ? 1 : 0;
        for (std::size_t index = 0; index < count && (stride > 0 || norms[0] >= 0); ++index) {
            if (const double norm = norms[index * stride]; norm >= 0) {
                m_sums[index] = std::max(m_sums[index], 0.0) + norm * norm;
            }
        }
    }
    return converted(m_sums, [](double sum) { return sum < 0 ? NAN : std::sqrt(sum); });
}

} // namespace thaw
