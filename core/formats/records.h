#pragma once

#include "core/base/shape.h"

#include <limits>
#include <string_view>
#include <vector>

namespace thaw {

/// What a workbook says that a cell is. Any cell of a text file is text.
enum class CellType : std::uint8_t { Text, Number, Date };

/// Where a table lies. Rows and columns count from 1, and the last ones belong to it.
struct CellRange {
    static constexpr Index kToTheEnd = std::numeric_limits<std::int32_t>::max();

    Index top = 1;
    Index left = 1;
    Index bottom = kToTheEnd;
    Index right = kToTheEnd;

    bool operator==(const CellRange&) const = default;
};

/// The rows of a text or a sheet, one at a time.
class Records {
public:
    static constexpr std::size_t kMostColumns = 1U << 20;

    Records() = default;
    virtual ~Records() = default;
    Records(const Records&) = delete;
    Records& operator=(const Records&) = delete;

    /// Moves to the next row, which may be empty. False at the end.
    virtual bool next() = 0;
    virtual double shareRead() const = 0;

    /// Without quotes and surrounding spaces. Valid until `next`.
    const std::vector<std::string_view>& cells() const { return m_cells; }

    /// One for each cell of a sheet, and none for text.
    const std::vector<CellType>& types() const { return m_types; }

    /// The number of cells up to the last that has something in it.
    std::size_t filledWidth() const { return m_filledWidth; }

    /// From 1.
    Index row() const { return m_row; }

    /// Whether a quote in this row is not closed where its cell ends.
    bool badQuote() const { return m_badQuote; }

    /// Whether a cell of this row is in quotes.
    bool quoted() const { return m_quoted; }

protected:
    std::vector<std::string_view> m_cells;
    std::vector<CellType> m_types;
    std::size_t m_filledWidth = 0;
    Index m_row = 0;
    bool m_badQuote = false;
    bool m_quoted = false;
};

} // namespace thaw
