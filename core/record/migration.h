#pragma once

#include "core/data/field_info.h"
#include "core/record/journal.h"

// The one migration from earlier formats, but for what takes the engine (format_1_data.h).

namespace thaw {

/// Of the runs and checkpoints that this version writes.
constexpr std::int64_t kStoredFormat = 3;

/// Writes out the keys that keep the meaning of the experiment of a run of that `format`; doing so
/// twice changes nothing more. `steering` is its latest checkpoint's. Returns whether the run is
/// *misread*: it would still be trained on with another meaning than it had.
bool migrateExperiment(std::int64_t format, Value& document, const Value& steering,
                       const std::vector<JournalRecord>& journal);

/// Why such a run is not trained on, and how to go on from its weights.
std::string whyMisread(std::string_view run);

} // namespace thaw
