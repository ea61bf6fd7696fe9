#include "core/formats/text_encoding.h"

#include "core/base/memory.h"
#include "core/formats/undecided.h"

#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstring>

namespace thaw {

namespace {

using namespace std::string_view_literals;

using TextConverter = std::unique_ptr<void, int (*)(iconv_t)>;

TextConverter converterFrom(const std::string& encoding) {
    iconv_t converter = iconv_open("UTF-8", encoding.c_str());
    return {reinterpret_cast<std::intptr_t>(converter) == -1 ? nullptr : converter, iconv_close};
}

/// As far as they can be converted, and then a zero byte if that is not their end.
std::string toUtf8(std::string bytes, const std::string& encoding) {
    const TextConverter converter = converterFrom(encoding);
    THAW_ASSERT(converter != nullptr);
    std::string text;
    std::string piece(1 << 16, '\0');
    char* in = bytes.data();
    std::size_t inLeft = bytes.size();
    // The call without input gives a letter that was held back for an accent to follow.
    for (bool last = false; !last;) {
        last = inLeft == 0;
        char* out = piece.data();
        std::size_t outLeft = piece.size();
        const bool valid = iconv(converter.get(), last ? nullptr : &in, &inLeft, &out, &outLeft) !=
                               std::size_t(-1) ||
                           errno == E2BIG;
        text.append(piece.data(), out);
        if (!valid) {
            return text + '\0';
        }
    }
    return text;
}

/// How many bytes at the start are UTF-8 and not zero.
std::size_t lengthOfUtf8(std::string_view bytes) {
    bytes = bytes.substr(0, bytes.find('\0'));
    std::size_t at = 0;
    while (at < bytes.size()) {
        std::uint64_t eight = 0x80;
        if (at + sizeof eight <= bytes.size()) {
            std::memcpy(&eight, bytes.data() + at, sizeof eight);
        }
        utf8proc_int32_t character = 0;
        const utf8proc_ssize_t size =
            (eight & 0x8080808080808080) == 0
                ? 8
                : utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(bytes.data() + at),
                                   static_cast<utf8proc_ssize_t>(bytes.size() - at), &character);
        if (size < 0) {
            break;
        }
        at += static_cast<std::size_t>(size);
    }
    return at;
}

const char* encodingOfMark(std::string_view bytes) {
    if (bytes.starts_with("\xFF\xFE\0\0"sv) || bytes.starts_with("\0\0\xFE\xFF"sv)) {
        return "UTF-32";
    }
    if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
        return "UTF-16";
    }
    return bytes.starts_with("\xEF\xBB\xBF") ? "UTF-8" : nullptr;
}

void unifyLineEnds(std::string& text) {
    std::size_t kept = std::min(text.find('\r'), text.size());
    for (std::size_t at = kept; at < text.size();) {
        if (text[at + 1] != '\n' && text.compare(at + 1, 2, "\r\n") != 0) {
            text[kept++] = '\n';
        }
        const std::size_t next = std::min(text.find('\r', ++at), text.size());
        std::memmove(text.data() + kept, text.data() + at, next - at);
        kept += next - at;
        at = next;
    }
    text.resize(kept);
}

std::vector<Undecided::Choice> commonEncodings() {
    return {{"Western European (Windows)", "windows-1252"},
            {"Western European (Mac)", "macintosh"},
            {"Western European (DOS)", "cp850"},
            {"Central European", "windows-1250"},
            {"Cyrillic", "windows-1251"},
            {"Greek", "windows-1253"},
            {"Turkish", "windows-1254"},
            {"Hebrew", "windows-1255"},
            {"Arabic", "windows-1256"},
            {"Baltic", "windows-1257"},
            {"Vietnamese", "windows-1258"},
            {"Thai", "windows-874"},
            {"Japanese", "cp932"},
            {"Simplified Chinese", "gb18030"},
            {"Traditional Chinese", "big5"},
            {"Korean", "cp949"},
            {"UTF-16, little-endian", "utf-16le"},
            {"UTF-16, big-endian", "utf-16be"}};
}

} // namespace

bool isEncoding(const std::string& name) {
    // iconv takes an empty name for the locale's encoding, and slashes for leave to skip bytes.
    return !name.empty() && name.find('/') == std::string::npos && converterFrom(name) != nullptr;
}

bool isUtf8(std::string_view bytes) {
    return lengthOfUtf8(bytes) == bytes.size();
}

std::string decodeText(std::string bytes, const Place& place, const std::string& encoding) {
    const char* marked = encodingOfMark(bytes);
    const std::string from = marked != nullptr ? marked : encoding;
    if (from != "UTF-8") {
        requireMemory(3 * static_cast<double>(bytes.size()), place, "reading it");
        bytes = toUtf8(std::move(bytes), from);
    }
    bytes.erase(0, bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    unifyLineEnds(bytes);
    const std::string_view good(bytes.data(), lengthOfUtf8(bytes));
    if (good.size() == bytes.size()) {
        return bytes;
    }
    throw Undecided(place.in(fmt::format("row {}", std::ranges::count(good, '\n') + 1)),
                    fmt::format("expected text in {}, found other bytes; save it as UTF-8, or say "
                                "what it is in with a key such as encoding = \"windows-1252\"",
                                from),
                    "encoding", commonEncodings());
}

std::string decodeText(std::string_view bytes, const Place& place) {
    try {
        return decodeText(std::string(bytes), place, "UTF-8");
    } catch (const Undecided& other) {
        fail(other.place(), "expected text in the encoding UTF-8, found other bytes; save it as "
                            "UTF-8");
    }
}

} // namespace thaw
