#pragma once

#include "core/data/data.h"
#include "core/data/sampler.h"
#include "core/engine/graph/plan.h"
#include "core/engine/train/prefix_cache.h"

namespace thaw {

/// Writes examples of a field, on all threads.
void gatherRows(Cpu& cpu, const Data& data, std::size_t field, Split split,
                std::span<const Index> rows, float* out);

/// Gives a plan the training batch of one step: its fields, and the values of frozen layers.
class BatchFeed final : public Feed {
public:
    BatchFeed(const Experiment& experiment, const Data& data, Cpu& cpu, PrefixCache& cache);

    /// Of all chance in the batches from here on.
    void reseed(std::uint64_t seed);

    void moveTo(std::int64_t stepsDone) { m_stepsDone = stepsDone; }

    /// Whether the cache has every example of the batch for each node that the plan loads.
    bool canFeed(const Plan& plan);

    void load(int node, float* out) override;
    void offer(int node, const float* value) override;

private:
    bool isField(int node) const { return node < m_fieldCount; }
    std::span<const Index> rowsOf(int node);

    const Data& m_data;
    Cpu& m_cpu;
    PrefixCache& m_cache;
    bool m_shuffle;
    std::uint64_t m_seed;
    Sampler m_sampler;
    int m_fieldCount;
    std::int64_t m_stepsDone = 0;
};

} // namespace thaw
