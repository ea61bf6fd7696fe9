#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace thaw {

/// The rows of consecutive steps, column by column. Not-a-number means no value.
struct MetricsBlock {
    std::int64_t firstStep = 1;
    std::size_t rows = 0;
    std::vector<float> values;
    std::vector<std::size_t> starts; ///< Of each column in `values`, and then the end.

    std::int64_t lastStep() const { return firstStep + static_cast<std::int64_t>(rows) - 1; }

    /// A value for each row, or only one if all rows have the same.
    std::span<const float> column(std::size_t index) const {
        return {values.data() + starts[index], starts[index + 1] - starts[index]};
    }

    float at(std::size_t row, std::size_t index) const {
        const auto cells = column(index);
        return cells[cells.size() == 1 ? 0 : row];
    }
};

} // namespace thaw
