#pragma once

#include "core/record/metrics_reader.h"

#include <optional>

namespace thaw {

/// Compares steps that are trained again with the rows that a run recorded for them.
class RecordedRows {
public:
    /// Rows that are missing or damaged, like a whole such file, differ from nothing.
    RecordedRows(const std::filesystem::path& file, const std::vector<Column>& columns);

    /// Takes the steps in rising order.
    void compare(std::int64_t step, std::span<const float> row);

    /// What was recorded in that column, if there is such a row. Steps rise here too.
    std::optional<float> valueAt(std::int64_t step, const Column& column);

    /// The first step that came out otherwise, if only in its last bits.
    std::optional<std::int64_t> firstDifference() const { return m_firstDifference; }

    /// Whether other rounding cannot explain it: something else trained, or a loss jumped away.
    bool steeredOtherwise() const { return m_steeredOtherwise; }

private:
    struct Pair {
        std::size_t own;
        std::size_t stored;
        bool isLoss;
    };

    /// Whether the step has a row, which is then in `m_block`.
    bool reach(std::int64_t step);

    std::optional<MetricsReader> m_reader;
    std::vector<Pair> m_pairs;
    const MetricsBlock* m_block = nullptr;
    std::optional<std::int64_t> m_firstDifference;
    double m_drift = 0; ///< The greatest relative difference of a loss so far.
    bool m_steeredOtherwise = false;
};

} // namespace thaw
