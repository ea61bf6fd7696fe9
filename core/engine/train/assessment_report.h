#pragma once

#include "core/base/files.h"
#include "core/engine/train/assessment.h"

#include <filesystem>

// An assessment in tables and files, the same for the window and the command line.

namespace thaw {

struct ReportTable {
    std::string title;
    std::vector<Names> rows; ///< The first has the headings.
    std::size_t endOfNumbers =
        0; ///< The columns before it, but for the names in front, are numbers.
    std::size_t firstNumber = 1;
    bool matrix = false;
};

/// "98.5%", or a dash for not-a-number.
std::string percentText(double share);

/// Of a classifier each class's precision and recall and the confusions; and the worst examples.
std::vector<ReportTable> reportTables(const Assessment::OfLoss& result);

/// One row of a CSV, with its header. Atomically.
void writeAssessment(const std::filesystem::path& file, const Assessment& assessment,
                     Readers readers = Readers::all);

bool hasClassifier(const Assessment& assessment);

/// A CSV with a row for each true class and a column for each answer. The matrices of several
/// classifiers follow each other, with a blank line between.
void writeConfusion(const std::filesystem::path& file, const Assessment& assessment,
                    Readers readers = Readers::all);

} // namespace thaw
