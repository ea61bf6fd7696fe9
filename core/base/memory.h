#pragma once

#include "core/base/error.h"

#include <string_view>

namespace thaw {

/// Bytes that this process can still take: the least of what the system has free and what its
/// control group and its address-space limit leave.
double availableMemory();

/// Throws, with both sizes, unless `bytes` more would fit. Call it before allocating anything
/// whose size comes from input. `what` begins the sentence: "the model".
void requireMemory(double bytes, const Place& place, std::string_view what);

} // namespace thaw
