#include "core/base/braces.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace thaw {

namespace {

constexpr std::size_t kMostBraces = 64;

[[noreturn]] void refuseExpansion() {
    fail({}, "the braces in a name may stand for at most {} names", grouped(kMostExpansions));
}

std::optional<int> wholeNumberIn(std::string_view text) {
    int number = 0;
    const auto [end, problem] = std::from_chars(text.begin(), text.end(), number);
    return problem == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

/// What "0..11", "00..10..2" or "a..d" stands for. Empty if it is no range.
Names rangeIn(std::string_view text) {
    const std::size_t dots = text.find("..");
    if (dots == std::string_view::npos) {
        return {};
    }
    const std::size_t more = text.find("..", dots + 2);
    const std::string_view from = text.substr(0, dots);
    const std::string_view to = text.substr(dots + 2, more - dots - 2);
    const auto isLetter = [](std::string_view end) {
        return end.size() == 1 && std::isalpha(static_cast<unsigned char>(end[0])) != 0;
    };
    const bool letters = isLetter(from) && isLetter(to);
    const std::optional<int> first = letters ? from[0] : wholeNumberIn(from);
    const std::optional<int> last = letters ? to[0] : wholeNumberIn(to);
    const std::optional<int> stride =
        more == std::string_view::npos ? 1 : wholeNumberIn(text.substr(more + 2));
    if (!first || !last || !stride) {
        return {};
    }
    const std::int64_t step = std::max<std::int64_t>(std::abs(std::int64_t{*stride}), 1);
    const std::int64_t count = std::abs(std::int64_t{*last} - *first) / step + 1;
    if (count > static_cast<std::int64_t>(kMostExpansions)) {
        refuseExpansion();
    }
    const auto padded = [](std::string_view end) { return end.size() > 1 && end[0] == '0'; };
    const std::size_t width = padded(from) || padded(to) ? std::max(from.size(), to.size()) : 1;
    Names items;
    for (std::int64_t i = 0; i < count; ++i) {
        const std::int64_t item = *first + (*last < *first ? -i : i) * step;
        items.push_back(letters ? std::string(1, static_cast<char>(item))
                                : fmt::format("{:0{}}", item, width));
    }
    return items;
}

/// The items of the braces that open at `open`, and where they close. No items if they are none.
std::pair<Names, std::size_t> bracesAt(std::string_view name, std::size_t open) {
    Names items;
    int depth = 0;
    for (std::size_t at = open, start = open + 1; at < name.size(); ++at) {
        depth += name[at] == '{' ? 1 : name[at] == '}' ? -1 : 0;
        if (depth == 0 || (depth == 1 && name[at] == ',')) {
            items.emplace_back(name.substr(start, at - start));
            start = at + 1;
        }
        if (depth == 0) {
            return {items.size() > 1 ? items : rangeIn(items[0]), at};
        }
    }
    return {};
}

void expandInto(Names& names, const std::string& name) {
    for (std::size_t open = name.find('{'); open != std::string::npos;
         open = name.find('{', open + 1)) {
        if (const auto [items, close] = bracesAt(name, open); !items.empty()) {
            for (const std::string& item : items) {
                expandInto(names, name.substr(0, open) + item + name.substr(close + 1));
            }
            return;
        }
    }
    if (names.size() == kMostExpansions) {
        refuseExpansion();
    }
    names.push_back(name);
}

/// A name in pieces, which braces replace whole.
using Pieces = Names;

/// Cuts between a digit and any other character, and around dots.
Pieces piecesOf(const std::string& name) {
    const auto kind = [](unsigned char c) { return c == '.' ? 0 : std::isdigit(c) != 0 ? 1 : 2; };
    Pieces pieces;
    for (std::size_t at = 0; at < name.size(); ++at) {
        if (at == 0 || kind(name[at]) != kind(name[at - 1])) {
            pieces.emplace_back();
        }
        pieces.back() += name[at];
    }
    return pieces;
}

/// Joins all that lies between two dots.
Pieces segmentsOf(const Pieces& pieces) {
    Pieces segments;
    for (const std::string& piece : pieces) {
        if (segments.empty() || piece[0] == '.' || segments.back()[0] == '.') {
            segments.emplace_back();
        }
        segments.back() += piece;
    }
    return segments;
}

std::string wordsInBraces(const Names& words) {
    return fmt::format("{{{}}}", fmt::join(words, ","));
}

std::string numbersInBraces(const Names& texts) {
    std::set<std::int64_t> numbers;
    for (const std::string& text : texts) {
        numbers.insert(*wholeNumberIn(text));
    }
    Names items;
    for (auto next = numbers.begin(); next != numbers.end();) {
        std::int64_t last = *next;
        while (numbers.contains(last + 1)) {
            ++last;
        }
        last = last < *next + 2 ? *next : last;
        items.push_back(last == *next ? std::to_string(last)
                                      : fmt::format("{{{}..{}}}", *next, last));
        next = numbers.upper_bound(last);
    }
    return items.size() == 1 ? items[0] : wordsInBraces(items);
}

/// Makes one of each `least` or more names that differ only in one piece, which `fits`.
template <typename Fits>
void mergePieces(std::vector<Pieces>& names, std::size_t least, Fits fits,
                 std::string (*braces)(const Names&)) {
    const std::size_t longest = std::ranges::max(names, {}, &Pieces::size).size();
    for (std::size_t at = 0; at < longest; ++at) {
        std::map<Pieces, std::vector<std::size_t>> groups;
        for (std::size_t i = 0; i < names.size(); ++i) {
            if (at < names[i].size() && fits(names[i], names[i][at])) {
                Pieces rest = names[i];
                rest[at].clear();
                groups[std::move(rest)].push_back(i);
            }
        }
        for (const auto& [rest, members] : groups) {
            if (members.size() >= least) {
                Names differing;
                for (const std::size_t member : members) {
                    differing.push_back(std::exchange(names[member], {})[at]);
                }
                (names[members[0]] = rest)[at] = braces(differing);
            }
        }
        std::erase(names, Pieces());
    }
}

} // namespace

Names expandBraces(std::string_view name) {
    if (static_cast<std::size_t>(std::ranges::count(name, '{')) > kMostBraces) {
        fail({}, "a name may have at most {} pairs of braces", kMostBraces);
    }
    Names names;
    expandInto(names, std::string(name));
    return names;
}

Names expandBraces(const Names& names) {
    Names all;
    for (const std::string& name : names) {
        std::ranges::move(expandBraces(name), std::back_inserter(all));
    }
    return all;
}

Names compactNames(const Names& names) {
    const auto isOdd = [](const std::string& name) {
        return name.empty() || name.find_first_of("{,}") != std::string::npos;
    };
    std::vector<Pieces> merged;
    Names odd;
    std::set<std::string_view> seen;
    for (const std::string& name : names) {
        if (seen.insert(name).second) {
            isOdd(name) ? odd.push_back(name) : merged.push_back(piecesOf(name));
        }
    }
    if (merged.empty()) {
        return odd;
    }
    const auto isNumber = [](const Pieces& /*name*/, const std::string& piece) {
        const std::optional<int> number = wholeNumberIn(piece);
        return number && std::to_string(*number) == piece;
    };
    mergePieces(merged, 3, isNumber, numbersInBraces);
    std::ranges::transform(merged, merged.begin(), segmentsOf);
    const auto hasBraces = [](const std::string& piece) { return piece.find('{') < piece.size(); };
    const auto isWord = [&](const Pieces& name, const std::string& piece) {
        return piece[0] != '.' && !hasBraces(piece) && std::ranges::any_of(name, hasBraces);
    };
    mergePieces(merged, 2, isWord, wordsInBraces);
    Names compact;
    for (const Pieces& pieces : merged) {
        compact.push_back(fmt::format("{}", fmt::join(pieces, "")));
    }
    compact.insert(compact.end(), odd.begin(), odd.end());
    return compact;
}

} // namespace thaw
