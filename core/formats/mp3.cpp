#include "core/base/files.h"
#include "core/formats/sound_decoders.h"

#include <mpg123.h>

namespace thaw {

namespace {

class Mp3Decoder : public SoundDecoder {
public:
    // The vector decoders round differently, and the data's hash must not depend on the processor.
    explicit Mp3Decoder(const std::filesystem::path& file)
        : m_place{file.string()}, m_file(std::fopen(file.c_str(), "rbe"), std::fclose),
          m_mp3(mpg123_new("generic", nullptr), mpg123_delete) {
        mpg123_handle* mp3 = m_mp3.get();
        if (mp3 == nullptr) {
            throw std::bad_alloc();
        }
        mpg123_param(mp3, MPG123_ADD_FLAGS, MPG123_QUIET | MPG123_FORCE_FLOAT, 0);
        if (!m_file) {
            failToRead(m_place, errno);
        }
        // Its own reader has no buffer, and asks the system twice for each frame.
        mpg123_replace_reader_handle(
            mp3,
            [](void* from, void* to, std::size_t count) -> ssize_t {
                auto* stream = static_cast<FILE*>(from);
                const auto got = static_cast<ssize_t>(std::fread(to, 1, count, stream));
                return std::ferror(stream) != 0 ? -1 : got;
            },
            [](void* from, off_t offset, int whence) -> off_t {
                auto* stream = static_cast<FILE*>(from);
                return fseeko(stream, offset, whence) == 0 ? ftello(stream) : -1;
            },
            nullptr);
        long rate = 0;
        if (mpg123_open_handle(mp3, m_file.get()) != MPG123_OK ||
            mpg123_getformat(mp3, &rate, &m_layout.channels, nullptr) != MPG123_OK) {
            fail(m_place, "cannot be read as sound: it holds no MP3 audio");
        }
        // A file that is joined from several goes on in the format of its first part.
        mpg123_format_none(mp3);
        mpg123_format(mp3, rate, m_layout.channels, MPG123_ENC_FLOAT_32);
        m_layout.sampleRate = static_cast<int>(rate);

        // Only an encoder's own header states the length. Without one it is a guess.
        long delay = -1;
        mpg123_getstate(mp3, MPG123_ENC_DELAY, &delay, nullptr);
        const std::int64_t stated = delay >= 0 ? mpg123_length(mp3) : 0;
        if (mpg123_scan(mp3) != MPG123_OK) {
            failAsDamaged();
        }
        m_layout.frames = mpg123_length(mp3);
        if (m_layout.frames < stated - stated / 100) {
            failAsCutOffSound(m_place);
        }
    }

    Layout layout() const override { return m_layout; }

    std::size_t read(std::span<float> out) override {
        std::size_t bytes = 0;
        int result = MPG123_NEW_FORMAT;
        while (result == MPG123_NEW_FORMAT && bytes == 0) {
            result = mpg123_read(m_mp3.get(), out.data(), out.size_bytes(), &bytes);
        }
        if (result == MPG123_ERR) {
            failAsDamaged();
        }
        return bytes / sizeof(float) / static_cast<std::size_t>(m_layout.channels);
    }

private:
    [[noreturn]] void failAsDamaged() const {
        fail(m_place, "is a damaged MP3 file: {}",
             mpg123_plain_strerror(mpg123_errcode(m_mp3.get())));
    }

    Place m_place;
    std::unique_ptr<FILE, int (*)(FILE*)> m_file;
    std::unique_ptr<mpg123_handle, void (*)(mpg123_handle*)> m_mp3;
    Layout m_layout;
};

} // namespace

std::unique_ptr<SoundDecoder> openMp3(const std::filesystem::path& file) {
    return std::make_unique<Mp3Decoder>(file);
}

} // namespace thaw
