#pragma once

#include "core/base/names.h"
#include "core/base/progress.h"
#include "core/base/shape.h"
#include "core/base/value.h"

#include <filesystem>

// What a file offers, for someone who is choosing fields. Each throws on bad input.

namespace thaw {

struct TableSurvey {
    struct Column {
        std::string name;
        bool numeric = false;    ///< Most of its cells are numbers.
        bool dates = false;      ///< Most are dates.
        bool rowNumbers = false; ///< It counts the rows, under whatever heading and in any order.
        bool prose = false;      ///< Most of its cells have three words or more.
        Index distinct = 0;      ///< Counted up to kMostDistinct.
        Index gaps = 0;
        Index strays = 0;  ///< Words in a numeric column, or numbers in one of text.
        std::string stray; ///< The first of those.
        Index rarest = 0;  ///< The rows of its rarest value, and of its commonest.
        Index commonest = 0;
    };
    static constexpr Index kMostDistinct = 1000;

    std::vector<Column> columns;
    std::vector<Names> firstRows;
    Index rowCount = 0;
    bool hasHeader = false;
};

struct ArraySurvey {
    std::string key;    ///< Empty unless the file is an archive.
    Shape shape;        ///< The first axis counts examples.
    bool whole = false; ///< Whether every number is a whole one.
    float least = 0;
    float most = 0;
    Index rarest =
        0; ///< If its numbers could be classes: how often the rarest comes, and the commonest.
    Index commonest = 0;
    std::string problem; ///< Why this array of an archive cannot be used, if so.
};

/// `keys` are those of a field that say how to read the table. Throws Undecided where rows above
/// or below its numbers may be notes.
TableSurvey surveyTable(const std::filesystem::path& file, Index rows, const Value& keys = {},
                        const Progress& progress = {});

/// The array of a .npy or IDX file, or those of a .npz archive.
std::vector<ArraySurvey> surveyArrays(const std::filesystem::path& file,
                                      const Progress& progress = {});

} // namespace thaw
