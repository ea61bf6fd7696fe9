#include "core/engine/train/batch_feed.h"

#include <algorithm>

namespace thaw {

void gatherRows(Cpu& cpu, const Data& data, std::size_t field, Split split,
                std::span<const Index> rows, float* out) {
    if (rows.size() == 1) {
        data.gather(field, split, rows, out);
        return;
    }
    const Index width = elementCount(data.info()[field].shape);
    cpu.split(std::ssize(rows), 2 * kTouchCost * width, [&](Part part) {
        data.gather(field, split, rows.subspan(part.begin, part.size()), out + part.begin * width);
    });
}

BatchFeed::BatchFeed(const Experiment& experiment, const Data& data, Cpu& cpu, PrefixCache& cache)
    : m_data(data), m_cpu(cpu), m_cache(cache), m_shuffle(experiment.training.shuffle),
      m_seed(experiment.seed), m_sampler(data.info(), experiment.training.batchSize,
                                         experiment.training.shuffle, experiment.seed),
      m_fieldCount(static_cast<int>(data.info().size())) {}

void BatchFeed::reseed(std::uint64_t seed) {
    if (std::exchange(m_seed, seed) != seed) {
        m_sampler = Sampler(m_data.info(), m_sampler.batchSize(), m_shuffle, seed);
    }
}

std::span<const Index> BatchFeed::rowsOf(int node) {
    return m_sampler.rows(isField(node) ? node : m_cache.fieldOf(node), m_stepsDone);
}

bool BatchFeed::canFeed(const Plan& plan) {
    return std::ranges::all_of(
        plan.loaded(), [&](int node) { return isField(node) || m_cache.has(node, rowsOf(node)); });
}

void BatchFeed::load(int node, float* out) {
    if (isField(node) && m_data.info()[node].augmented) {
        const std::span<const Index> rows = rowsOf(node);
        const Random random = Random(m_seed).derive("augment").derive(m_stepsDone);
        const Index width = elementCount(m_data.info()[node].shape);
        m_cpu.split(std::ssize(rows), 16 * kTouchCost * width, [&](Part part) {
            m_data.gatherAugmented(node, rows.subspan(part.begin, part.size()), random, part.begin,
                                   out + part.begin * width);
        });
    } else if (isField(node)) {
        gatherRows(m_cpu, m_data, node, Split::Train, rowsOf(node), out);
    } else {
        m_cache.load(node, rowsOf(node), out);
    }
}

void BatchFeed::offer(int node, const float* value) {
    m_cache.store(node, rowsOf(node), value);
}

} // namespace thaw
