#include "core/data/sampler.h"

#include "core/base/memory.h"

#include <algorithm>
#include <map>

namespace thaw {

Sampler::Sampler(const DataInfo& info, Index batchSize, bool shuffle, std::uint64_t seed)
    : m_batchSize(batchSize), m_shuffle(shuffle) {
    for (const FieldInfo& field : info) {
        m_batchSize = std::min(m_batchSize, field.trainCount);
    }
    THAW_ASSERT(m_batchSize > 0);
    std::map<std::string, std::size_t> streamOfGroup;
    for (const FieldInfo& field : info) {
        const auto [entry, isNew] = streamOfGroup.emplace(field.drawGroup(), m_streams.size());
        m_streamOfField.push_back(entry->second);
        if (isNew) {
            const Index ordered = shuffle ? field.trainCount : 0;
            requireMemory(static_cast<double>(ordered + m_batchSize) * sizeof(Index), {},
                          "the order of the examples");
            m_streams.push_back({.random = Random(seed).derive("batches").derive(entry->first),
                                 .count = field.trainCount,
                                 .batch = std::vector<Index>(static_cast<std::size_t>(m_batchSize)),
                                 .order = std::vector<Index>(static_cast<std::size_t>(ordered))});
        }
    }
}

void Sampler::draw(Stream& stream, std::int64_t stepsDone) const {
    const auto count = static_cast<std::uint64_t>(stream.count);
    const std::uint64_t drawn = static_cast<std::uint64_t>(stepsDone) * stream.batch.size();
    std::uint64_t epoch = drawn / count;
    std::uint64_t position = drawn % count;
    for (Index& row : stream.batch) {
        if (m_shuffle && stream.epoch != static_cast<std::int64_t>(epoch)) {
            fillShuffled(stream.order, stream.random.derive(epoch));
            stream.epoch = static_cast<std::int64_t>(epoch);
        }
        row = m_shuffle ? stream.order[position] : static_cast<Index>(position);
        if (++position == count) {
            position = 0;
            ++epoch;
        }
    }
    stream.step = stepsDone;
}

void fillShuffled(std::span<Index> order, const Random& random) {
    // Fisher and Yates's shuffle from the inside out. A wide product is quicker than a remainder.
    for (std::size_t i = 0; i < order.size(); ++i) {
        const auto other =
            static_cast<std::size_t>(static_cast<__uint128_t>(random.bits(i)) * (i + 1) >> 64);
        order[i] = order[other];
        order[other] = static_cast<Index>(i);
    }
}

} // namespace thaw
