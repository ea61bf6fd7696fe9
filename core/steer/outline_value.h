#pragma once

#include "core/base/value.h"
#include "core/steer/outline.h"

namespace thaw {

/// For a run's folder. Reading throws unless the value is an outline's.
Value toValue(const Outline& outline);
Outline outlineFrom(const Value& stored);

} // namespace thaw
