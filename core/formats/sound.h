#pragma once

#include <filesystem>
#include <span>
#include <vector>

namespace thaw {

struct SoundHeader {
    int sampleRate = 0;
    double seconds = 0;
    bool chained = false; ///< Whether it is an Ogg file of several parts, which are read in turn.
};

SoundHeader readSoundHeader(const std::filesystem::path& file);

/// The mean of the channels at `sampleRate`, with full scale at 1.
std::vector<float> readSound(const std::filesystem::path& file, int sampleRate);

/// Writes 16-bit mono, atomically. Samples beyond full scale are clipped.
void writeWav(const std::filesystem::path& file, std::span<const float> samples, int sampleRate);

} // namespace thaw
