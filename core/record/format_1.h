#pragma once

#include "core/data/field_info.h"
#include "core/record/journal.h"

// All that Thaw knows of format 1, but for what takes the readers of data (format_1_data.h). It
// works on what a run has stored, and builds no model.

namespace thaw {

/// Of the runs and checkpoints that this version writes.
constexpr std::int64_t kStoredFormat = 3;

/// Writes out the keys that keep the meaning of a format-1 run's experiment; doing so twice changes
/// nothing more. `data` and `steering` are its latest checkpoint's. Returns a clause for each thing
/// that the run misread, and because of which it cannot be trained on as it was.
Names migrateFormat1(Value& document, const DataInfo& data, const Value& steering,
                     const std::vector<JournalRecord>& journal);

/// The cause of an error that names what `run` misread, and says how to go on.
std::string whyMisreadCannotGoOn(const Names& misread, std::string_view run);

} // namespace thaw
