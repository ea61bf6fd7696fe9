#pragma once

#include "core/record/metrics_reader.h"
#include "ui/models/layer_tree.h"
#include "ui/plots/history.h"

namespace thaw {

/// Which parts of the model the user wants to see, beyond its blocks.
struct NodeChoice {
    Names opened; ///< Their children get lanes and norms.
    Names added;  ///< They get a curve.
};

/// A block, or another part of the model, that the plots show.
struct PlottedNode {
    std::string name;
    std::string label;     ///< Without the wrappers that the model lies in.
    std::string laneLabel; ///< Without the lane above it. Empty: it has no lane.
    int depth = 0;
    bool branches = false;
    bool open = false; ///< Its children have norms in its place.

    // Its columns, as far as the run has them.
    std::optional<std::size_t> norm;
    std::vector<std::size_t> byObjective;
    std::optional<std::size_t> trained; ///< The share of its parameters. A share of 0 is no value.
    std::optional<std::size_t> frozen;
    std::optional<std::size_t> probe;
    std::optional<std::size_t> weights;
};

/// The series that the plots draw of a run: its stored columns with the penalties weighted, and
/// for each part of the model that is shown, what its layers add up to.
class RunColumns {
public:
    RunColumns() = default;
    RunColumns(const std::vector<Column>& stored, const History& history, const NodeChoice& choice);

    const std::vector<Column>& all() const { return m_columns; }
    const std::vector<PlottedNode>& nodes() const { return m_nodes; }

    /// Whether the blocks are too many for a curve each.
    bool isDeep() const { return m_deep; }

    /// Whether it has the columns that this choice needs.
    bool serves(const NodeChoice& choice) const;

    /// A column's values in `count` rows of one stretch, or only one if all are the same. They are
    /// good until the next call.
    std::span<const float> cells(std::size_t column, const MetricsBlock& block, std::size_t row,
                                 std::size_t count, const History& history);

private:
    class Builder;

    struct Layer {
        std::size_t norm = 0;                               ///< Its stored column.
        std::vector<std::pair<std::size_t, double>> shares; ///< Of a part, by variable.
    };

    struct Source {
        std::vector<std::size_t> stored; ///< The norms that it is the norm of, if more than one.
        std::vector<Layer> layers;       ///< Else it is a share of these.
        std::optional<std::size_t> frozenAround; ///< The stored share of what they lie in.
    };

    void addShares(Column::Kind kind, const Source& source, const Stretch& stretch,
                   const MetricsBlock& block, std::size_t row);

    std::vector<Column> m_columns;
    std::vector<Source> m_sources;
    std::vector<PlottedNode> m_nodes;
    NodeChoice m_choice;
    bool m_deep = false;
    std::vector<double> m_sums;
    std::vector<float> m_cells;
};

} // namespace thaw
