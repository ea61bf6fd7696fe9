#pragma once

#include <filesystem>

namespace thaw {

/// "$XDG_DATA_HOME/thaw", by default under "~/.local/share". It may not exist yet.
std::filesystem::path userDataFolder();

} // namespace thaw
