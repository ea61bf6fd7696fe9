#include "core/formats/cell_text.h"

#include "core/formats/csv_records.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

namespace thaw {

namespace {

/// Whether `digits` is parted into thousands by one mark: 1,234,567.
bool isWellGrouped(std::string_view digits, char mark) {
    const std::size_t first = digits.find(mark);
    if (first == 0 || first > 3 || digits.front() == '0' || (digits.size() - first) % 4 != 0) {
        return false;
    }
    for (std::size_t i = 0; i < digits.size(); ++i) {
        const bool markHere = i >= first && (i - first) % 4 == 0;
        if (markHere ? digits[i] != mark : digits[i] < '0' || digits[i] > '9') {
            return false;
        }
    }
    return true;
}

std::optional<double> numberWithMark(std::string text, char decimal) {
    const std::size_t wholeEnd = std::min(text.find(decimal), text.size());
    const char other = decimal == '.' ? ',' : '.';
    const std::string_view whole = std::string_view(text).substr(0, wholeEnd);
    const std::size_t groupAt = whole.find_first_of(std::string{other, ' ', '\''});
    const char group = groupAt != std::string_view::npos ? whole[groupAt] : '\0';
    if (text.find(other, wholeEnd) != std::string::npos ||
        (group != '\0' && !isWellGrouped(whole, group))) {
        return std::nullopt;
    }
    const auto wholeLast = text.begin() + static_cast<std::ptrdiff_t>(wholeEnd);
    text.erase(std::remove(text.begin(), wholeLast, group), wholeLast);
    std::ranges::replace(text, decimal, '.');
    return plainNumber(text);
}

bool isAscii(std::string_view text) {
    return std::ranges::all_of(text, [](unsigned char letter) { return letter < 0x80; });
}

/// Bytes that are not UTF-8, as a file's name may be, stay as they are.
std::string mappedText(std::string_view text, int options) {
    utf8proc_uint8_t* mapped = nullptr;
    const utf8proc_ssize_t size = utf8proc_map(
        reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &mapped,
        static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE | UTF8PROC_COMPOSE));
    const std::unique_ptr<void, void (*)(void*)> owner(mapped, std::free);
    return size < 0 ? std::string(text) : std::string(mapped, mapped + size);
}

/// Takes the first character off `text`, and returns its width. A stray byte counts as one.
std::size_t takeCharacter(std::string_view& text) {
    utf8proc_int32_t character = 0;
    const utf8proc_ssize_t size = utf8proc_iterate(
        reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &character);
    text.remove_prefix(size > 0 ? static_cast<std::size_t>(size) : 1);
    return size > 0 ? static_cast<std::size_t>(utf8proc_charwidth(character)) : 1;
}

std::string withPlainSigns(std::string_view cell) {
    std::string text(cell.substr(cell.starts_with('+') && !cell.starts_with("+-") ? 1 : 0));
    static constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kSigns{
        {{"\u2212", "-"}, {"\u00A0", " "}, {"\u202F", " "}, {"\u2009", " "}, {"\u2019", "'"}}};
    for (const auto& [typographic, plain] : kSigns) {
        for (std::size_t at = 0; (at = text.find(typographic, at)) != std::string::npos;) {
            text.replace(at, typographic.size(), plain);
        }
    }
    // The full-width forms of East Asian text lie in the order of ASCII's.
    for (std::size_t at = 0; (at = text.find("\xEF\xBC", at)) != std::string::npos; ++at) {
        text.replace(at, 3, 1, static_cast<char>((text[at + 2] & 0x3F) + ' '));
    }
    return text;
}

/// Takes off what a spreadsheet's formats put around a number. Returns what to multiply it by.
double takeOffDress(std::string_view& text) {
    const auto takeFront = [&](std::string_view part) {
        const bool found = text.starts_with(part);
        text = found ? trimmedCell(text.substr(part.size())) : text;
        return found;
    };
    const auto takeBack = [&](std::string_view part) {
        const bool found = text.ends_with(part);
        text = found ? trimmedCell(text.substr(0, text.size() - part.size())) : text;
        return found;
    };
    const auto takeCurrency = [&] {
        for (const std::string_view sign : {"$", "€", "£", "¥", "₹", "₽", "₩", "R$", "US$"}) {
            if (takeFront(sign) || takeBack(sign)) {
                return true;
            }
        }
        return false;
    };
    const bool outside = takeCurrency();
    const bool negative =
        (text.ends_with(')') && takeFront("(") && takeBack(")")) || takeFront("-") || takeBack("-");
    const bool percent = !outside && !takeCurrency() && takeBack("%");
    if (text.starts_with('-')) {
        text = {};
    }
    return (negative ? -1 : 1) * (percent ? 0.01 : 1);
}

bool isAmong(std::string_view text, std::initializer_list<std::string_view> words) {
    return std::ranges::find(words, text) != words.end();
}

} // namespace

bool mayPartThousands(std::string_view plain) {
    plain.remove_prefix(plain.starts_with('-') ? 1 : 0);
    return plain.size() > 4 && plain[plain.size() - 4] == '.' && isWellGrouped(plain, '.');
}

bool isGap(std::string_view cell) {
    return cell.empty() ||
           (cell[0] == '#' &&
            isAmong(cell, {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!",
                           "#SPILL!", "#CALC!", "#ERROR!", "#NV", "#WERT!", "#BEZUG!", "#ZAHL!",
                           "#VALEUR!", "#NOMBRE!", "#N/D", "#¡DIV/0!", "#¡VALOR!"})) ||
           (cell.size() == 7 && cell.starts_with("Err:5"));
}

bool isGapWord(std::string_view cell) {
    return isAmong(cell, {"NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "?", "<NA>"});
}

bool isGapAmongNumbers(std::string_view cell) {
    if (cell.empty() || cell.size() > 4) {
        return isGap(cell);
    }
    std::string lower(cell);
    for (char& letter : lower) {
        letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    }
    return isGap(cell) ||
           isAmong(lower, {"na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "?", "<na>"});
}

CellNumber readCellNumber(std::string_view text) {
    if (const auto plain = plainNumber(text); plain && !mayPartThousands(text)) {
        return {plain, text.find('.') == std::string_view::npos ? plain : std::nullopt};
    }
    for (const std::string_view flag : {"true", "True", "TRUE", "false", "False", "FALSE"}) {
        if (text == flag) {
            const double value = flag.size() == 4 ? 1 : 0;
            return {value, value};
        }
    }
    constexpr std::size_t kLongestNumber = 400;
    const auto isDigit = [](char letter) { return letter >= '0' && letter <= '9'; };
    if (text.size() > kLongestNumber || (std::ranges::none_of(text, isDigit) && isAscii(text))) {
        return {};
    }
    const std::string plain =
        isAscii(text) && text[0] != '+' ? std::string(text) : withPlainSigns(text);
    std::string_view bare = plain;
    const double factor = takeOffDress(bare);
    const auto withMark = [&](char mark) {
        const std::optional<double> number = numberWithMark(std::string(bare), mark);
        return number ? std::optional(*number * factor) : std::nullopt;
    };
    return {withMark('.'), withMark(',')};
}

std::string composedText(std::string_view text) {
    return isAscii(text) ? std::string(text) : mappedText(text, 0);
}

std::string caseFoldedText(std::string_view text) {
    return mappedText(text, UTF8PROC_CASEFOLD);
}

std::string foldedText(std::string_view text) {
    std::string folded;
    for (const char letter :
         mappedText(trimmedCell(text), UTF8PROC_CASEFOLD | UTF8PROC_COMPAT | UTF8PROC_IGNORE)) {
        const bool blank = letter == ' ' || letter == '\n' || letter == '\t';
        if (!blank || !folded.ends_with(' ')) {
            folded.push_back(blank ? ' ' : letter);
        }
    }
    return folded;
}

std::size_t terminalColumns(std::string_view text) {
    std::size_t columns = 0;
    while (!text.empty()) {
        columns += takeCharacter(text);
    }
    return columns;
}

std::string_view fittedToColumns(std::string_view text, std::size_t columns) {
    std::size_t filled = 0;
    for (std::string_view rest = text; !rest.empty();) {
        const std::size_t before = text.size() - rest.size();
        filled += takeCharacter(rest);
        if (filled > columns) {
            return text.substr(0, before);
        }
    }
    return text;
}

std::string quotedCell(std::string_view text) {
    std::size_t kept = std::min<std::size_t>(text.size(), 60);
    while (kept > 0 && kept < text.size() && (text[kept] & 0xC0) == 0x80) {
        --kept;
    }
    std::string shown(text.substr(0, kept));
    std::ranges::replace_if(shown, [](unsigned char letter) { return letter < ' '; }, ' ');
    return '"' + shown + (kept < text.size() ? "...\"" : "\"");
}

std::string csvCell(std::string_view text) {
    std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
    for (const char letter : text) {
        cell.append(letter == '"' ? 2 : 1, letter);
    }
    return cell.find_first_of(",;\t\"\r\n") == std::string::npos ? cell : '"' + cell + '"';
}

} // namespace thaw
