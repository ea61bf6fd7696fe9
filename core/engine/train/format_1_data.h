#pragma once

#include "core/data/data.h"

// The part of format_1.h that is about data.

namespace thaw {

/// Writes out the keys under which each field is read as it was, and adds to `misread`. It looks
/// into the tables, where they are still there.
void migrateFormat1Data(Value& document, const DataInfo& data, Names& misread);

} // namespace thaw
