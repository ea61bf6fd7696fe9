#include "core/formats/cell_range.h"

#include "core/formats/undecided.h"

#include <charconv>

namespace thaw {

namespace {

/// Takes "B7" or "$b$7" off the front.
bool takeCorner(std::string_view& text, Index& row, Index& column) {
    text.remove_prefix(text.starts_with('$') ? 1 : 0);
    for (column = 0; !text.empty() && column < Index{1} << 20; text.remove_prefix(1)) {
        const int letter = (text[0] | 0x20) - 'a';
        if (letter < 0 || letter >= 26) {
            break;
        }
        column = 26 * column + letter + 1;
    }
    text.remove_prefix(text.starts_with('$') ? 1 : 0);
    row = 0;
    text = {std::from_chars(text.data(), text.data() + text.size(), row).ptr,
            text.data() + text.size()};
    return column > 0 && row > 0 && row < CellRange::kToTheEnd;
}

std::string cornerText(Index row, Index column) {
    std::string text = std::to_string(row);
    for (; column > 0; column = (column - 1) / 26) {
        text.insert(0, 1, static_cast<char>('A' + (column - 1) % 26));
    }
    return text;
}

} // namespace

std::optional<CellRange> parseRange(std::string_view text) {
    CellRange range;
    bool fine = takeCorner(text, range.top, range.left);
    if (text.starts_with(':')) {
        text.remove_prefix(1);
        fine = fine && takeCorner(text, range.bottom, range.right);
    }
    fine = fine && text.empty() && range.top <= range.bottom && range.left <= range.right;
    return fine ? std::optional(range) : std::nullopt;
}

std::string rangeText(const CellRange& range) {
    return cornerText(range.top, range.left) + (range.bottom == CellRange::kToTheEnd
                                                    ? ""
                                                    : ':' + cornerText(range.bottom, range.right));
}

void askForRange(const Place& place, std::string_view reason, const CellRange& likely,
                 const CellRange& other) {
    const auto choice = [](const CellRange& range) {
        const bool open = range.bottom == CellRange::kToTheEnd;
        return Undecided::Choice{
            (open ? "The table starts at " : "The table is ") + rangeText(range), rangeText(range)};
    };
    throw Undecided(
        place,
        fmt::format(R"({}; say where the table lies, with range = "{}" or range = "{}")", reason,
                    rangeText(likely), rangeText(other)),
        "range", {choice(likely), choice(other)});
}

} // namespace thaw
