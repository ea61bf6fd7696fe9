#pragma once

#include "core/base/error.h"

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace thaw {

/// Bytes that are read once, from front to back, so that a large file is never held twice.
class ByteSource {
public:
    /// `size` is absent where it cannot be known before reading.
    ByteSource(Place place, std::optional<std::uint64_t> size)
        : m_place(std::move(place)), m_left(size) {}
    virtual ~ByteSource() = default;
    ByteSource(const ByteSource&) = delete;
    ByteSource& operator=(const ByteSource&) = delete;

    const Place& place() const { return m_place; }
    std::optional<std::uint64_t> left() const { return m_left; }

    /// Fewer than `count` bytes only at the end.
    std::size_t read(char* out, std::size_t count);

    /// The next bytes, or as many as there are, which stay to be read.
    std::string_view peek(std::size_t count);

    /// Throws that the file is cut off in `part` ("its header") unless there are `count` bytes.
    std::string take(std::size_t count, std::string_view part);

protected:
    /// Returns 0 at the end, and throws on damage.
    virtual std::size_t fetch(char* out, std::size_t count) = 0;

private:
    std::size_t fetchAll(char* out, std::size_t count);

    Place m_place;
    std::optional<std::uint64_t> m_left;
    std::string m_peeked;
};

/// Bytes in memory, which must outlive it.
class MemorySource : public ByteSource {
public:
    explicit MemorySource(std::string_view bytes, Place place = {})
        : ByteSource(std::move(place), bytes.size()), m_rest(bytes) {}

protected:
    std::size_t fetch(char* out, std::size_t count) override;

private:
    std::string_view m_rest;
};

/// A file, unpacked on the way if it is gzipped.
std::unique_ptr<ByteSource> openBytes(const std::filesystem::path& file);

/// All that is left. Throws if it would not fit in memory.
std::string readToEnd(ByteSource& source);

/// The number that up to eight bytes spell.
std::uint64_t littleEndian(std::string_view bytes);
std::uint64_t bigEndian(std::string_view bytes);

/// `number` as `count` bytes, the least significant first.
std::string littleEndianBytes(std::uint64_t number, std::size_t count);

} // namespace thaw
