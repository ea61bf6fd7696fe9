#pragma once

#include "ui/panels/preview/preview_contents.h"

#include <filesystem>

namespace thaw {

/// The greatest finite magnitude among a track's samples.
float peakOf(const SoundContents::Track& track);

/// A scale-invariant loss lets an output grow past full scale, where it would be clipped.
std::vector<float> withinFullScale(const SoundContents::Track& track);

/// `stem`-TRACK.wav.
std::filesystem::path fileOfTrack(const SoundContents::Track& track,
                                  const std::filesystem::path& stem);

/// Writes each track to its file, and returns the files.
std::vector<std::filesystem::path> saveTracks(const SoundContents& contents,
                                              const std::filesystem::path& stem);

} // namespace thaw
