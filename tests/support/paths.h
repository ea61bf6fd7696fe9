#pragma once

#include <filesystem>

namespace thaw::test {

/// The top of the source tree.
std::filesystem::path sourceFolder();

/// The top of the build tree, which holds the thaw program.
std::filesystem::path buildFolder();

} // namespace thaw::test
