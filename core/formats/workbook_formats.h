#pragma once

#include "core/base/shape.h"
#include "core/formats/workbook.h"
#include "core/formats/xml.h"

namespace thaw {

/// Reads one part of a workbook, unless it has none of that name. Returns whether it has.
bool readWorkbookPart(const std::filesystem::path& file, const std::string& part,
                      const XmlVisitor& visitor);

/// The whole number in an attribute, or else `fallback`.
Index wholeNumberOr(std::string_view text, Index fallback);

Names xlsxSheetNames(const std::filesystem::path& file);
void readXlsxSheet(const std::filesystem::path& file, const std::string& sheet, Sheet& cells);

Names odsSheetNames(const std::filesystem::path& file);
void readOdsSheet(const std::filesystem::path& file, const std::string& sheet, Sheet& cells);

} // namespace thaw
