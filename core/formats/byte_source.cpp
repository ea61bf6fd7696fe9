#include "core/formats/byte_source.h"

#include "core/base/files.h"
#include "core/base/memory.h"
#include "core/base/text.h"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <fstream>

namespace thaw {

namespace {

class PlainSource : public ByteSource {
public:
    PlainSource(const std::filesystem::path& file, std::uint64_t size)
        : ByteSource({file.string()}, size), m_stream(file, std::ios::binary) {
        if (!m_stream) {
            failToRead(place(), errno);
        }
    }

protected:
    std::size_t fetch(char* out, std::size_t count) override {
        if (m_stream.read(out, static_cast<std::streamsize>(count)).bad()) {
            failToRead(place(), errno);
        }
        return static_cast<std::size_t>(m_stream.gcount());
    }

private:
    std::ifstream m_stream;
};

class GzipSource : public ByteSource {
public:
    explicit GzipSource(const std::filesystem::path& file)
        : ByteSource({file.string()}, std::nullopt), m_file(gzopen(file.c_str(), "rbe"), gzclose) {
        if (!m_file) {
            failToRead(place(), errno);
        }
        gzbuffer(m_file.get(), 1U << 17);
    }

protected:
    std::size_t fetch(char* out, std::size_t count) override {
        const auto wanted = static_cast<unsigned>(std::min<std::size_t>(count, 1U << 30));
        const int got = gzread(m_file.get(), out, wanted);
        int problem = Z_OK;
        gzerror(m_file.get(), &problem);
        if (problem == Z_BUF_ERROR) {
            fail(place(), "is cut off: its gzip data ends early");
        }
        if (got < 0) {
            fail(place(), "is damaged: its gzip data cannot be unpacked");
        }
        return static_cast<std::size_t>(got);
    }

private:
    std::unique_ptr<gzFile_s, int (*)(gzFile)> m_file;
};

} // namespace

std::size_t ByteSource::fetchAll(char* out, std::size_t count) {
    std::size_t done = 0;
    for (std::size_t got = 1; done < count && got > 0; done += got) {
        got = fetch(out + done, count - done);
    }
    return done;
}

std::size_t ByteSource::read(char* out, std::size_t count) {
    std::size_t done = m_peeked.copy(out, count);
    m_peeked.erase(0, done);
    done += fetchAll(out + done, count - done);
    if (m_left) {
        *m_left -= std::min<std::uint64_t>(*m_left, done);
    }
    return done;
}

std::string_view ByteSource::peek(std::size_t count) {
    if (const std::size_t held = m_peeked.size(); held < count) {
        m_peeked.resize(count);
        m_peeked.resize(held + fetchAll(m_peeked.data() + held, count - held));
    }
    return std::string_view(m_peeked).substr(0, count);
}

std::string ByteSource::take(std::size_t count, std::string_view part) {
    std::string bytes(std::min<std::uint64_t>(count, m_left.value_or(count)), '\0');
    if (const std::size_t got = read(bytes.data(), bytes.size()); got < count) {
        fail(m_place, "is cut off in {}: expected {} more bytes, found {}", part,
             grouped(static_cast<std::int64_t>(count)), grouped(static_cast<std::int64_t>(got)));
    }
    return bytes;
}

std::size_t MemorySource::fetch(char* out, std::size_t count) {
    const std::size_t got = m_rest.copy(out, count);
    m_rest.remove_prefix(got);
    return got;
}

std::unique_ptr<ByteSource> openBytes(const std::filesystem::path& file) {
    auto plain = std::make_unique<PlainSource>(file, requireReadable(file));
    // A safetensors file starts with a length, which may spell gzip's mark, and then a brace.
    const std::string_view start = plain->peek(9);
    if (start.starts_with("\x1f\x8b\x08") && !start.ends_with(std::string_view("\0\0\0\0{", 5))) {
        return std::make_unique<GzipSource>(file);
    }
    return plain;
}

std::string readToEnd(ByteSource& source) {
    constexpr std::uint64_t kBeyondAnyMemory = std::uint64_t{1} << 50;
    std::string bytes;
    for (std::size_t room = std::min(source.left().value_or(1U << 16), kBeyondAnyMemory) + 1;;
         room *= 2) {
        requireMemory(static_cast<double>(room), source.place(), "reading it");
        const std::size_t held = bytes.size();
        bytes.resize(room);
        bytes.resize(held + source.read(bytes.data() + held, room - held));
        if (bytes.size() < room) {
            return bytes;
        }
    }
}

std::uint64_t littleEndian(std::string_view bytes) {
    return bigEndian(std::string(bytes.rbegin(), bytes.rend()));
}

std::uint64_t bigEndian(std::string_view bytes) {
    std::uint64_t number = 0;
    for (const char byte : bytes) {
        number = number << 8 | static_cast<unsigned char>(byte);
    }
    return number;
}

std::string littleEndianBytes(std::uint64_t number, std::size_t count) {
    std::string bytes;
    for (; bytes.size() < count; number >>= 8) {
        bytes.push_back(static_cast<char>(number & 0xFF));
    }
    return bytes;
}

} // namespace thaw
