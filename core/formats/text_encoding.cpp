#include "core/formats/text_encoding.h"

#include "core/base/memory.h"

#include <iconv.h>

#include <algorithm>
#include <optional>

namespace thaw {

namespace {

using namespace std::string_view_literals;

std::optional<std::string> toUtf8(std::string_view bytes, const char* encoding) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (reinterpret_cast<std::intptr_t>(converter) == -1) {
        return std::nullopt;
    }
    std::string text;
    std::string piece(1 << 16, '\0');
    char* in = const_cast<char*>(bytes.data());
    std::size_t inLeft = bytes.size();
    bool valid = true;
    while (valid && inLeft > 0) {
        char* out = piece.data();
        std::size_t outLeft = piece.size();
        valid = iconv(converter, &in, &inLeft, &out, &outLeft) != std::size_t(-1) || errno == E2BIG;
        text.append(piece.data(), out);
    }
    iconv_close(converter);
    return valid ? std::optional(std::move(text)) : std::nullopt;
}

/// By the byte-order mark, or else by the zero bytes that Latin letters and digits have in UTF-16.
const char* wideEncodingOf(std::string_view bytes) {
    if (bytes.starts_with("\xFF\xFE\0\0"sv) || bytes.starts_with("\0\0\xFE\xFF"sv)) {
        return "UTF-32";
    }
    if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
        return "UTF-16";
    }
    const std::size_t pairs = std::min<std::size_t>(bytes.size() / 2, 512);
    std::size_t first = 0;
    std::size_t second = 0;
    for (std::size_t i = 0; i < pairs; ++i) {
        first += bytes[2 * i] == 0 && bytes[2 * i + 1] != 0 ? 1 : 0;
        second += bytes[2 * i] != 0 && bytes[2 * i + 1] == 0 ? 1 : 0;
    }
    if (2 * std::max(first, second) <= pairs) {
        return nullptr;
    }
    return first > second ? "UTF-16BE" : "UTF-16LE";
}

void unifyLineEnds(std::string& text) {
    std::size_t kept = std::min(text.find('\r'), text.size());
    for (std::size_t i = kept; i < text.size(); ++i) {
        if (text[i] != '\r') {
            text[kept++] = text[i];
        } else if (text[i + 1] != '\n' && text.compare(i + 1, 2, "\r\n") != 0) {
            text[kept++] = '\n';
        }
    }
    text.resize(kept);
}

} // namespace

bool isUtf8(std::string_view bytes) {
    return std::ranges::all_of(bytes, [](unsigned char c) { return c < 0x80; }) ||
           toUtf8(bytes, "UTF-8").has_value();
}

std::string decodeText(std::string_view bytes, const Place& place) {
    constexpr std::size_t kSurelyFits = 1 << 20;
    if (bytes.size() > kSurelyFits) {
        requireMemory(2 * static_cast<double>(bytes.size()), place, "reading it");
    }
    const char* wide = wideEncodingOf(bytes);
    std::optional<std::string> text;
    if (wide != nullptr) {
        text = toUtf8(bytes, wide);
    } else {
        bytes.remove_prefix(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0);
        text = isUtf8(bytes) ? std::string(bytes) : toUtf8(bytes, "WINDOWS-1252");
    }
    if (!text || text->find('\0') != std::string::npos) {
        fail(place, "expected text in UTF-8, UTF-16 or Windows-1252, found other bytes");
    }
    unifyLineEnds(*text);
    return std::move(*text);
}

} // namespace thaw
