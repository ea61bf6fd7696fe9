#pragma once

#include <filesystem>
#include <string>

namespace thaw {

/// The Debian package that installs this data file or folder. Empty if none is known.
std::string packageOf(const std::filesystem::path& path);

} // namespace thaw
