#pragma once

#include "core/formats/records.h"

#include <deque>
#include <string>

namespace thaw {

/// Splits UTF-8 text into rows of cells.
class CsvRecords final : public Records {
public:
    /// `text` must outlive it. A space as separator stands for any run of spaces and tabs.
    CsvRecords(std::string_view text, char separator, const CellRange& range = {})
        : m_text(text), m_separator(separator), m_range(range) {}

    bool next() override;

    double shareRead() const override {
        return static_cast<double>(m_at) / static_cast<double>(m_text.size() + 1);
    }

private:
    void readRow();
    std::string_view readQuoted();
    std::string_view readBare();

    std::string_view m_text;
    char m_separator;
    CellRange m_range;
    std::size_t m_at = 0;
    bool m_remarks = true; ///< Whether each line so far starts with "#", or is empty.
    std::deque<std::string> m_unescaped;
};

/// Without the spaces around it, no-break ones included.
std::string_view trimmedCell(std::string_view text);

} // namespace thaw
