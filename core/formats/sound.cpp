#include "core/formats/sound.h"

#include "core/base/files.h"
#include "core/base/memory.h"
#include "core/formats/byte_source.h"

#include <samplerate.h>
#include <sndfile.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <numeric>
#include <sstream>

namespace thaw {

namespace {

class SoundFile {
public:
    explicit SoundFile(const std::filesystem::path& file) : m_place{file.string()} {
        requireReadable(file);
        // libsndfile keeps the reason why opening failed in a global.
        static std::mutex opening;
        const std::lock_guard lock(opening);
        m_file.reset(sf_open(file.c_str(), SFM_READ, &m_info));
        if (!m_file) {
            std::string_view reason = sf_strerror(nullptr);
            reason.remove_suffix(reason.ends_with('.') ? 1 : 0);
            fail(m_place, "cannot be read as sound: {}", reason);
        }
        if (m_info.frames == SF_COUNT_MAX || endsBeforeItsHeaderSays()) {
            fail(m_place, "is cut off: it holds less sound than it should");
        }
    }

    SoundHeader header() const {
        return {m_info.samplerate, static_cast<double>(m_info.frames) / m_info.samplerate};
    }

    std::vector<float> readMono() {
        requireMemory(static_cast<double>(m_info.frames) * sizeof(float), m_place, "reading it");
        std::vector<float> mono;
        mono.reserve(static_cast<std::size_t>(m_info.frames));
        constexpr sf_count_t kFramesAtOnce = 4096;
        const int channels = m_info.channels;
        std::vector<float> frames(static_cast<std::size_t>(kFramesAtOnce * channels));
        while (const sf_count_t got = sf_readf_float(m_file.get(), frames.data(), kFramesAtOnce)) {
            for (const float* at = frames.data(); at < frames.data() + got * channels;
                 at += channels) {
                mono.push_back(std::accumulate(at, at + channels, 0.0F) /
                               static_cast<float>(channels));
                if (!std::isfinite(mono.back())) {
                    fail(m_place, "sample {} is not a finite number", mono.size() - 1);
                }
            }
        }
        // The length of an MP3 file is an estimate.
        const bool estimated = (m_info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_MPEG;
        if (!estimated && std::ssize(mono) < m_info.frames) {
            fail(m_place, "is cut off or damaged: expected {} samples, found {}", m_info.frames,
                 mono.size());
        }
        return mono;
    }

private:
    /// libsndfile shortens such a file in silence, and tells only its log.
    bool endsBeforeItsHeaderSays() const {
        std::array<char, 4096> log{};
        sf_command(m_file.get(), SFC_GET_LOG_INFO, log.data(), log.size() - 1);
        std::istringstream lines(log.data());
        for (std::string line; std::getline(lines, line);) {
            std::istringstream words(line);
            std::string chunk;
            std::string word;
            std::int64_t claimed = 0;
            std::int64_t held = 0;
            // A recorder that writes to a pipe claims the most that there can be.
            constexpr std::int64_t kUnknownLength = 0x7F000000;
            if (words >> chunk >> word >> claimed >> word >> word >> held &&
                (chunk == "data" || chunk == "SSND") && claimed > held + 1 &&
                claimed < kUnknownLength) {
                return true;
            }
        }
        return false;
    }

    Place m_place;
    SF_INFO m_info{};
    std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> m_file{nullptr, sf_close};
};

std::vector<float> resampled(std::vector<float> samples, int from, int to, const Place& place) {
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
    return SoundFile(file).header();
}

std::vector<float> readSound(const std::filesystem::path& file, int sampleRate) {
    SoundFile sound(file);
    const int ownRate = sound.header().sampleRate;
    return ownRate == sampleRate
               ? sound.readMono()
               : resampled(sound.readMono(), ownRate, sampleRate, {file.string()});
}

void writeWav(const std::filesystem::path& file, std::span<const float> samples, int sampleRate) {
    const auto rate = static_cast<std::uint64_t>(sampleRate);
    const auto chunk = [](const char* name, const std::string& body) {
        return name + littleEndianBytes(body.size(), 4) + body;
    };
    // Integer samples, one channel, frames and bytes a second, bytes a frame, bits a sample.
    const std::string format = littleEndianBytes(1, 2) + littleEndianBytes(1, 2) +
                               littleEndianBytes(rate, 4) + littleEndianBytes(2 * rate, 4) +
                               littleEndianBytes(2, 2) + littleEndianBytes(16, 2);
    std::string data;
    for (const float sample : samples) {
        const float level =
            std::isnan(sample) ? 0 : std::clamp(sample * 32768, -32768.0F, 32767.0F);
        data += littleEndianBytes(static_cast<std::uint64_t>(std::lrint(level)), 2);
    }
    writeFile(file, chunk("RIFF", "WAVE" + chunk("fmt ", format) + chunk("data", data)));
}

} // namespace thaw
