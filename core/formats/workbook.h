#pragma once

#include "core/base/names.h"
#include "core/base/progress.h"

#include <filesystem>

namespace thaw {

/// Whether it is an .xlsx or .ods workbook, by its contents.
bool isWorkbook(const std::filesystem::path& file);

/// Those that are not hidden come first.
Names sheetNames(const std::filesystem::path& file);

/// A sheet as comma-separated text, row for row. Numbers have a decimal point, dates are as in
/// ISO 8601, and a formula gives the result that is stored with it.
std::string sheetAsText(const std::filesystem::path& file, const std::string& sheet,
                        const Progress& progress);

} // namespace thaw
