#include "core/formats/sound_decoders.h"

#include <sndfile.h>

#include <array>
#include <mutex>
#include <sstream>

namespace thaw {

namespace {

class SndfileDecoder : public SoundDecoder {
public:
    explicit SndfileDecoder(const std::filesystem::path& file) {
        const Place place{file.string()};
        // libsndfile keeps the reason why opening failed in a global.
        static std::mutex opening;
        const std::lock_guard lock(opening);
        m_file.reset(sf_open(file.c_str(), SFM_READ, &m_info));
        if (!m_file) {
            std::string_view reason = sf_strerror(nullptr);
            reason.remove_suffix(reason.ends_with('.') ? 1 : 0);
            fail(place, "cannot be read as sound: {}", reason);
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
        return static_cast<std::size_t>(
            sf_readf_float(m_file.get(), out.data(), std::ssize(out) / m_info.channels));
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

    SF_INFO m_info{};
    std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> m_file{nullptr, sf_close};
};

} // namespace

std::unique_ptr<SoundDecoder> openWithSndfile(const std::filesystem::path& file) {
    auto decoder = std::make_unique<SndfileDecoder>(file);
    return decoder->isMpeg() ? nullptr : std::move(decoder);
}

} // namespace thaw
