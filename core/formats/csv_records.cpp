#include "core/formats/csv_records.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace thaw {

namespace {

bool isTrimmed(std::string_view text) {
    const auto isPlain = [](char letter) { return letter > ' ' && letter < '\x7F'; };
    return text.empty() || (isPlain(text.front()) && isPlain(text.back()));
}

/// The lowest bit that is set lies in the first of the eight bytes that is `letter`.
std::uint64_t placesOfByte(std::uint64_t eight, char letter) {
    constexpr std::uint64_t kOnes = 0x0101010101010101;
    const std::uint64_t others = eight ^ (kOnes * static_cast<unsigned char>(letter));
    return (others - kOnes) & ~others & (kOnes << 7);
}

} // namespace

std::string_view trimmedCell(std::string_view text) {
    if (isTrimmed(text)) {
        return text;
    }
    // The last is the mark that ends a DOS text file.
    static constexpr std::array<std::string_view, 9> kBlanks{
        " ", "\t", "\n", "\u00A0", "\u202F", "\u200B", "\u3000", "\uFEFF", "\x1A"};
    for (std::size_t before = 0; before != text.size();) {
        before = text.size();
        for (const std::string_view blank : kBlanks) {
            text.remove_prefix(text.starts_with(blank) ? blank.size() : 0);
            text.remove_suffix(text.ends_with(blank) ? blank.size() : 0);
        }
    }
    return text;
}

bool CsvRecords::next() {
    do {
        if (m_at >= m_text.size() || m_row >= m_range.bottom) {
            return false;
        }
        readRow();
    } while (m_row < m_range.top);
    m_cells.resize(std::min(m_cells.size(), static_cast<std::size_t>(m_range.right)));
    m_cells.erase(m_cells.begin(),
                  m_cells.begin() + std::min(m_range.left - 1, std::ssize(m_cells)));
    m_cells.resize(std::max<std::size_t>(m_cells.size(), 1));
    m_filledWidth = m_cells.size();
    while (m_filledWidth > 0 && m_cells[m_filledWidth - 1].empty()) {
        --m_filledWidth;
    }
    return true;
}

void CsvRecords::readRow() {
    m_remarks = m_remarks && (m_text[m_at] == '#' || m_text[m_at] == '\n');
    m_cells.clear();
    m_unescaped.clear();
    m_badQuote = false;
    m_quoted = false;
    ++m_row;
    for (bool more = true; more; ++m_at) {
        while (m_at < m_text.size() &&
               (m_text[m_at] == ' ' || (m_text[m_at] == '\t' && m_separator == ' '))) {
            ++m_at;
        }
        const bool quoted = m_at < m_text.size() && m_text[m_at] == '"';
        const std::string_view written = quoted ? readQuoted() : readBare();
        const std::string_view cell = isTrimmed(written) ? written : trimmedCell(written);
        // A row past the limit is refused by its width, which need not be counted to the end.
        if (m_cells.size() <= kMostColumns) {
            m_cells.push_back(cell);
        }
        more = m_at < m_text.size() && m_text[m_at] != '\n';
    }
}

std::string_view CsvRecords::readBare() {
    const std::size_t first = m_at;
    std::size_t end = first;
    const char other = m_separator == ' ' ? '\t' : m_separator;
    for (std::uint64_t eight = 0; end + sizeof eight <= m_text.size(); end += sizeof eight) {
        std::memcpy(&eight, m_text.data() + end, sizeof eight);
        if (const std::uint64_t found = placesOfByte(eight, m_separator) |
                                        placesOfByte(eight, other) | placesOfByte(eight, '\n')) {
            m_at = end + static_cast<std::size_t>(std::countr_zero(found) / 8);
            return {m_text.data() + first, m_at - first};
        }
    }
    while (end < m_text.size() && m_text[end] != m_separator && m_text[end] != other &&
           m_text[end] != '\n') {
        ++end;
    }
    m_at = end;
    return {m_text.data() + first, end - first};
}

std::string_view CsvRecords::readQuoted() {
    m_quoted = true;
    const std::size_t first = m_at + 1;
    std::size_t close = m_text.find('"', first);
    bool doubled = false;
    while (close != std::string_view::npos && m_text.substr(close + 1).starts_with('"')) {
        doubled = true;
        close = m_text.find('"', close + 2);
    }
    if (close == std::string_view::npos || (m_remarks && close > m_text.find('\n', first))) {
        m_badQuote = true;
        return readBare();
    }
    m_at = close + 1;
    const std::string_view inner = m_text.substr(first, close - first);
    if (!trimmedCell(readBare()).empty()) {
        // Within one line this is text that begins with a quotation. Over several, the quote has
        // most likely swallowed rows.
        m_badQuote = m_badQuote || inner.find('\n') != std::string_view::npos;
        return m_text.substr(first - 1, m_at - first + 1);
    }
    if (!doubled) {
        return inner;
    }
    std::string& plain = m_unescaped.emplace_back();
    for (std::size_t i = 0; i < inner.size(); i += inner[i] == '"' ? 2 : 1) {
        plain.push_back(inner[i]);
    }
    return plain;
}

} // namespace thaw
