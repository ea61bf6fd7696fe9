#pragma once

#include "core/data/field_info.h"

// The part of migration.h that takes the readers of data, or the model.

namespace thaw {

/// For format 1, writes out the keys under which each field is read as it was. It looks into the
/// tables that are at hand, and passes over those that are not. Returns whether a loss is misread.
bool migrateFormat1Data(std::int64_t format, Value& document, const DataInfo& data);

} // namespace thaw
