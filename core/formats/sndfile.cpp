#include "core/formats/sound_decoders.h"

#include <sndfile.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <sstream>

namespace thaw {

namespace {

class SndfileDecoder : public SoundDecoder {
public:
    SndfileDecoder(const Place& place, std::string bytes)
        : m_place(place), m_bytes(std::move(bytes)) {
        // libsndfile keeps the reason why opening failed in a global.
        static std::mutex opening;
        const std::lock_guard lock(opening);
        SF_VIRTUAL_IO inMemory{lengthOf, seekIn, readFrom, nullptr, placeIn};
        m_file.reset(m_bytes.empty() ? sf_open(place.file.c_str(), SFM_READ, &m_info)
                                     : sf_open_virtual(&inMemory, SFM_READ, &m_info, this));
        if (!m_file) {
            std::string_view reason = sf_strerror(nullptr);
            reason.remove_suffix(reason.ends_with('.') ? 1 : 0);
            fail(place, "cannot be read as sound: {}", reason);
        }
        // An encoder that writes FLAC to a pipe cannot go back to state the length.
        if ((m_info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_FLAC &&
            m_info.frames == SF_COUNT_MAX) {
            m_info.frames = 0;
        }
        if (!isMpeg() && (m_info.frames == SF_COUNT_MAX || endsBeforeItsHeaderSays())) {
            failAsCutOffSound(place);
        }
    }

    bool isMpeg() const {
        return (m_info.format & SF_FORMAT_SUBMASK) == SF_FORMAT_MPEG_LAYER_III ||
               (m_info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_MPEG;
    }

    Layout layout() const override { return {m_info.samplerate, m_info.channels, m_info.frames}; }

    std::size_t read(std::span<float> out) override {
        const sf_count_t got =
            sf_readf_float(m_file.get(), out.data(), std::ssize(out) / m_info.channels);
        if (m_info.frames == 0 && sf_error(m_file.get()) != SF_ERR_NO_ERROR) {
            failAsCutOffSound(m_place);
        }
        return static_cast<std::size_t>(got);
    }

private:
    static SndfileDecoder& self(void* decoder) { return *static_cast<SndfileDecoder*>(decoder); }
    static sf_count_t lengthOf(void* decoder) { return std::ssize(self(decoder).m_bytes); }
    static sf_count_t placeIn(void* decoder) { return self(decoder).m_at; }
    static sf_count_t seekIn(sf_count_t offset, int from, void* decoder) {
        offset += from == SEEK_CUR ? placeIn(decoder) : from == SEEK_END ? lengthOf(decoder) : 0;
        return self(decoder).m_at = std::clamp<sf_count_t>(offset, 0, lengthOf(decoder));
    }
    static sf_count_t readFrom(void* out, sf_count_t count, void* decoder) {
        const auto got = static_cast<sf_count_t>(
            self(decoder).m_bytes.copy(static_cast<char*>(out), static_cast<std::size_t>(count),
                                       static_cast<std::size_t>(placeIn(decoder))));
        self(decoder).m_at += got;
        return got;
    }

    /// libsndfile shortens such a file in silence, and tells only its log.
    bool endsBeforeItsHeaderSays() const {
        std::array<char, 4096> log{};
        sf_command(m_file.get(), SFC_GET_LOG_INFO, log.data(), log.size() - 1);
        if (std::string_view(log.data()).find("should be") == std::string_view::npos) {
            return false;
        }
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
    std::string m_bytes;
    sf_count_t m_at = 0;
    SF_INFO m_info{};
    std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> m_file{nullptr, sf_close};
};

} // namespace

std::unique_ptr<SoundDecoder> openWithSndfile(const Place& place, std::string bytes) {
    auto decoder = std::make_unique<SndfileDecoder>(place, std::move(bytes));
    return decoder->isMpeg() ? nullptr : std::move(decoder);
}

} // namespace thaw
