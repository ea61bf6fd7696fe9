#include "core/formats/sound.h"

#include "core/base/files.h"
#include "core/base/memory.h"
#include "core/base/tensor.h"
#include "core/formats/byte_source.h"
#include "core/formats/file_names.h"
#include "core/formats/sound_decoders.h"

#include <samplerate.h>
#include <sndfile.h>
#include <soxr.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace thaw {

namespace {

/// Where each part of an Ogg file starts. Streams that are recorded or joined have several, and
/// libsndfile reads only the first.
std::vector<std::size_t> oggPartStarts(std::string_view bytes, const Place& place) {
    constexpr std::size_t kPageHeader = 27;
    constexpr unsigned kBeginsStream = 2;
    const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(bytes[at]); };
    std::vector<std::size_t> starts{0};
    bool opening = true;
    for (std::size_t at = 0; (at = bytes.find("OggS", at)) != std::string_view::npos;) {
        if (at + kPageHeader > bytes.size()) {
            failAsCutOffSound(place);
        }
        const bool begins = (byte(at + 5) & kBeginsStream) != 0;
        if (!std::exchange(opening, begins) && begins) {
            starts.push_back(at);
        }
        const std::string_view sizes = bytes.substr(at + kPageHeader, byte(at + kPageHeader - 1));
        at += kPageHeader + sizes.size();
        for (const char size : sizes) {
            at += static_cast<unsigned char>(size);
        }
        if (at > bytes.size()) { // libsndfile 1.2.2 would read the pages before in silence.
            failAsCutOffSound(place);
        }
    }
    return starts;
}

void forEachSoundPart(const std::filesystem::path& file,
                      const std::function<void(SoundDecoder&)>& visit) {
    // Files often have another format's ending, so their first bytes count for more.
    const std::unique_ptr<ByteSource> source = openBytes(file);
    const std::string start(source->peek(4));
    if (start == "OggS") {
        const std::string bytes = readToEnd(*source);
        std::vector<std::size_t> starts = oggPartStarts(bytes, source->place());
        starts.push_back(bytes.size());
        for (std::size_t i = 0; i + 1 < starts.size(); ++i) {
            visit(*openWithSndfile(source->place(),
                                   bytes.substr(starts[i], starts[i + 1] - starts[i])));
        }
        return;
    }
    const bool other = start == "RIFF" || start == "fLaC" || start == "FORM";
    // libsndfile asks the system some thirty times for a header, which a short file shows.
    constexpr std::uint64_t kShort = 1 << 18;
    const bool whole = other && source->left().value_or(kShort) < kShort;
    const auto decoder = endingOf(file) == ".mp3" && !other
                             ? nullptr
                             : openWithSndfile(source->place(), whole ? readToEnd(*source) : "");
    decoder ? visit(*decoder) : visit(*openMp3(file));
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
        if (mono.size() + got > mono.capacity()) {
            requireMemory(2.0 * sizeof(float) * static_cast<double>(mono.size()), place,
                          "reading it");
        }
        for (std::size_t i = 0; i < got && channels > 1; ++i) {
            const float* at = frames.data() + i * channels;
            frames[i] = std::accumulate(at, at + channels, 0.0F) / static_cast<float>(channels);
        }
        for (std::size_t i = 0; i < kFramesAtOnce; ++i) {
            frames[i] += 0.0F; // No negative zero.
        }
        const std::span<const float> read(frames.data(), got);
        if (const Index bad = firstNotFinite(read); bad < std::ssize(read)) {
            fail(place, "sample {} is not a finite number", std::ssize(mono) + bad);
        }
        mono.insert(mono.end(), read.begin(), read.end());
    }
    if (std::ssize(mono) < layout.frames) {
        fail(place, "is cut off or damaged: expected {} samples, found {}", layout.frames,
             mono.size());
    }
    return mono;
}

std::vector<float> resampled(const std::vector<float>& samples, int from, int to,
                             Resampler resampler, const Place& place) {
    const double ratio = static_cast<double>(to) / from;
    if (src_is_valid_ratio(ratio) == 0) {
        fail(place, "its rate of {} Hz is too far from {} Hz to be resampled", from, to);
    }
    const std::int64_t count = std::ssize(samples) * to / from;
    requireMemory(static_cast<double>(count) * sizeof(float), place, "resampling it");
    std::vector<float> result(static_cast<std::size_t>(count));
    if (resampler == Resampler::Soxr) {
        if (const soxr_error_t problem =
                soxr_oneshot(from, to, 1, samples.data(), samples.size(), nullptr, result.data(),
                             result.size(), nullptr, nullptr, nullptr, nullptr)) {
            fail(place, "cannot be resampled: {}", problem);
        }
        return result;
    }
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
    SoundHeader header;
    forEachSoundPart(file, [&](SoundDecoder& part) {
        const SoundDecoder::Layout layout = part.layout();
        const std::int64_t frames =
            layout.frames > 0 ? layout.frames : std::ssize(readMono(part, {file.string()}));
        header.sampleRate = header.sampleRate != 0 ? header.sampleRate : layout.sampleRate;
        header.seconds += static_cast<double>(frames) / layout.sampleRate;
    });
    return header;
}

std::vector<float> readSound(const std::filesystem::path& file, int sampleRate, Resampler resampler,
                             const std::function<void(std::span<const float>)>& asRecorded) {
    const Place place{file.string()};
    std::vector<float> sound;
    forEachSoundPart(file, [&](SoundDecoder& part) {
        const int ownRate = part.layout().sampleRate;
        std::vector<float> mono = readMono(part, place);
        if (asRecorded) {
            asRecorded(mono);
        }
        if (ownRate != sampleRate && !mono.empty()) {
            mono = resampled(mono, ownRate, sampleRate, resampler, place);
        }
        if (sound.empty()) {
            sound = std::move(mono);
        } else {
            sound.insert(sound.end(), mono.begin(), mono.end());
        }
    });
    return sound;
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
