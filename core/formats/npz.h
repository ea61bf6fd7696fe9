#pragma once

#include "core/base/names.h"
#include "core/formats/byte_source.h"

namespace thaw {

/// Whether a file begins as a ZIP archive does. Throws if it cannot be read.
bool isNpz(const std::filesystem::path& file);

/// The names of an archive's arrays, in its own order.
Names npzKeys(const std::filesystem::path& file);

/// One array of an archive, for `readArray` or `readArrayHeader`.
std::unique_ptr<ByteSource> openNpzArray(const std::filesystem::path& file, const std::string& key);

} // namespace thaw
