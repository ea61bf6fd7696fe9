#include "ui/plots/buckets.h"

#include <algorithm>
#include <cmath>

namespace thaw {

namespace {

/// `cells` are the values of the steps from `firstStep` on.
Bucket bucketOf(std::span<const float> cells, std::int64_t firstStep) {
    Bucket bucket;
    std::int64_t step = firstStep;
    for (const float value : cells) {
        if (std::isfinite(value)) {
            bucket.first = bucket.count++ == 0 ? step : bucket.first;
            bucket.last = step;
            bucket.latest = value;
            bucket.sum += value;
            bucket.low = std::min(bucket.low, value);
            bucket.high = std::max(bucket.high, value);
        }
        ++step;
    }
    return bucket;
}

Bucket constantBucket(float value, std::int64_t firstStep, std::int64_t count) {
    const double sum = static_cast<double>(count) * value;
    return std::isfinite(value)
               ? Bucket{count, firstStep, firstStep + count - 1, sum, value, value, value}
               : Bucket();
}

} // namespace

void Bucket::merge(const Bucket& later) {
    if (later.count == 0) {
        return;
    }
    first = count == 0 ? later.first : first;
    last = later.last;
    latest = later.latest;
    count += later.count;
    sum += later.sum;
    low = std::min(low, later.low);
    high = std::max(high, later.high);
}

Buckets::Buckets(std::vector<std::size_t> columns, std::int64_t width, std::int64_t firstStep)
    : m_columns(std::move(columns)), m_width(width),
      m_origin((std::max<std::int64_t>(firstStep, 1) - 1) / width * width),
      m_series(m_columns.size()), m_whole(m_columns.size()) {}

std::size_t Buckets::extend(const Slot& rows) {
    if (!m_slots.empty() && m_slots.back().stretch == rows.stretch &&
        (m_slots.back().first - 1) / m_width == (rows.first - 1) / m_width) {
        m_slots.back().last = rows.last;
    } else {
        m_slots.push_back(rows);
    }
    return m_slots.size() - 1;
}

void Buckets::add(const Slot& rows, const Cells& cellsOf) {
    std::size_t begin = std::numeric_limits<std::size_t>::max();
    for (std::int64_t step = rows.first; step <= rows.last; step = reached() + 1) {
        const std::int64_t last = std::min((step + m_width - 1) / m_width * m_width, rows.last);
        begin = std::min(begin, extend({step, last, rows.stretch}));
    }
    for (std::size_t column = 0; column < m_columns.size(); ++column) {
        const std::span<const float> cells = cellsOf(m_columns[column]);
        m_series[column].resize(m_slots.size());
        for (std::size_t index = begin; index < m_slots.size(); ++index) {
            const std::int64_t step = std::max(m_slots[index].first, rows.first);
            const std::int64_t count = m_slots[index].last - step + 1;
            const Bucket bucket =
                cells.size() == 1
                    ? constantBucket(cells[0], step, count)
                    : bucketOf(cells.subspan(static_cast<std::size_t>(step - rows.first),
                                             static_cast<std::size_t>(count)),
                               step);
            m_series[column][index].merge(bucket);
            m_whole[column].merge(bucket);
        }
    }
}

void Buckets::dropAfter(std::int64_t step) {
    std::erase_if(m_slots, [step](const Slot& slot) { return slot.last > step; });
    *this = widened(m_columns, m_width, 1, step);
}

Buckets Buckets::widened(std::vector<std::size_t> columns, std::int64_t width,
                         std::int64_t firstStep, std::int64_t lastStep) const {
    Buckets wide(std::move(columns), width, firstStep);
    const auto begin = std::ranges::upper_bound(m_slots, wide.m_origin, {}, &Slot::first);
    const auto end =
        std::ranges::upper_bound(m_slots, (lastStep + width - 1) / width * width, {}, &Slot::first);
    std::vector<std::size_t> targets;
    for (auto slot = begin; slot < end; ++slot) {
        targets.push_back(wide.extend(*slot));
    }
    for (std::size_t column = 0; column < wide.m_columns.size(); ++column) {
        std::vector<Bucket>& series = wide.m_series[column];
        series.resize(wide.m_slots.size());
        const auto own = std::ranges::lower_bound(m_columns, wide.m_columns[column]);
        auto narrow = m_series.begin()[own - m_columns.begin()].begin() + (begin - m_slots.begin());
        for (const std::size_t target : targets) {
            series[target].merge(*narrow++);
        }
        for (const Bucket& bucket : series) {
            wide.m_whole[column].merge(bucket);
        }
    }
    return wide;
}

} // namespace thaw
