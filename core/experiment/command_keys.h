#pragma once

#include "core/base/names.h"

namespace thaw {

/// Every key that a `[[schedule]]` entry may have: `at`, and each command with its options.
const Names& commandKeys();

} // namespace thaw
