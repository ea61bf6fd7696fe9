#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <vector>

namespace thaw {

/// The finite values that one series has in some steps.
struct Bucket {
    std::int64_t count = 0;
    std::int64_t first = 0; ///< The step of the first value.
    std::int64_t last = 0;
    double sum = 0;
    float low = std::numeric_limits<float>::infinity();
    float high = -std::numeric_limits<float>::infinity();
    float latest = 0; ///< The value at `last`.

    double mean() const { return sum / static_cast<double>(count); }

    /// Takes in values of later steps.
    void merge(const Bucket& later);
};

/// Steps with no command between them.
struct Slot {
    std::int64_t first = 0;
    std::int64_t last = 0;
    std::size_t stretch = 0;
};

/// Some columns of a run's metrics at one resolution. Widths are powers of two and buckets begin
/// at multiples of them, so a picture holds still while the run grows or the view is panned.
/// Buckets also end at every command, so that none mixes values from before and after it.
class Buckets {
public:
    /// The values of a column in the steps that are being added, or one for all of them.
    using Cells = std::function<std::span<const float>(std::size_t column)>;

    /// The columns are in order. The first bucket is the one that holds `firstStep`.
    Buckets(std::vector<std::size_t> columns, std::int64_t width, std::int64_t firstStep);

    std::int64_t width() const { return m_width; }
    const std::vector<std::size_t>& columns() const { return m_columns; }
    const std::vector<Slot>& steps() const { return m_slots; }

    std::int64_t origin() const { return m_origin; }

    /// The step after which it goes on.
    std::int64_t reached() const { return m_slots.empty() ? m_origin : m_slots.back().last; }

    /// Of the `index`th column asked for: a bucket for each of `steps`, and all of them in one.
    std::span<const Bucket> series(std::size_t index) const { return m_series[index]; }
    const Bucket& whole(std::size_t index) const { return m_whole[index]; }

    /// Takes in rows that come after `reached`.
    void add(const Slot& rows, const Cells& cellsOf);

    /// Forgets every bucket that has a later step.
    void dropAfter(std::int64_t step);

    /// The same values of some of its columns, in buckets that are at least as wide.
    Buckets widened(std::vector<std::size_t> columns, std::int64_t width, std::int64_t firstStep,
                    std::int64_t lastStep) const;

private:
    /// Returns the index of the slot that they became a part of.
    std::size_t extend(const Slot& rows);

    std::vector<std::size_t> m_columns;
    std::int64_t m_width;
    std::int64_t m_origin; ///< The steps before the first bucket.
    std::vector<Slot> m_slots;
    std::vector<std::vector<Bucket>> m_series;
    std::vector<Bucket> m_whole;
};

} // namespace thaw
