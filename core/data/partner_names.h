#pragma once

#include "core/data/source.h"

#include <optional>

namespace thaw {

/// For each file of `leader`, its partner among the files of `other`. Throws at a file of either
/// that has none.
std::vector<Index> partnersInFolder(const Source& leader, const Source& other);

struct ListedFiles {
    std::size_t column = 0;
    std::vector<Index> rows; ///< For each file.
};

/// The same for the rows of a table, if one of its columns that is not `used` lists the files.
std::optional<ListedFiles> partnersInTable(const Source& leader, const Table& table,
                                           const Names& used);

} // namespace thaw
