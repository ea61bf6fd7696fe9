#pragma once

#include "core/base/shape.h"

#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace thaw {

/// Splits UTF-8 text into rows of cells, a row at a time.
class CsvRecords {
public:
    static constexpr std::size_t kMostColumns = 1U << 20;

    /// `text` must outlive it. A space as separator stands for any run of spaces and tabs.
    CsvRecords(std::string_view text, char separator) : m_text(text), m_separator(separator) {}

    /// Moves to the next row that has something in it. False at the end.
    bool next();

    /// Moves to the next row. False at the end.
    bool nextOrEmpty();

    /// Without quotes and surrounding spaces. Valid until `next`.
    const std::vector<std::string_view>& cells() const { return m_cells; }

    /// The number of cells up to the last that has something in it.
    std::size_t filledWidth() const;

    /// From 1, counting empty rows too.
    Index row() const { return m_row; }

    /// Whether a quote in this row is not closed where its cell ends.
    bool badQuote() const { return m_badQuote; }

    /// Whether a cell of this row is in quotes.
    bool quoted() const { return m_quoted; }

    double shareRead() const {
        return static_cast<double>(m_at) / static_cast<double>(m_text.size() + 1);
    }

private:
    std::string_view readQuoted();
    std::string_view readBare();

    std::string_view m_text;
    char m_separator;
    std::size_t m_at = 0;
    Index m_row = 0;
    bool m_badQuote = false;
    bool m_quoted = false;
    std::vector<std::string_view> m_cells;
    std::deque<std::string> m_unescaped;
};

/// Without the spaces around it, no-break ones included.
std::string_view trimmedCell(std::string_view text);

} // namespace thaw
