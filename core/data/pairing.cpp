#include "core/data/pairing.h"

#include "core/data/account.h"
#include "core/data/partner_names.h"
#include "core/formats/cell_text.h"
#include "core/formats/table.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace thaw {

namespace {

/// A field whose examples are found by the leader's files.
struct Partner {
    Selection* examples = nullptr;
    std::vector<Index> origins; ///< For each of the leader's files, its own file or row.
    std::vector<Index> rows;    ///< Those that are kept.

    Source& source() const { return *examples->source; }
    bool isSound() const { return source().kind == FieldInfo::Kind::Sound; }

    /// -1 if that clip is silent, or past the end of its file.
    Index exampleFor(Source::Clip clip) const {
        clip.file = origins.begin()[clip.file];
        const std::vector<Source::Clip>& clips = source().clips;
        const auto found = std::ranges::lower_bound(clips, clip);
        return clips.empty()                            ? clip.file
               : found != clips.end() && *found == clip ? found - clips.begin()
                                                        : -1;
    }

    /// How many clips long a file is.
    double lengthOf(Index leadersFile) const {
        return static_cast<double>(source().files.begin()[origins.begin()[leadersFile]].length) /
               static_cast<double>(source().array.shape[1]);
    }
};

std::vector<Partner> partnersOf(const Source& leader, const std::vector<Field*>& group,
                                Selection Field::* side, std::vector<Field*>& nameless) {
    Names used;
    for (const Field* field : group) {
        for (const ColumnInfo& column : (field->*side).source->columns) {
            used.push_back(column.kind != ColumnInfo::Kind::Unused ? column.heading : "");
        }
    }
    std::vector<Partner> partners;
    for (Field* field : group) {
        Source& source = *(field->*side).source;
        std::string how = "paired by name with the files of ";
        if (!source.files.empty()) {
            partners.push_back({&(field->*side), partnersInFolder(leader, source)});
        } else if (const auto listed =
                       source.table ? partnersInTable(leader, *source.table, used) : std::nullopt) {
            partners.push_back({&(field->*side), listed->rows});
            how = fmt::format("paired by the column {} with the files of ",
                              quotedCell(source.table->header()[listed->column]));
        } else {
            nameless.push_back(field);
            continue;
        }
        if (source.place.file != leader.place.file && !source.derived) {
            source.remarks.push_back(
                {how + std::filesystem::path(leader.place.file).filename().string()});
        }
    }
    return partners;
}

/// Sorts as the name does in its folder, but for its numbers, which sort by their values.
std::string naturalKey(std::string_view name) {
    constexpr std::string_view kDigits = "0123456789";
    constexpr std::size_t kWidth = 24;
    std::string key;
    while (!name.empty()) {
        const std::size_t digits = std::min(name.find_first_not_of(kDigits), name.size());
        key.append(digits > 0 && digits < kWidth ? kWidth - digits : 0, '0');
        key += name[0] == '/' ? "\1" : name.substr(0, std::max<std::size_t>(digits, 1));
        name.remove_prefix(std::max<std::size_t>(digits, 1));
    }
    return key;
}

/// Gives rows that name no files to the leader's examples, in the order that a key says or that
/// the files' names leave no doubt of.
void pairInOrder(Selection& rows, const Selection& leader, std::string order) {
    Source& source = *rows.source;
    if (rows.count() != leader.count() || !source.recipe.empty()) {
        return;
    }
    Names names;
    for (Index example = 0; example < leader.count(); ++example) {
        names.push_back(leader.source->nameOf(leader.storedRow(example)));
    }
    Names keys;
    std::ranges::transform(names, std::back_inserter(keys), naturalKey);
    const auto late = std::ranges::is_sorted_until(keys);
    order = source.order.empty() ? order : source.order;
    if (order.empty() && late != keys.end()) {
        const auto name = names.begin() + (late - keys.begin());
        fail(source.place,
             "it names no files, so its rows go with those of {} in order, and {} comes before {} "
             "by its number but after it by its bytes; say which with order = \"natural\" or "
             "order = \"bytewise\", or list the files in a column",
             leader.source->place.file, name[0], name[-1]);
    }
    source.remarks.push_back(
        {fmt::format("it names no files, so it goes with them in the {}order of their names",
                     order.empty() ? "" : order + ' ')});
    if (order == "natural") {
        std::vector<Index> sorted(keys.size());
        std::iota(sorted.begin(), sorted.end(), 0);
        std::ranges::stable_sort(sorted, {}, [&](Index i) -> auto& { return keys.begin()[i]; });
        rows.rows.emplace(sorted.size());
        for (Index row = 0; row < std::ssize(sorted); ++row) {
            rows.rows->begin()[sorted.begin()[row]] = row;
        }
    }
}

/// Partners that fill one clip at most end where the shortest does. Longer ones lose whole clips.
void cutToShortest(const std::vector<Partner*>& sounds, Index files) {
    const auto seconds = [](const Partner* sound) {
        return static_cast<double>(sound->source().array.shape[1]) / sound->source().sampleRate;
    };
    for (Partner* sound : sounds) {
        Source& source = sound->source();
        const Index samples = source.array.shape[1];
        Index cut = 0;
        for (Index file = 0; file < files; ++file) {
            const auto lengthOf = [&](const Partner* each) { return each->lengthOf(file); };
            const double shortest = lengthOf(std::ranges::min(sounds, {}, lengthOf));
            if (shortest >= 2 && std::abs(seconds(sound) / seconds(sounds[0]) - 1) > 1e-9) {
                fail(source.place,
                     "its clips last {:.4g} s and those of {} {:.4g} s, so they would "
                     "drift apart",
                     seconds(sound), sounds[0]->source().place.file, seconds(sounds[0]));
            }
            cut += lengthOf(sound) > shortest ? 1 : 0;
            if (const Index row = sound->exampleFor({file, 0}); row >= 0 && shortest < 1) {
                const auto clip = source.array.floats.begin() + row * samples;
                std::fill(clip + std::llround(shortest * static_cast<double>(samples)),
                          clip + samples, 0);
            }
        }
        if (cut > 0) {
            source.remarks.push_back({fmt::format("cut {} to the length of a shorter partner",
                                                  countOfThings(cut, "file")),
                                      true});
        }
    }
}

} // namespace

void pairByName(const std::vector<Field*>& group, Selection Field::* side) {
    const Selection& leading = std::ranges::max(group, {}, [&](const Field* field) {
                                   const Source& source = *(field->*side).source;
                                   return std::pair(!source.clips.empty(), !source.files.empty());
                               })->*side;
    const Source& leader = *leading.source;
    if (leader.files.empty() || group.size() < 2) {
        return;
    }
    std::vector<Field*> nameless;
    std::vector<Partner> partners = partnersOf(leader, group, side, nameless);
    std::vector<Partner*> sounds;
    for (Partner& partner : partners) {
        if (partner.isSound()) {
            sounds.push_back(&partner);
        }
    }
    if (sounds.size() > 1) {
        cutToShortest(sounds, std::ssize(leader.files));
    }
    for (Index example = 0; example < leader.array.shape[0]; ++example) {
        const Source::Clip clip =
            leader.clips.empty() ? Source::Clip{example} : leader.clips.begin()[example];
        if (std::ranges::all_of(partners,
                                [&](const Partner& each) { return each.exampleFor(clip) >= 0; })) {
            for (Partner& partner : partners) {
                partner.rows.push_back(partner.exampleFor(clip));
            }
        }
    }
    for (Partner& partner : partners) {
        if (partner.rows.empty()) {
            fail(leader.place, "each clip is silent in it or in a field drawn with it");
        }
        if (const Index lost = partner.examples->count() - std::ssize(partner.rows);
            lost > 0 && partner.isSound()) {
            partner.source().remarks.push_back(
                {fmt::format("left out {} where a partner is silent or has ended",
                             countOfThings(lost, "clip")),
                 true});
        }
        partner.examples->rows = std::move(partner.rows);
    }
    std::string order;
    for (const Field* field : group) {
        order = order.empty() ? (field->*side).source->order : order;
    }
    for (Field* field : nameless) {
        pairInOrder(field->*side, leading, order);
    }
}

} // namespace thaw
