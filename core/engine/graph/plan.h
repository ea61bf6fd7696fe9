#pragma once

#include "core/engine/graph/gradient_paths.h"

#include <optional>
#include <span>

namespace thaw {

/// What one pass over the model is to do.
struct PlanRequest {
    std::vector<int> results; ///< Nodes whose values are wanted at the end.
    std::vector<int> also;    ///< Nodes that must run for what they do to their statistics.
    std::vector<int> losses;  ///< The results, all losses, whose weighted sum is differentiated.
    VariableSet wanted;       ///< Each is reached by one of those losses. Empty: no backward pass.
    std::vector<Statistics> statistics; ///< By node. Empty: all stored.
    NodeSet given;                      ///< The feed has their values. May be empty.
    NodeSet offered;                    ///< The feed is shown their values. May be empty.
};

/// Where a pass gets what it does not compute.
class Feed {
public:
    virtual ~Feed() = default;

    /// Writes the value of a field, or of a node that is given.
    virtual void load(int node, float* out) = 0;

    /// Shows the value of a node that is offered.
    virtual void offer(int /*node*/, const float* /*value*/) {}
};

/// The first place at which a pass was not finite.
struct NonFinite {
    int node = 0;
    bool backward = false;
};

/// A flat list of calls on buffers within one block of memory, with the backward pass pruned to
/// the gradients wanted. It is cheap to make, and running it allocates nothing.
class Plan {
public:
    Plan(const Graph& graph, const GradientPaths& paths, const PlanRequest& request);
    Plan(Plan&&) = default;
    Plan& operator=(Plan&&) = default;

    /// The floats of memory that it runs in.
    Index size() const { return m_size; }
    double cost() const { return m_cost; }
    /// The nodes that it takes from the feed.
    const std::vector<int>& loaded() const { return m_loaded; }

    struct Run {
        float* memory = nullptr;
        Feed* feed = nullptr;
        PassSettings settings;
        std::span<const double> lossWeights; ///< By loss.
    };

    void run(const Run& run);

    /// Also adds the seconds that each node took to its entry.
    void runTimed(const Run& run, std::span<double> seconds);

    /// Stops at the first number that is not finite, among the nodes that `suspects` holds.
    std::optional<NonFinite> runChecked(const Run& run, const NodeSet& suspects);

    /// After a run, until the memory is used again.
    const float* result(int node) const { return m_memory + m_resultOffsets[node]; }
    const float* gradient(int variable) const { return m_memory + m_gradientOffsets[variable]; }

private:
    friend class Planner;

    struct Operation {
        enum class Kind {
            Load,
            Offer,
            Forward,
            Joined, ///< A forward pass that the last plain one does, unless all is checked.
            Seed,
            Backward,
            Add, ///< Its second buffer, to its first.
        };

        Kind kind = Kind::Load;
        int node = 0;
        int firstSlot = 0;
        int joined = 0;    ///< How many of those follow.
        Index numbers = 0; ///< To add.
        Layer* layer = nullptr;
        Pass pass;
    };

    void bind(const Run& run);
    void perform(Operation& operation, const Run& run, bool joins = true);
    bool wroteFinite(const Operation& operation, Cpu& cpu) const;

    const Graph* m_graph;
    std::vector<Operation> m_operations;
    std::vector<Index> m_slotOffsets; ///< -1 for a buffer that is absent.
    std::vector<float*> m_slots;
    std::vector<Index> m_resultOffsets;
    std::vector<Index> m_gradientOffsets;
    std::vector<int> m_loaded;
    float* m_memory = nullptr;
    Index m_size = 0;
    double m_cost = 0;
};

} // namespace thaw
