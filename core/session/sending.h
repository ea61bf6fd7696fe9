#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace thaw {

/// Has the process that trains a run obey what a user has typed: a command, "pause", "continue" or
/// "save". Returns a line that says what was done, or throws. Once `stopAsked`, it withdraws the
/// request if it still can.
std::string sendTyped(const std::filesystem::path& run, const std::string& text,
                      const std::function<bool()>& stopAsked);

} // namespace thaw
