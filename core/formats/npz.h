#pragma once

#include "core/formats/zip_archive.h"

namespace thaw {

/// The names of an archive's arrays, in its own order.
Names npzKeys(const std::filesystem::path& file);

/// One array of an archive, for `readArray` or `readArrayHeader`.
std::unique_ptr<ByteSource> openNpzArray(const std::filesystem::path& file, const std::string& key);

} // namespace thaw
