#include "core/record/recorded_rows.h"

#include "core/base/error.h"

#include <algorithm>
#include <cmath>

namespace thaw {

RecordedRows::RecordedRows(const std::filesystem::path& file, const std::vector<Column>& columns) {
    try {
        m_block = m_reader.emplace(file).next();
    } catch (const Error&) {
        return;
    }
    const std::vector<Column>& stored = m_reader->columns();
    for (std::size_t own = 0; own < columns.size(); ++own) {
        using enum Column::Kind;
        const Column::Kind kind = columns[own].kind;
        const bool isLoss = kind == Loss || kind == Objective;
        const auto found = std::ranges::find(stored, columns[own]);
        if (found != stored.end() && (isLoss || kind == Trained || kind == Frozen)) {
            m_pairs.push_back({own, static_cast<std::size_t>(found - stored.begin()), isLoss});
        }
    }
}

bool RecordedRows::reach(std::int64_t step) {
    while (m_block != nullptr && m_block->lastStep() < step) {
        m_block = m_reader->next();
    }
    return m_block != nullptr && m_block->firstStep <= step;
}

std::optional<float> RecordedRows::valueAt(std::int64_t step, const Column& column) {
    if (!reach(step)) {
        return std::nullopt;
    }
    const std::vector<Column>& stored = m_reader->columns();
    const auto found = std::ranges::find(stored, column);
    if (found == stored.end()) {
        return std::nullopt;
    }
    return m_block->at(static_cast<std::size_t>(step - m_block->firstStep),
                       static_cast<std::size_t>(found - stored.begin()));
}

void RecordedRows::compare(std::int64_t step, std::span<const float> row) {
    // Rounding begins in the last bits, and takes many steps to grow.
    constexpr double kRounding = 1e-5;
    constexpr double kMostGrowth = 1000;
    if (!reach(step)) {
        return;
    }
    const double explained = kRounding + kMostGrowth * m_drift;
    for (const Pair& pair : m_pairs) {
        const double now = row[pair.own];
        const double then =
            m_block->at(static_cast<std::size_t>(step - m_block->firstStep), pair.stored);
        if (now == then || (std::isnan(now) && std::isnan(then))) {
            continue;
        }
        m_firstDifference = m_firstDifference.value_or(step);
        const double difference = std::abs(now - then) / std::max(std::abs(then), 0.01);
        if (pair.isLoss && difference <= explained) {
            m_drift = std::max(m_drift, difference);
        } else {
            m_steeredOtherwise = true;
        }
    }
}

} // namespace thaw
