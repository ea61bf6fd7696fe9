#pragma once

#include "core/session/metrics_block.h"

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace thaw {

/// The finite values that one series has in a stretch of steps.
struct Bucket {
    std::int64_t count = 0;
    std::int64_t first = 0; ///< The step of the first value.
    std::int64_t last = 0;
    double sum = 0;
    float low = std::numeric_limits<float>::infinity();
    float high = -std::numeric_limits<float>::infinity();

    double mean() const { return sum / static_cast<double>(count); }

    /// Takes in values of later steps.
    void merge(const Bucket& later);
};

/// Some columns of a run's metrics at one resolution. Widths are powers of two and buckets begin
/// at multiples of them, so a picture holds still while the run grows or the view is panned.
class Buckets {
public:
    /// The first bucket is the one that holds `firstStep`.
    Buckets(std::vector<std::size_t> columns, std::int64_t width, std::int64_t firstStep);

    std::int64_t width() const { return m_width; }

    /// The buckets of the `index`th column asked for. Empty ones may be missing at the end.
    std::span<const Bucket> series(std::size_t index) const { return m_series[index]; }

    /// Takes in the rows up to `lastStep`. Blocks must come in the order of their steps.
    void add(const MetricsBlock& block, std::int64_t lastStep);

    /// The same values in wider buckets. Only for buckets of every column from step 1.
    Buckets widened(std::vector<std::size_t> columns, std::int64_t width, std::int64_t firstStep,
                    std::int64_t lastStep) const;

    /// Doubles the width. Only for buckets from step 1.
    void halve();

private:
    std::vector<std::size_t> m_columns;
    std::int64_t m_width;
    std::int64_t m_origin; ///< The steps before the first bucket.
    std::vector<std::vector<Bucket>> m_series;
};

} // namespace thaw
