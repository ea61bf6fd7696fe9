#pragma once

#include "core/base/names.h"
#include "core/base/progress.h"
#include "core/base/shape.h"

#include <filesystem>

// What a file or folder offers, for someone who is choosing fields. Each throws on bad input.

namespace thaw {

struct TableSurvey {
    struct Column {
        std::string name;
        bool numeric = false; ///< Most of its cells are numbers.
        Index distinct = 0;   ///< Counted up to kMostDistinct.
        Index gaps = 0;       ///< Cells that are empty or, in a numeric column, not a number.
    };
    static constexpr Index kMostDistinct = 1000;

    std::vector<Column> columns;
    std::vector<Names> firstRows;
    Index rowCount = 0;
};

struct ArraySurvey {
    std::string key;    ///< Empty unless the file is an archive.
    Shape shape;        ///< The first axis counts examples.
    bool whole = false; ///< Whether every number is a whole one.
    float least = 0;
    float most = 0;
    std::string problem; ///< Why this array of an archive cannot be used, if so.
};

struct ImageSurvey {
    Names classNames; ///< Empty unless every image lies in a subfolder.
    std::vector<std::filesystem::path> files;
    std::vector<Index> classOfFile;
    Shape first; ///< Channels, height and width of the first image.
};

TableSurvey surveyTable(const std::filesystem::path& file, Index rows,
                        const Progress& progress = {});

/// The array of a .npy or IDX file, or those of a .npz archive.
std::vector<ArraySurvey> surveyArrays(const std::filesystem::path& file,
                                      const Progress& progress = {});

ImageSurvey surveyImages(const std::filesystem::path& folder, const Progress& progress = {});

} // namespace thaw
