#pragma once

#include "core/record/metrics_reader.h"
#include "ui/plots/history.h"

namespace thaw {

/// Which parts of the model the user wants to see, beyond its submodels.
struct NodeChoice {
    Names opened; ///< Their children get lanes and norms.
    Names added;  ///< They get a norm.

    bool operator==(const NodeChoice&) const = default;
};

/// A submodel, or a part of one, that the plots show.
struct PlottedNode {
    std::string name;
    std::string label;     ///< Without the wrapper that the whole model lies in.
    std::string laneLabel; ///< Without the lane above it. Empty: it has no lane.
    int depth = 0;
    bool branches = false;
    bool open = false; ///< Its children have norms in its place.
};

/// The series that the plots draw of a run: its stored columns with the penalties weighted, and
/// in place of the layers' norms, a norm and a lane for each part of a submodel that is shown.
class RunColumns {
public:
    RunColumns() = default;
    RunColumns(const std::vector<Column>& stored, const NodeChoice& choice);

    const std::vector<Column>& all() const { return m_columns; }
    const std::vector<PlottedNode>& nodes() const { return m_nodes; }
    Names subjectsOf(Column::Kind kind) const;
    Names layers() const;

    /// The layers that the first row shows frozen, if no command has frozen any by then.
    Names frozenAtStart(const MetricsBlock& first, const History& history) const;

    /// A column's values in `count` rows of one stretch, or only one if all are the same. They are
    /// good until the next call.
    std::span<const float> cells(std::size_t column, const MetricsBlock& block, std::size_t row,
                                 std::size_t count, const History& history);

private:
    struct Layer {
        std::string name;
        std::size_t norm = 0;              ///< Its stored column.
        std::optional<std::size_t> frozen; ///< That of its submodel.
    };

    struct Source {
        std::size_t stored = 0;
        std::vector<std::size_t> layers; ///< If there are any, it is made from these.
    };

    Names childrenOf(const std::string& node) const;
    void addNodes(const Names& names, std::size_t above, int depth, const Names& opened);
    void derive(const std::string& node);
    void addLayer(Column::Kind kind, std::size_t index, const Stretch& stretch,
                  const MetricsBlock& block, std::size_t row);

    std::vector<Column> m_columns;
    std::vector<Source> m_sources;
    std::vector<Layer> m_layers;
    std::vector<PlottedNode> m_nodes;
    std::string m_wrapper; ///< With its dot.
    std::vector<double> m_sums;
    std::vector<float> m_cells;
};

} // namespace thaw
