#pragma once

#include "core/base/value.h"

namespace thaw {

/// Writes into the experiment of a run of format 1 or 2 the keys under which its masks, sounds and
/// folders are read as they were then. Doing so twice changes nothing more.
void keepEarlierReadings(Value& document);

} // namespace thaw
