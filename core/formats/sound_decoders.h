#pragma once

#include "core/base/error.h"

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

namespace thaw {

/// An open sound file. A frame is one sample of each channel.
class SoundDecoder {
public:
    struct Layout {
        int sampleRate = 0;
        int channels = 0;
        std::int64_t frames = 0; ///< 0 if the file does not say.
    };

    virtual ~SoundDecoder() = default;

    virtual Layout layout() const = 0;

    /// Writes the next frames, with full scale at 1, and returns how many. 0 at the end.
    virtual std::size_t read(std::span<float> out) = 0;
};

/// Null for MPEG audio, of which libsndfile reads only as much as it guesses that there is. It
/// reads `bytes` in place of the file, if there are any.
std::unique_ptr<SoundDecoder> openWithSndfile(const Place& place, std::string bytes);

std::unique_ptr<SoundDecoder> openMp3(const std::filesystem::path& file);

[[noreturn]] inline void failAsCutOffSound(const Place& place) {
    fail(place, "is cut off: it holds less sound than it should");
}

} // namespace thaw
