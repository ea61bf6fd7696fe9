#pragma once

#include "core/base/names.h"

namespace thaw {

/// The most names that one name's braces may stand for.
constexpr std::size_t kMostExpansions = 100'000;

/// As a shell does: "a.{0..2}" and "a.{0,1,2}" are three names. Braces with neither a comma nor a
/// range stand for themselves. Throws past `kMostExpansions`.
Names expandBraces(std::string_view name);
Names expandBraces(const Names& names);

/// Fewer names that expand to these, in their order as far as can be: "layers.{0..11}". Names that
/// differ only in words, and pairs, read better as they are.
Names compactNames(const Names& names);

} // namespace thaw
