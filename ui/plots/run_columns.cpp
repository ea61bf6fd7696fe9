#include "ui/plots/run_columns.h"

#include <algorithm>
#include <cmath>

namespace thaw {

namespace {

void addOnce(Names& names, std::string name) {
    if (std::ranges::count(names, name) == 0) {
        names.push_back(std::move(name));
    }
}

bool liesWithin(const std::string& name, const std::string& node) {
    return name == node || name.starts_with(node + '.');
}

} // namespace

RunColumns::RunColumns(const std::vector<Column>& stored, const NodeChoice& choice) {
    using enum Column::Kind;
    Names top;
    for (std::size_t index = 0; index < stored.size(); ++index) {
        const Column& column = stored[index];
        if (column.kind == LayerGradientNorm) {
            m_layers.push_back({column.subject, index});
            const auto frozen =
                std::ranges::find(stored, Column{Frozen, std::string(topLevel(column.subject))});
            if (frozen != stored.end()) {
                m_layers.back().frozen = frozen - stored.begin();
            }
            continue;
        }
        m_columns.push_back(column);
        m_sources.push_back({index});
        if (column.kind == GradientNorm || column.kind == Trained) {
            addOnce(top, column.subject);
        }
    }
    if (top.size() == 1 && !childrenOf(top[0]).empty()) {
        m_nodes.push_back({.name = top[0], .label = top[0], .open = true});
        top = childrenOf(top[0]);
        m_wrapper = std::string(parentName(top[0])) + '.';
    }
    addNodes(top, m_wrapper.size(), 0, choice.opened);
    for (const std::string& name : choice.added) {
        const auto known = std::ranges::find(m_nodes, name, &PlottedNode::name);
        if (known == m_nodes.end()) {
            m_nodes.push_back(
                {name, name.substr(name.starts_with(m_wrapper) ? m_wrapper.size() : 0)});
            derive(name);
        }
    }
}

/// At the first level below `node` that branches. None if it never does.
Names RunColumns::childrenOf(const std::string& node) const {
    Names children;
    for (const Layer& layer : m_layers) {
        if (layer.name != node && liesWithin(layer.name, node)) {
            addOnce(children, layer.name.substr(0, layer.name.find('.', node.size() + 1)));
        }
    }
    return children.size() == 1 ? childrenOf(children[0]) : children;
}

void RunColumns::addNodes(const Names& names, std::size_t above, int depth, const Names& opened) {
    for (const std::string& name : names) {
        const Names children = childrenOf(name);
        const bool open = !children.empty() && std::ranges::count(opened, name) > 0;
        m_nodes.push_back({name, name.substr(m_wrapper.size()), name.substr(above), depth,
                           !children.empty(), open});
        if (above > 0) {
            derive(name);
        }
        if (open) {
            addNodes(children, name.size() + 1, depth + 1, opened);
        }
    }
}

void RunColumns::derive(const std::string& node) {
    using enum Column::Kind;
    Source source;
    for (std::size_t index = 0; index < m_layers.size(); ++index) {
        if (liesWithin(m_layers[index].name, node)) {
            source.layers.push_back(index);
        }
    }
    for (const Column::Kind kind : {GradientNorm, Trained, Frozen}) {
        if (!source.layers.empty()) {
            m_columns.push_back({kind, node});
            m_sources.push_back(source);
        }
    }
}

Names RunColumns::subjectsOf(Column::Kind kind) const {
    Names names;
    for (const Column& column : m_columns) {
        if (column.kind == kind) {
            names.push_back(column.subject);
        }
    }
    return names;
}

Names RunColumns::layers() const {
    Names names(m_layers.size());
    std::ranges::transform(m_layers, names.begin(), &Layer::name);
    return names;
}

Names RunColumns::frozenAtStart(const MetricsBlock& first, const History& history) const {
    const bool explained = anyIn(history.stretches()[history.stretchOf(first.firstStep)].frozen);
    Names names;
    for (const Layer& layer : m_layers) {
        if (!explained && layer.frozen && first.at(0, *layer.frozen) > 0 &&
            std::isnan(first.at(0, layer.norm))) {
            names.push_back(layer.name);
        }
    }
    return names;
}

/// Adds its squared norm, or the share of it that trained or was frozen, to the sum of each row.
void RunColumns::addLayer(Column::Kind kind, std::size_t index, const Stretch& stretch,
                          const MetricsBlock& block, std::size_t row) {
    const Layer& layer = m_layers[index];
    const bool weight = stretch.frozen[2 * index + 1];
    const double part = weight || stretch.frozen[2 * index] ? 0.5 : 0;
    for (double& sum : m_sums) {
        const double norm = block.at(row, layer.norm);
        const bool trained = !std::isnan(norm);
        if (kind != Column::Kind::GradientNorm) {
            // The submodel's share was recorded, so it decides wherever it can.
            const double whole = layer.frozen ? block.at(row, *layer.frozen) : 0.5;
            const double frozen =
                whole == 0 || whole == 1 ? whole : (weight && !trained ? 1 : part);
            sum += kind == Column::Kind::Frozen ? frozen : (trained ? 1 - frozen : 0);
        } else if (trained) {
            sum = (std::isnan(sum) ? 0 : sum) + norm * norm;
        }
        ++row;
    }
}

std::span<const float> RunColumns::cells(std::size_t column, const MetricsBlock& block,
                                         std::size_t row, std::size_t count,
                                         const History& history) {
    const Source& source = m_sources[column];
    const Column::Kind kind = m_columns[column].kind;
    const std::string& subject = m_columns[column].subject;
    const Stretch& stretch =
        history.stretches()[history.stretchOf(block.firstStep + static_cast<std::int64_t>(row))];
    if (source.layers.empty()) {
        std::span<const float> stored = block.column(source.stored);
        stored = stored.size() == 1 ? stored : stored.subspan(row, count);
        if (kind != Column::Kind::Loss || !history.isPenalty(subject)) {
            return stored;
        }
        const double weight = stretch.weights[history.indexOf(subject)];
        m_cells.resize(stored.size());
        std::ranges::transform(stored, m_cells.begin(), [weight](float value) {
            return weight == 0 ? NAN : static_cast<float>(weight * value);
        });
        return m_cells;
    }
    const bool norm = kind == Column::Kind::GradientNorm;
    m_sums.assign(count, norm ? NAN : 0);
    for (const std::size_t layer : source.layers) {
        addLayer(kind, layer, stretch, block, row);
    }
    m_cells.resize(count);
    std::ranges::transform(m_sums, m_cells.begin(), [&](double sum) {
        return static_cast<float>(norm ? std::sqrt(sum)
                                       : sum / static_cast<double>(source.layers.size()));
    });
    return m_cells;
}

} // namespace thaw
