#include "core/formats/sound.h"

#include "core/base/files.h"
#include "core/base/memory.h"
#include "core/formats/byte_source.h"
#include "core/formats/file_names.h"
#include "core/formats/sound_decoders.h"

#include <samplerate.h>
#include <sndfile.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace thaw {

namespace {

std::unique_ptr<SoundDecoder> openSound(const std::filesystem::path& file) {
    // Files often have another format's ending, so their first bytes count for more.
    const std::string start(openBytes(file)->peek(4));
    const bool other = start == "RIFF" || start == "fLaC" || start == "OggS" || start == "FORM";
    auto decoder = endingOf(file) == ".mp3" && !other ? nullptr : openWithSndfile(file);
    return decoder ? std::move(decoder) : openMp3(file);
}

std::vector<float> readMono(SoundDecoder& decoder, const Place& place) {
    const SoundDecoder::Layout layout = decoder.layout();
    requireMemory(static_cast<double>(layout.frames) * sizeof(float), place, "reading it");
    std::vector<float> mono;
    mono.reserve(static_cast<std::size_t>(layout.frames));
    constexpr std::size_t kFramesAtOnce = 4096;
    const auto channels = static_cast<std::size_t>(layout.channels);
    std::vector<float> frames(kFramesAtOnce * channels);
    while (const std::size_t got = decoder.read(frames)) {
        for (const float* at = frames.data(); at < frames.data() + got * channels; at += channels) {
            mono.push_back(std::accumulate(at, at + channels, 0.0F) / static_cast<float>(channels));
            if (!std::isfinite(mono.back())) {
                fail(place, "sample {} is not a finite number", mono.size() - 1);
            }
        }
    }
    if (std::ssize(mono) < layout.frames) {
        fail(place, "is cut off or damaged: expected {} samples, found {}", layout.frames,
             mono.size());
    }
    return mono;
}

std::vector<float> resampled(const std::vector<float>& samples, int from, int to,
                             const Place& place) {
    const double ratio = static_cast<double>(to) / from;
    if (src_is_valid_ratio(ratio) == 0) {
        fail(place, "its rate of {} Hz is too far from {} Hz to be resampled", from, to);
    }
    const std::int64_t count = std::ssize(samples) * to / from;
    requireMemory(static_cast<double>(count) * sizeof(float), place, "resampling it");
    std::vector<float> result(static_cast<std::size_t>(count));
    SRC_DATA job{.data_in = samples.data(),
                 .data_out = result.data(),
                 .input_frames = std::ssize(samples),
                 .output_frames = count,
                 .src_ratio = ratio};
    if (const int problem = count > 0 ? src_simple(&job, SRC_SINC_MEDIUM_QUALITY, 1) : 0) {
        fail(place, "cannot be resampled: {}", src_strerror(problem));
    }
    return result;
}

} // namespace

SoundHeader readSoundHeader(const std::filesystem::path& file) {
    const SoundDecoder::Layout layout = openSound(file)->layout();
    return {layout.sampleRate, static_cast<double>(layout.frames) / layout.sampleRate};
}

std::vector<float> readSound(const std::filesystem::path& file, int sampleRate) {
    const Place place{file.string()};
    const std::unique_ptr<SoundDecoder> decoder = openSound(file);
    const int ownRate = decoder->layout().sampleRate;
    std::vector<float> mono = readMono(*decoder, place);
    return ownRate == sampleRate ? std::move(mono) : resampled(mono, ownRate, sampleRate, place);
}

void writeWav(const std::filesystem::path& file, std::span<const float> samples, int sampleRate) {
    std::vector<float> levels(samples.size());
    std::ranges::replace_copy_if(samples, levels.begin(), [](float x) { return std::isnan(x); }, 0);
    AtomicFile target(file);
    SF_INFO info{
        .samplerate = sampleRate, .channels = 1, .format = SF_FORMAT_WAV | SF_FORMAT_PCM_16};
    SNDFILE* sound = sf_open_fd(target.descriptor(), SFM_WRITE, &info, SF_FALSE);
    sf_command(sound, SFC_SET_CLIPPING, nullptr, SF_TRUE);
    const bool written =
        sf_write_float(sound, levels.data(), std::ssize(levels)) == std::ssize(levels);
    if (sf_close(sound) != 0 || !written) {
        throw WriteError(file, errno);
    }
    target.commit();
}

} // namespace thaw
