#include "core/data/partner_names.h"

#include "core/formats/cell_text.h"
#include "core/formats/table.h"

#include <algorithm>
#include <cctype>
#include <map>

namespace thaw {

namespace {

/// Where the file's own name starts.
std::size_t startOfLeaf(std::string_view path) {
    return path.rfind('/') + 1;
}

std::string_view withoutEnding(std::string_view path) {
    const std::size_t dot = path.rfind('.');
    return dot != std::string_view::npos && dot > startOfLeaf(path) ? path.substr(0, dot) : path;
}

/// Words are runs of digits or of letters. Any other sign stands alone.
bool isWordBound(std::string_view name, std::size_t at) {
    const auto kind = [&](std::size_t i) {
        const auto letter = static_cast<unsigned char>(name[i]);
        return std::isdigit(letter) != 0 ? 1 : letter >= 0x80 || std::isalpha(letter) != 0 ? 2 : 0;
    };
    return at == 0 || at == name.size() || kind(at) == 0 || kind(at) != kind(at - 1);
}

/// Without the leading and the trailing words that all share: of the whole names, or of the
/// files' own.
Names withoutSharedWords(Names names, bool ofLeaves) {
    const auto start = [&](std::string_view name) { return ofLeaves ? startOfLeaf(name) : 0; };
    const auto part = [&](std::string_view name) { return name.substr(start(name)); };
    for (const bool leading : {true, false}) {
        const std::string first(part(names.front()));
        const auto shared = [&](std::size_t size) {
            return std::ranges::all_of(names, [&](const std::string& name) {
                const std::string_view own = part(name);
                return leading ? own.starts_with(first.substr(0, size)) && isWordBound(own, size)
                               : own.ends_with(first.substr(first.size() - size)) &&
                                     isWordBound(own, own.size() - size);
            });
        };
        std::size_t size = first.size();
        while (size > 0 && !shared(size)) {
            --size;
        }
        for (std::string& name : names) {
            name.erase(leading ? start(name) : name.size() - size, size);
        }
    }
    return names;
}

enum class Likeness { Whole, LessEnding, LessWordsOfLeaf, LessWordsOfPath };

Names comparedNames(const Source& source, Likeness likeness) {
    Names names;
    for (const Source::File& file : source.files) {
        const bool hasEnding = likeness != Likeness::Whole && file.shown.ends_with(file.name);
        names.push_back(composedText(hasEnding ? withoutEnding(file.name) : file.name));
    }
    return likeness < Likeness::LessWordsOfLeaf
               ? names
               : withoutSharedWords(std::move(names), likeness == Likeness::LessWordsOfLeaf);
}

/// -1 for a name that has no partner. Of several that are equal, only the first has one.
std::vector<Index> matchNames(const Names& own, const Names& others) {
    std::map<std::string_view, Index> free;
    for (Index i = 0; i < std::ssize(others); ++i) {
        free.emplace(others.begin()[i], i);
    }
    std::vector<Index> partners;
    for (const std::string& name : own) {
        const auto found = free.extract(name);
        partners.push_back(found ? found.mapped() : -1);
    }
    return partners;
}

/// The first below `count` that is nobody's partner, or else `count`.
Index firstSpare(const std::vector<Index>& partners, Index count) {
    std::vector<bool> taken(static_cast<std::size_t>(count) + 1);
    for (const Index partner : partners) {
        taken.begin()[partner >= 0 ? partner : count] = partner >= 0;
    }
    return std::find(taken.begin(), taken.end(), false) - taken.begin();
}

[[noreturn]] void failAsUnpaired(const Source& source, Index file, const Place& other) {
    fail(source.place,
         "{} has no partner in {}; files that are drawn together are paired by name, unless a "
         "field has independent = true",
         source.files.begin()[file].shown, other.file);
}

} // namespace

std::vector<Index> partnersInFolder(const Source& leader, const Source& other) {
    std::vector<Index> best;
    for (const Likeness likeness : {Likeness::Whole, Likeness::LessEnding,
                                    Likeness::LessWordsOfLeaf, Likeness::LessWordsOfPath}) {
        std::vector<Index> partners =
            matchNames(comparedNames(leader, likeness), comparedNames(other, likeness));
        if (best.empty() || std::ranges::count(partners, -1) < std::ranges::count(best, -1)) {
            best = std::move(partners);
        }
        if (std::ranges::count(best, -1) == 0) {
            break;
        }
    }
    if (const auto alone = std::ranges::find(best, -1); alone != best.end()) {
        failAsUnpaired(leader, alone - best.begin(), other.place);
    }
    if (other.files.size() > best.size()) {
        failAsUnpaired(other, firstSpare(best, std::ssize(other.files)), leader.place);
    }
    return best;
}

std::optional<ListedFiles> partnersInTable(const Source& leader, const Table& table,
                                           const Names& used) {
    // A cell may give the file with or without its folders and its ending. -1: several fit.
    std::map<std::string, Index> fileNamed;
    for (Index i = 0; i < std::ssize(leader.files); ++i) {
        const std::string path = composedText(leader.files.begin()[i].name);
        const std::string_view leaf = std::string_view(path).substr(startOfLeaf(path));
        for (const std::string_view name :
             {std::string_view(path), withoutEnding(path), leaf, withoutEnding(leaf)}) {
            Index& file = fileNamed.emplace(name, i).first->second;
            file = file == i ? i : -1;
        }
    }
    const auto fileOf = [&](Index row, std::size_t column) {
        std::string cell = composedText(table.cell(row, column));
        std::ranges::replace(cell, '\\', '/');
        while (!fileNamed.contains(cell) && cell.find('/') != std::string::npos) {
            cell.erase(0, cell.find('/') + 1);
        }
        return fileNamed.contains(cell) ? fileNamed.at(cell) : -1;
    };
    std::optional<ListedFiles> best;
    std::pair<Index, bool> bestMerit(table.rowCount() * 3 / 4, true);
    for (std::size_t column = 0; column < table.header().size(); ++column) {
        if (std::ranges::count(used, table.header()[column]) > 0) {
            continue;
        }
        ListedFiles listed{column, std::vector<Index>(leader.files.size(), -1)};
        for (Index row = 0; row < table.rowCount(); ++row) {
            if (const Index file = fileOf(row, column);
                file >= 0 && listed.rows.begin()[file] < 0) {
                listed.rows.begin()[file] = row;
            }
        }
        // Names count for more than numbers that happen to fit.
        const std::pair merit(std::ssize(listed.rows) - std::ranges::count(listed.rows, -1),
                              !plainNumber(table.cell(0, column)));
        const bool names = merit.second && merit.first > 0 && 2 * merit.first >= table.rowCount();
        if (merit > bestMerit || (names && !best)) {
            bestMerit = merit;
            best = std::move(listed);
        }
    }
    if (!best) {
        return best;
    }
    if (const auto alone = std::ranges::find(best->rows, -1); alone != best->rows.end()) {
        failAsUnpaired(leader, alone - best->rows.begin(), table.place());
    }
    if (const Index row = firstSpare(best->rows, table.rowCount()); row < table.rowCount()) {
        fail(table.placeOf(row, best->column), "{} {} {}",
             quotedCell(table.cell(row, best->column)),
             fileOf(row, best->column) < 0 ? "names no file in" : "is listed twice, as a file of",
             leader.place.file);
    }
    return best;
}

} // namespace thaw
