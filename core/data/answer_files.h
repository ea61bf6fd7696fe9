#pragma once

#include "core/data/answers.h"
#include "core/formats/image.h"

// Answers that are pictures or sounds, as files.

namespace thaw {

/// Whether the path names a folder for such files: it has no ending, or ends in a slash.
bool namesAnswerFolder(const std::filesystem::path& path);

/// One example's answer, which must be a picture or a mask. A mask has the size of the
/// example's image, and its `indices` are its classes.
Image pictureOfAnswer(const Answers& answers, Index example);

/// A PNG or WAV file for each file that was given, under its name. The folder must be missing or
/// empty.
void writeAnswerFiles(const std::filesystem::path& folder, const Answers& answers,
                      Readers readers = Readers::all);

} // namespace thaw
