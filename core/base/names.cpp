#include "core/base/names.h"

#include "core/base/braces.h"
#include "core/base/error.h"

#include <algorithm>
#include <cctype>
#include <numeric>

namespace thaw {

namespace {

/// Edits that turn one word into the other, with a swap of neighbours as one. Case is ignored.
std::size_t editDistance(std::string_view a, std::string_view b) {
    constexpr std::size_t kLongest = 200; // Keeps the search quick whatever a file holds.
    a = a.substr(0, kLongest);
    b = b.substr(0, kLongest);
    const auto same = [](unsigned char x, unsigned char y) {
        return std::tolower(x) == std::tolower(y);
    };
    std::vector<std::size_t> older(b.size() + 1);
    std::vector<std::size_t> last(b.size() + 1);
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(last.begin(), last.end(), 0);
    for (std::size_t i = 1; i <= a.size(); ++i) {
        row[0] = i;
        for (std::size_t j = 1; j <= b.size(); ++j) {
            const std::size_t change = same(a[i - 1], b[j - 1]) ? 0 : 1;
            row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + change});
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1])) {
                row[j] = std::min(row[j], older[j - 2] + 1);
            }
        }
        std::swap(older, last);
        std::swap(last, row);
    }
    return last[b.size()];
}

/// "lr" of "learning_rate".
std::string initialsOf(std::string_view key) {
    std::string initials;
    for (std::size_t i = 0; i < key.size(); ++i) {
        if (i == 0 || key[i - 1] == '_') {
            initials += key[i];
        }
    }
    return initials;
}

/// Whether `part` is the start of `whole` ("batch" of "batch_size"), or its last words.
bool shortens(std::string_view part, std::string_view whole) {
    return part.size() >= 3 && part.size() < whole.size() &&
           (whole.starts_with(part) ||
            (whole.ends_with(part) &&
             std::string_view("_.").find(whole[whole.size() - part.size() - 1]) !=
                 std::string_view::npos));
}

/// Lower for likelier spellings. Short forms are nearer than their edit distance says.
std::size_t unlikeness(std::string_view word, std::string_view candidate) {
    const std::size_t distance = 2 * editDistance(word, candidate);
    const bool shortened = shortens(word, candidate) || shortens(candidate, word) ||
                           (word.size() >= 2 && word == initialsOf(candidate));
    return shortened ? std::min<std::size_t>(distance, 3) : distance;
}

bool selectsWithoutBraces(std::string_view selector, std::string_view name) {
    std::size_t star = selector.find('*');
    const bool pattern = star != std::string_view::npos;
    if (!name.starts_with(selector.substr(0, star))) {
        return false;
    }
    // Each piece between two stars takes its earliest place. The last must end a node.
    std::size_t end = std::min(star, selector.size());
    while (star != std::string_view::npos) {
        selector.remove_prefix(star + 1);
        star = selector.find('*');
        const std::string_view piece = selector.substr(0, star);
        std::size_t at = name.find(piece, end);
        while (star == std::string_view::npos && at != std::string_view::npos &&
               at + piece.size() < name.size() && name[at + piece.size()] != '.') {
            at = name.find(piece, at + 1);
        }
        if (at == std::string_view::npos) {
            return false;
        }
        end = at + piece.size();
    }
    return pattern || end == name.size() || name[end] == '.';
}

} // namespace

bool selects(std::string_view selector, std::string_view name) {
    if (selectsWithoutBraces(selector, name)) {
        return true;
    }
    if (selector.find('{') == std::string_view::npos ||
        !name.starts_with(selector.substr(0, selector.find_first_of("{*")))) {
        return false;
    }
    try {
        return std::ranges::any_of(expandBraces(selector), [&](const std::string& one) {
            return selectsWithoutBraces(one, name);
        });
    } catch (const Error&) {
        return false; // Whoever reads the name refuses it.
    }
}

bool selectsAny(const Names& selectors, std::string_view name) {
    return std::ranges::any_of(selectors, [&](const auto& one) { return selects(one, name); });
}

std::string_view topLevel(std::string_view name) {
    return name.substr(0, name.find('.'));
}

std::string_view parentName(std::string_view name) {
    const std::size_t dot = name.rfind('.');
    return dot == std::string_view::npos ? std::string_view() : name.substr(0, dot);
}

std::string didYouMean(std::string_view word, const Names& candidates) {
    const std::string* nearest = nullptr;
    std::size_t least = 0;
    for (const std::string& candidate : candidates) {
        const std::size_t score = unlikeness(word, candidate);
        if (nearest == nullptr || score < least) {
            nearest = &candidate;
            least = score;
        }
    }
    if (nearest == nullptr) {
        return "";
    }
    // About one edit in three letters, or a short form.
    const std::size_t letters = std::max(word.size(), nearest->size());
    if (least % 2 == 1 || least / 2 <= (letters + 1) / 3) {
        return fmt::format("; did you mean \"{}\"?", *nearest);
    }
    constexpr std::size_t kMostListed = 16;
    return fmt::format("; there {} {}", candidates.size() == 1 ? "is" : "are",
                       listNames(candidates, kMostListed));
}

std::string listNames(const Names& names, std::size_t most) {
    const std::size_t shown = std::min(names.size(), most);
    std::string text;
    for (std::size_t i = 0; i < shown; ++i) {
        if (i > 0) {
            text += i + 1 == names.size() ? " and " : ", ";
        }
        text += names[i];
    }
    return shown < names.size() ? fmt::format("{} and {} more", text, names.size() - shown) : text;
}

} // namespace thaw
