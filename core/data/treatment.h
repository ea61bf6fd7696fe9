#pragma once

#include "core/data/selection.h"

namespace thaw {

/// Describes a field by its training source and its keys `shape`, `scale`, `mean` and `std`.
/// Counts, measured statistics and the hash are left for later.
FieldInfo describeField(const std::string& name, const Value& keys, const Source& source);

/// Whether the keys say `standardize = true`.
bool wantsMeasuring(const Value& keys);

/// Whether the keys take a mean off in double precision, which brings out digits that float32
/// lacks.
bool wantsExactNumbers(const Value& keys);

/// Sets the mean and the deviation from the training examples.
void measureStatistics(FieldInfo& info, const Selection& train, const Progress& progress);

/// Sets `least` and `most`, once the statistics are known.
void measureRange(FieldInfo& info, const Selection& train);

/// Throws if scaling and standardising would take a number of `source` past the range of floats.
void requireFiniteResults(const FieldInfo& info, const Source& source, const Place& place);

} // namespace thaw
