#include "core/record/metrics_csv.h"

#include "core/base/files.h"
#include "core/formats/cell_text.h"
#include "core/record/metrics_reader.h"

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

namespace thaw {

namespace {

constexpr std::size_t kCsvChunkBytes = std::size_t{1} << 20;

/// With the fewest digits that read back as the same number.
template <typename Number>
void appendCsvNumber(std::string& text, Number number) {
    std::array<char, 32> digits{};
    text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

} // namespace

Names exportMetricsCsv(const std::filesystem::path& metricsFile, const std::filesystem::path& to,
                       std::optional<std::int64_t> lastStep, const Progress& progress) {
    MetricsReader reader(metricsFile);
    AtomicFile target(to);
    std::string text = "step";
    for (const Column& column : reader.columns()) {
        text += ',' + csvCell(column.heading());
    }
    text += '\n';
    const std::size_t columns = reader.columns().size();
    const std::int64_t last = lastStep.value_or(std::numeric_limits<std::int64_t>::max());
    for (std::int64_t reached = 0; reached < last;) {
        const MetricsBlock* block = reader.next();
        if (block == nullptr) {
            break;
        }
        reached = block->lastStep();
        for (std::int64_t step = block->firstStep; step <= std::min(reached, last); ++step) {
            appendCsvNumber(text, step);
            for (std::size_t index = 0; index < columns; ++index) {
                text += ',';
                const float value =
                    block->at(static_cast<std::size_t>(step - block->firstStep), index);
                if (!std::isnan(value)) {
                    appendCsvNumber(text, value);
                }
            }
            text += '\n';
        }
        if (text.size() >= kCsvChunkBytes) {
            target.write(text);
            text.clear();
            progress.report("Writing the metrics", reader.share());
        }
    }
    target.write(text);
    target.commit();
    return reader.damage();
}

} // namespace thaw
