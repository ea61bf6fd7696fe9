#pragma once

#include "core/experiment/experiment.h"

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace thaw {

/// An experiment that is built into the program.
struct Example {
    std::string id; ///< Such as "two-branches". Its file is that with ".toml".
    std::string title;
    std::string description; ///< A line on what to try.
    std::string_view text;   ///< The experiment file.
    std::string package;     ///< The Debian package that holds its data, if it needs one.
    double pace = 0;         ///< Steps a second at which it is pleasant to follow.

    /// False if it needs a package that is not installed.
    bool available() const;
};

/// In the order in which to list them. The first is the one that the window opens with.
const std::vector<Example>& examples();

/// Throws, giving the nearest, if there is none with that id.
const Example& findExample(std::string_view id);

/// Writes the example, and any file that it reads, into `folder`. Returns the experiment file.
/// Throws if a file of other contents is in the way.
std::filesystem::path writeExample(const Example& example, const std::filesystem::path& folder);

/// An example that reads a file of its own first puts that in the user's data folder, where its
/// runs find it again. The others write nothing.
Experiment loadExample(const Example& example);

} // namespace thaw
