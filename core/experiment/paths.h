#pragma once

#include "core/base/value.h"

#include <filesystem>

namespace thaw {

/// The entry of a field's table that names its file or folder, or null.
const Value* pathOfField(const Value& source);
Value* pathOfField(Value& source);

/// Brings a document to the form that a run stores: each field is one table under its whole dotted
/// name, and each path is absolute, by way of `folder`.
void resolvePaths(Value& document, const std::filesystem::path& folder);

/// Points fields of such a document at other paths. Each of `moves` is "FIELD=PATH", where FIELD
/// may begin with "train." or "validation.". Fields that read the same file move together.
void moveData(Value& document, const Names& moves);

} // namespace thaw
