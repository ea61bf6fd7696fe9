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
            bucket.sum += value;
            bucket.low = std::min(bucket.low, value);
            bucket.high = std::max(bucket.high, value);
        }
        ++step;
    }
    return bucket;
}

Bucket constantBucket(float value, std::int64_t firstStep, std::int64_t count) {
    return {count, firstStep, firstStep + count - 1, static_cast<double>(count) * value,
            value, value};
}

} // namespace

void Bucket::merge(const Bucket& later) {
    if (later.count == 0) {
        return;
    }
    first = count == 0 ? later.first : first;
    last = later.last;
    count += later.count;
    sum += later.sum;
    low = std::min(low, later.low);
    high = std::max(high, later.high);
}

Buckets::Buckets(std::vector<std::size_t> columns, std::int64_t width, std::int64_t firstStep)
    : m_columns(std::move(columns)), m_width(width),
      m_origin((std::max<std::int64_t>(firstStep, 1) - 1) / width * width),
      m_series(m_columns.size()) {}

void Buckets::add(const MetricsBlock& block, std::int64_t lastStep) {
    const std::int64_t from = std::max(block.firstStep, m_origin + 1);
    const std::int64_t to = std::min(block.lastStep(), lastStep);
    if (from > to) {
        return;
    }
    const auto firstIndex = static_cast<std::size_t>((from - m_origin - 1) / m_width);
    const auto size = static_cast<std::size_t>((to - m_origin - 1) / m_width) + 1;
    for (std::size_t column = 0; column < m_columns.size(); ++column) {
        const std::span<const float> cells = block.column(m_columns[column]);
        const bool constant = cells.size() == 1;
        if (constant && !std::isfinite(cells[0])) {
            continue;
        }
        std::vector<Bucket>& series = m_series[column];
        series.resize(std::max(series.size(), size));
        std::int64_t step = from;
        for (std::size_t index = firstIndex; index < size; ++index) {
            const std::int64_t end = m_origin + static_cast<std::int64_t>(index + 1) * m_width;
            const std::int64_t count = std::min(end, to) - step + 1;
            const auto row = static_cast<std::size_t>(step - block.firstStep);
            series[index].merge(
                constant ? constantBucket(cells[0], step, count)
                         : bucketOf(cells.subspan(row, static_cast<std::size_t>(count)), step));
            step += count;
        }
    }
}

Buckets Buckets::widened(std::vector<std::size_t> columns, std::int64_t width,
                         std::int64_t firstStep, std::int64_t lastStep) const {
    Buckets wide(std::move(columns), width, firstStep);
    const auto factor = static_cast<std::size_t>(width / m_width);
    const auto begin = static_cast<std::size_t>(wide.m_origin / m_width);
    const auto limit = static_cast<std::size_t>((lastStep + width - 1) / width) * factor;
    for (std::size_t column = 0; column < wide.m_columns.size(); ++column) {
        const std::vector<Bucket>& narrow = m_series[wide.m_columns[column]];
        const std::size_t end = std::min(limit, narrow.size());
        std::vector<Bucket>& series = wide.m_series[column];
        series.reserve(end > begin ? (end - begin) / factor + 1 : 0);
        for (std::size_t at = begin; at < end; at += factor) {
            Bucket bucket = narrow[at];
            for (std::size_t part = at + 1; part < std::min(at + factor, end); ++part) {
                bucket.merge(narrow[part]);
            }
            series.push_back(bucket);
        }
    }
    return wide;
}

void Buckets::halve() {
    m_width *= 2;
    for (std::vector<Bucket>& series : m_series) {
        for (std::size_t at = 0; at < series.size(); at += 2) {
            series[at / 2] = series[at];
            if (at + 1 < series.size()) {
                series[at / 2].merge(series[at + 1]);
            }
        }
        series.resize((series.size() + 1) / 2);
    }
}

} // namespace thaw
