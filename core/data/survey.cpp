#include "core/data/survey.h"

#include "core/data/classes.h"
#include "core/data/folder_files.h"
#include "core/formats/array_file.h"
#include "core/formats/cell_text.h"
#include "core/formats/image.h"
#include "core/formats/npz.h"
#include "core/formats/table.h"

#include <cmath>
#include <set>

namespace thaw {

namespace {

ArraySurvey surveyArray(const std::string& key, const Array& array) {
    ArraySurvey survey{key, array.shape, true};
    for (Index i = 0, count = elementCount(array.shape); i < count; ++i) {
        const float number = array.at(i);
        survey.whole = survey.whole && number == std::floor(number);
        survey.least = i == 0 ? number : std::min(survey.least, number);
        survey.most = i == 0 ? number : std::max(survey.most, number);
    }
    return survey;
}

struct ColumnTally {
    Index empty = 0;
    Index numbers = 0;
    std::set<std::string, std::less<>> distinct;

    void add(std::string_view cell) {
        empty += cell.empty() ? 1 : 0;
        numbers += readCellNumber(cell).isNumber() ? 1 : 0;
        if (!cell.empty() && std::ssize(distinct) < TableSurvey::kMostDistinct &&
            !distinct.contains(cell)) {
            distinct.emplace(cell);
        }
    }
};

} // namespace

TableSurvey surveyTable(const std::filesystem::path& file, Index rows, const Progress& progress) {
    const Table table(*openBytes(file), {}, progress);
    TableSurvey survey{.rowCount = table.rowCount()};
    std::vector<ColumnTally> tallies(table.header().size());
    table.forEachRow([&](const CsvRecords& record) {
        if (std::ssize(survey.firstRows) < rows) {
            survey.firstRows.emplace_back(record.cells().begin(),
                                          record.cells().begin() + std::ssize(tallies));
        }
        for (std::size_t i = 0; i < tallies.size(); ++i) {
            tallies[i].add(record.cells()[i]);
        }
    });
    for (std::size_t i = 0; i < tallies.size(); ++i) {
        const ColumnTally& tally = tallies[i];
        const bool numeric = 2 * tally.numbers > survey.rowCount - tally.empty;
        survey.columns.push_back({table.header()[i], numeric, std::ssize(tally.distinct),
                                  numeric ? survey.rowCount - tally.numbers : tally.empty});
    }
    return survey;
}

std::vector<ArraySurvey> surveyArrays(const std::filesystem::path& file, const Progress& progress) {
    if (!isNpz(file)) {
        return {surveyArray("", readArray(file, progress))};
    }
    std::vector<ArraySurvey> surveys;
    for (const std::string& key : npzKeys(file)) {
        try {
            surveys.push_back(surveyArray(key, readArray(*openNpzArray(file, key), progress)));
        } catch (const Error& error) {
            surveys.push_back({.key = key, .problem = error.cause()});
        }
    }
    return surveys;
}

ImageSurvey surveyImages(const std::filesystem::path& folder, const Progress& progress) {
    const FolderFiles found = listImages(folder, progress);
    const Source classes = classSource(labelsOfSubfolders(folder, found), nullptr, {});
    const Image first = readImage(found.files.front());
    return {classes.classNames,
            found.files,
            std::vector<Index>(classes.array.floats.begin(), classes.array.floats.end()),
            {first.channels, first.height, first.width}};
}

} // namespace thaw
