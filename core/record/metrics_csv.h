#pragma once

#include "core/base/names.h"
#include "core/base/progress.h"

#include <cstdint>
#include <filesystem>
#include <optional>

namespace thaw {

/// Writes a metrics file as CSV, whole or not at all: `step` and every column, with a row for each
/// step up to `lastStep`. Returns a message for each damaged stretch, whose rows are left out.
Names exportMetricsCsv(const std::filesystem::path& metricsFile, const std::filesystem::path& to,
                       std::optional<std::int64_t> lastStep = {}, const Progress& progress = {});

} // namespace thaw
