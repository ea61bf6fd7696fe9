#pragma once

#include "core/base/pages.h"
#include "core/engine/train/routing.h"

#include <span>

namespace thaw {

/// The budget of the cache unless the experiment or the settings give one.
constexpr std::int64_t kDefaultCacheBytes = std::int64_t{1} << 30;

/// Keeps, for each training example, the values at which the frozen part of a model ends. An
/// example's value does not depend on the batch that it came in, so a run has the same bits with
/// the cache and without.
class PrefixCache {
public:
    PrefixCache(const Model& model, const DataInfo& fields, Cpu& cpu, std::int64_t budget);

    /// Finds where the frozen part ends now, and drops every value that is no longer there. Call it
    /// between a change of frozen flags and the next step.
    void refresh(const Routing& routing);

    /// For when weights have been replaced.
    void clear() { m_entries.clear(); }

    /// The nodes that are worth keeping, whatever the budget; and those that are kept.
    const NodeSet& frontier() const { return m_frontier; }
    const NodeSet& kept() const { return m_kept; }

    /// A field whose rows are the examples of a node that is kept.
    std::size_t fieldOf(int node) const { return m_entries.at(node).field; }

    bool has(int node, std::span<const Index> rows) const;
    void load(int node, std::span<const Index> rows, float* out) const;
    void store(int node, std::span<const Index> rows, const float* values);

    /// Of the values that it holds.
    std::int64_t bytes() const;

private:
    struct Entry {
        std::size_t field = 0;
        Index width = 0;
        Pages values;
        /// By example, its place among the values, or -1. They lie in the order in which they came,
        /// so that memory is taken as it is needed and written in one sweep.
        std::vector<Index> places;
        Index filled = 0;
        Index mapped = 0; ///< The floats of `values` that the system has been asked for.
    };

    static constexpr int kVaries = -2;
    static constexpr int kConstant = -1;

    /// By node: the field whose example alone decides its value, or one of the two constants.
    std::vector<int> findSources(const Routing& routing) const;
    bool worthKeeping(int node) const;
    void mapPagesUpTo(Entry& entry, Index end);

    const Model& m_model;
    const DataInfo& m_fields;
    Cpu& m_cpu;
    std::int64_t m_budget;
    NodeSet m_used; ///< By some loss.
    NodeSet m_frontier;
    NodeSet m_kept;
    std::map<int, Entry> m_entries;
    std::vector<Index> m_newcomers; ///< Within one `store`: the places in the batch that are new.
};

} // namespace thaw
