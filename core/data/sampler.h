#pragma once

#include "core/base/random.h"
#include "core/data/field_info.h"

#include <span>

namespace thaw {

/// Says which training examples make each step's batch. The answer depends only on the seed, the
/// step and the field, so there is no position to save. Batches are always full, and run on
/// across the end of an epoch.
class Sampler {
public:
    Sampler(const DataInfo& info, Index batchSize, bool shuffle, std::uint64_t seed);

    /// Lowered to the shortest field's length.
    Index batchSize() const { return m_batchSize; }

    /// Valid until another step is asked for. Allocates nothing, and is cheapest in step order.
    std::span<const Index> rows(std::size_t field, std::int64_t stepsDone) {
        Stream& stream = m_streams[m_streamOfField[field]];
        if (stream.step != stepsDone && stream.count > 1) {
            draw(stream, stepsDone);
        }
        return stream.batch;
    }

private:
    /// The rows of fields that are drawn together.
    struct Stream {
        Random random;
        Index count = 0;
        std::int64_t step = -1; ///< That `batch` belongs to.
        std::vector<Index> batch;
        std::int64_t epoch = -1; ///< That `order` belongs to.
        std::vector<Index> order;
    };

    void draw(Stream& stream, std::int64_t stepsDone) const;

    Index m_batchSize;
    bool m_shuffle;
    std::vector<Stream> m_streams;
    std::vector<std::size_t> m_streamOfField;
};

/// Fills `order` with the numbers from 0, in an order that depends on `random` alone.
void fillShuffled(std::span<Index> order, const Random& random);

} // namespace thaw
