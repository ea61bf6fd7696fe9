#pragma once

#include "core/base/names.h"
#include "core/formats/byte_source.h"

namespace thaw {

/// Whether a file begins as a ZIP archive does. Throws if it cannot be read.
bool isZip(const std::filesystem::path& file);

/// The paths within an archive, in its own order.
Names zipMembers(const std::filesystem::path& file);

/// Null if the archive has no such member. Errors name it as `within`.
std::unique_ptr<ByteSource> openZipMember(const std::filesystem::path& file,
                                          const std::string& member, const std::string& within);

} // namespace thaw
