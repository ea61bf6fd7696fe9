#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <vector>

namespace thaw {

struct SoundHeader {
    int sampleRate = 0;
    double seconds = 0;
};

SoundHeader readSoundHeader(const std::filesystem::path& file);

/// The second takes ten times as long. Runs of formats 1 and 2 were made with it.
enum class Resampler { Soxr, Libsamplerate };

/// The mean of the channels at `sampleRate`, with full scale at 1.
/// `asRecorded` is shown each part of it before it is resampled.
std::vector<float> readSound(const std::filesystem::path& file, int sampleRate,
                             Resampler resampler = Resampler::Soxr,
                             const std::function<void(std::span<const float>)>& asRecorded = {});

/// Writes 16-bit mono, atomically. Samples beyond full scale are clipped.
void writeWav(const std::filesystem::path& file, std::span<const float> samples, int sampleRate);

} // namespace thaw
