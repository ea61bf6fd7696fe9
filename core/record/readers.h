#pragma once

#include "core/base/files.h"

#include <vector>

// What is made from data is no more readable than the data: a checkpoint holds a table's text
// values, and weights can give its examples away.

namespace thaw {

/// Files, folders and patterns.
using Paths = std::vector<std::filesystem::path>;

/// The path itself, or else what it matches as a pattern.
Paths matchesOf(const std::filesystem::path& pattern);

/// The most permissions for a file or a folder at `place` that is made from all that is `read`: its
/// group and others get none unless they can read all of that. What is missing does not count.
Readers readersAllowed(const Paths& read, const std::filesystem::path& place);

/// Takes any other permissions from a run's folder and from Thaw's files in it, as far as it can.
void limitReadersOfRun(const std::filesystem::path& run, Readers readers);

} // namespace thaw
