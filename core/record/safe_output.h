#pragma once

#include "core/experiment/experiment.h"
#include "core/record/readers.h"

#include <filesystem>
#include <vector>

// The one guard between a file that is written for the user and the files that are read.

namespace thaw {

/// Its own file, its data, and the weights or checkpoint that it starts from.
Paths pathsReadBy(const Experiment& experiment);

/// The same for a run or a lone checkpoint, with its own files and, if the data has moved, the
/// paths in `dataPaths` ("FIELD=PATH"). Never throws for a damaged run.
Paths pathsReadByRun(const std::filesystem::path& run, const Names& dataPaths = {});

/// Throws if writing `file` would replace one of `read` or a file in one of its folders, by any
/// name or link; would add an example to such a folder; or would touch a part of any run.
void requireSafeOutput(const std::filesystem::path& file, const Paths& read);

/// The same for a model's answers, which with `folder` are images or sounds in and below `path`.
void requireSafeAnswers(const std::filesystem::path& path, const Paths& read, bool folder);

/// Throws unless the name has the `ending` of the format that it is to hold, such as ".csv".
void requireEnding(const std::filesystem::path& file, std::string_view ending);

/// For a file that the user did not name: `stem` and `ending`, numbered if that is taken.
std::filesystem::path unusedPath(const std::filesystem::path& stem, std::string_view ending);

} // namespace thaw
