#include "ui/editor/wizard/data_offer.h"

#include "core/base/text.h"
#include "core/data/account.h"
#include "core/data/survey.h"
#include "core/formats/array_file.h"
#include "core/formats/file_names.h"
#include "core/formats/npz.h"
#include "core/formats/table.h"
#include "core/formats/workbook.h"
#include "ui/editor/wizard/folder_offer.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

namespace thaw {

namespace {

using Item = DataOffer::Item;

constexpr Index kRowsShown = 50;
constexpr Index kMostLikelyClasses = 20;
constexpr std::size_t kMostNeighbours = 7;

Item itemOfColumn(const TableSurvey& survey, std::size_t index) {
    const TableSurvey::Column& column = survey.columns[index];
    Item item{.name = column.name, .count = survey.rowCount, .numeric = column.numeric};
    const bool whole = std::ranges::all_of(survey.firstRows, [&](const Names& row) {
        return row[index].find_first_of(".,eE") == std::string::npos;
    });
    const bool many = column.distinct >= TableSurvey::kMostDistinct;
    const bool unique = survey.rowCount > 10 && (many || column.commonest == 1);
    std::string lower = column.name;
    std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
    const bool idName = lower == "id" || lower.ends_with("_id") || lower.ends_with(" id") ||
                        column.name.ends_with("Id") || column.name.ends_with("ID") ||
                        lower == "index" || lower == "rownames";
    const bool text = !column.numeric && !column.dates;
    // A 0-or-1 column for each of so many values lets the model learn the rows by heart.
    const bool free = text && column.distinct > (column.prose ? 10 : kMostLikelyClasses) &&
                      (column.prose || 5 * column.distinct > survey.rowCount - column.gaps);
    item.unticked = column.rowNumbers                                          ? "a row counter"
                    : unique && ((text && !column.prose) || (whole && idName)) ? "a name or id"
                    : free                                                     ? "free text"
                                                                               : "";
    item.statedText = text && column.strays > 0;
    item.uneven = areUneven(column.rarest, column.commonest);
    item.classes = many || column.dates || column.distinct < 2 ? 0 : column.distinct;
    item.likelyClasses =
        item.classes > 0 && (!column.numeric || item.classes == 2 ||
                             (whole && item.classes <= kMostLikelyClasses && !unique));
    item.summary = column.numeric ? "numbers"
                   : column.dates ? "dates"
                                  : countOfThings(column.distinct, "label");
    if (!item.unticked.empty()) {
        item.summary = item.unticked;
    } else if (column.gaps > 0) {
        item.summary += ", " + countOfThings(column.gaps, "gap");
    }
    if (column.gaps == survey.rowCount) {
        item.summary = "empty";
        item.problem = "It has nothing but gaps.";
    } else if (!text && column.strays > 0) {
        item.summary = column.numeric ? "numbers and words" : "dates and numbers";
        item.problem = fmt::format(
            "It has {}, such as \"{}\". Correct or empty those cells to use it.",
            column.numeric ? "words among its numbers" : "numbers among its dates", column.stray);
    } else if (text && item.classes == 0) {
        item.summary = item.unticked.empty() ? "text" : item.unticked;
        item.problem = many ? "It is text, with too many different values to be classes."
                            : "It is the same in every row.";
    }
    return item;
}

const Names kValidationWords{"val", "valid", "validation", "dev"};
const Names kTestWords{"test", "t10k"};

/// What the other examples of an array or a table may be called.
Names namesBeside(const std::string& name, const Names& words) {
    constexpr std::string_view kTrain = "train";
    Names names;
    for (const std::string& word : words) {
        if (const std::size_t at = name.find(kTrain); at != std::string::npos) {
            names.push_back(std::string(name).replace(at, kTrain.size(), word));
        }
    }
    return names;
}

/// A table beside `file` that is named as its validation table, and has all its columns.
void findHeldTable(DataOffer& offer, const Progress& progress) {
    Value keys = offer.keys;
    keys.erase("range");
    for (const std::string& name : namesBeside(offer.source.filename(), kTestWords)) {
        std::error_code ignored;
        offer.testSet = exists(offer.source.parent_path() / name, ignored) ? name : offer.testSet;
    }
    for (const std::string& name : namesBeside(offer.source.filename(), kValidationWords)) {
        try {
            const std::filesystem::path file = offer.source.parent_path() / name;
            const TableSurvey held = surveyTable(file, 0, keys, progress);
            if (std::ranges::is_permutation(held.columns, offer.items, {},
                                            &TableSurvey::Column::name, &Item::name)) {
                for (Item& item : offer.items) {
                    item.heldFile = file;
                    item.heldCount = held.rowCount;
                }
                return;
            }
        } catch (const Error&) {
            continue; // There is none of that name.
        }
    }
}

DataOffer offerTable(const std::filesystem::path& file, const Value& keys,
                     const Progress& progress) {
    const TableSurvey survey = surveyTable(file, kRowsShown, keys, progress);
    DataOffer offer{DataOffer::Kind::Table, file,
                    countOfThings(survey.rowCount, "row") + ", " +
                        countOfThings(std::ssize(survey.columns), "column")};
    for (std::size_t index = 0; index < survey.columns.size(); ++index) {
        offer.items.push_back(itemOfColumn(survey, index));
        offer.items.back().file = file;
    }
    offer.firstRows = survey.firstRows;
    offer.keys = keys;
    findHeldTable(offer, progress);
    return offer;
}

/// 0 for a file that is not an array.
Index examplesIn(const std::filesystem::path& file) {
    try {
        const Shape shape = readArrayHeader(*openBytes(file)).shape;
        return shape.empty() ? 0 : shape[0];
    } catch (const Error&) {
        return 0;
    }
}

std::vector<std::filesystem::path> withNeighbours(const std::filesystem::path& file) {
    constexpr int kMostLookedAt = 500;
    const Index count = examplesIn(file);
    std::vector<std::filesystem::path> found;
    std::error_code ignored;
    int looked = 0;
    for (const auto& entry : std::filesystem::directory_iterator(file.parent_path(), ignored)) {
        if (++looked > kMostLookedAt || count == 0) {
            break;
        }
        if (entry.path() != file && entry.path().extension() == file.extension() &&
            entry.is_regular_file(ignored) && examplesIn(entry.path()) == count) {
            found.push_back(entry.path());
        }
    }
    std::ranges::sort(found);
    found.resize(std::min(found.size(), kMostNeighbours));
    found.insert(found.begin(), file);
    for (const std::filesystem::path& train : std::vector(found)) {
        const std::string own = train.filename();
        for (const Names* words : {&kValidationWords, &kTestWords}) {
            for (const std::string& name : namesBeside(own, *words)) {
                const std::filesystem::path other = train.parent_path() / name;
                if (examplesIn(other) > 0 && std::ranges::count(found, other) == 0) {
                    found.push_back(other);
                }
            }
        }
    }
    return found;
}

Item itemOfArray(const std::filesystem::path& file, const ArraySurvey& array) {
    Item item{.name = array.key.empty() ? file.filename().string() : array.key,
              .file = file,
              .key = array.key,
              .problem = array.problem};
    if (array.shape.empty() || !array.problem.empty()) {
        item.problem = array.problem.empty() ? "It is a single number." : array.problem;
        item.summary = "unusable";
        return item;
    }
    item.shape = exampleShape(array.shape);
    item.count = array.shape[0];
    const bool natural = array.whole && array.least >= 0;
    item.bytes = natural && array.most <= 255 && array.most > 1;
    if (natural && elementCount(item.shape) == 1 && array.most >= 1 && array.most < 100'000) {
        item.classes = static_cast<Index>(array.most) + 1;
        item.likelyClasses = item.classes <= std::max(kMostLikelyClasses, item.count / 20);
        item.uneven = areUneven(array.rarest, array.commonest);
    }
    item.summary = item.shape.empty() ? "numbers" : fmt::format("{}", fmt::join(item.shape, " × "));
    item.range = fmt::format("{:.3g} to {:.3g}", array.least, array.most);
    return item;
}

void findTwins(DataOffer& offer, bool testing) {
    std::vector<Item>& items = offer.items;
    for (Item& item : items) {
        for (const std::string& name :
             namesBeside(item.name, testing ? kTestWords : kValidationWords)) {
            const auto twin = std::ranges::find(items, name, &Item::name);
            if (twin == items.end() || twin->shape != item.shape || !twin->problem.empty()) {
                continue;
            }
            twin->validates = true;
            if (!testing) {
                item.twin = item.twin.value_or(static_cast<std::size_t>(twin - items.begin()));
            } else if (offer.testSet.empty()) {
                offer.testSet = name;
            }
            // A class that only those examples have needs an output too.
            item.classes = item.classes > 0 ? std::max(item.classes, twin->classes) : 0;
        }
    }
}

} // namespace

std::optional<Undecided> sheetQuestion(const std::filesystem::path& file) {
    std::vector<Undecided::Choice> sheets;
    if (is_regular_file(file) && isWorkbook(file)) {
        for (const std::string& name : sheetNames(file)) {
            sheets.push_back({name, name});
        }
    }
    return sheets.size() > 1 ? std::optional(Undecided({}, "", "sheet", sheets)) : std::nullopt;
}

bool areUneven(Index rarest, Index commonest) {
    return commonest >= 2 * rarest;
}

DataOffer offerData(const std::vector<std::filesystem::path>& paths, const Value& keys,
                    const Progress& progress) {
    std::vector<std::filesystem::path> whole;
    for (const std::filesystem::path& path : paths) {
        const std::filesystem::path normal = std::filesystem::absolute(path).lexically_normal();
        whole.push_back(normal.has_filename() ? normal : normal.parent_path());
    }
    const std::filesystem::path& first = whole.at(0);
    if (std::filesystem::is_directory(first)) {
        return offerFolders(whole, keys, progress);
    }
    if (isImageName(first) || isSoundName(first)) {
        fail({first.string()}, "expected a table or arrays; for images and sounds, pick the folder "
                               "that holds them all");
    }
    if (isTableFile(first)) {
        return offerTable(first, keys, progress);
    }
    DataOffer offer{DataOffer::Kind::Arrays, first};
    for (const auto& file : paths.size() > 1 || isZip(first) ? paths : withNeighbours(first)) {
        for (const ArraySurvey& array : surveyArrays(file, progress)) {
            offer.items.push_back(itemOfArray(file, array));
        }
    }
    if (offer.items.empty()) {
        fail({first.string()}, "expected arrays, found an empty archive");
    }
    findTwins(offer, false);
    findTwins(offer, true);
    offer.summary =
        fmt::format("{} array{}", offer.items.size(), offer.items.size() == 1 ? "" : "s");
    return offer;
}

Shape pictureOf(const DataOffer::Item& item, bool* channelsLast) {
    constexpr Index kLeastSide = 8;
    const Shape& shape = item.shape;
    const auto colours = [](Index size) { return size == 1 || size == 3; };
    const bool last = shape.size() == 3 && !colours(shape[0]) && colours(shape[2]);
    if (channelsLast != nullptr) {
        *channelsLast = last;
    }
    if (shape.size() == 3) {
        return last ? Shape{shape[2], shape[0], shape[1]} : shape;
    }
    const bool plane = shape.size() == 2 && std::min(shape[0], shape[1]) >= kLeastSide &&
                       (item.bytes || shape[0] == shape[1]);
    return plane ? Shape{1, shape[0], shape[1]} : Shape();
}

} // namespace thaw
