#pragma once

#include "core/data/selection.h"

namespace thaw {

/// Sets the median of each column of numbers or dates, from the training examples.
void measureMedians(FieldInfo& info, const Selection& train, const Progress& progress);

/// Puts those medians in the place of a table's gaps.
void fillGaps(Source& source, const FieldInfo& info);

} // namespace thaw
