#pragma once

#include "core/base/names.h"

#include <filesystem>

namespace thaw {

/// The runs' names, made to differ by as much of their folders as that takes.
Names distinctRunNames(Names names, const std::vector<std::filesystem::path>& folders);

} // namespace thaw
