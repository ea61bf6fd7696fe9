#include "ui/panels/preview/sound_files.h"

#include "core/formats/sound.h"

#include <algorithm>
#include <cmath>

namespace thaw {

float peakOf(const SoundContents::Track& track) {
    float peak = 0;
    for (const float sample : track.samples) {
        peak = std::isfinite(sample) ? std::max(peak, std::abs(sample)) : peak;
    }
    return peak;
}

std::vector<float> withinFullScale(const SoundContents::Track& track) {
    std::vector<float> samples = track.samples;
    const float divisor = std::max(peakOf(track), 1.0F);
    for (float& sample : samples) {
        sample /= divisor;
    }
    return samples;
}

std::filesystem::path fileOfTrack(const SoundContents::Track& track,
                                  const std::filesystem::path& stem) {
    std::string name = track.name;
    std::ranges::replace(name, '/', '_');
    return stem.string() + "-" + name + ".wav";
}

std::vector<std::filesystem::path> saveTracks(const SoundContents& contents,
                                              const std::filesystem::path& stem) {
    std::vector<std::filesystem::path> files;
    for (const SoundContents::Track& track : contents.tracks) {
        if (const auto file = fileOfTrack(track, stem); std::ranges::count(files, file) == 0) {
            writeWav(file, withinFullScale(track), contents.sampleRate);
            files.push_back(file);
        }
    }
    return files;
}

} // namespace thaw
