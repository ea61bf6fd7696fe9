#pragma once

#include "core/base/value.h"
#include "core/formats/table_numbers.h"

#include <memory>

namespace thaw {

/// Keeps the tables that have been read, so that fields of one table read it once.
class TableShelf {
public:
    std::shared_ptr<const Table> open(const std::filesystem::path& file, TableOptions options,
                                      const Progress& progress);

private:
    std::vector<std::pair<TableOptions, std::shared_ptr<const Table>>> m_tables;
};

/// What a field's keys say of its table, but for the columns that it wants.
TableOptions tableOptionsFrom(const Value& keys);
CellOptions cellOptionsFrom(const Value& keys);

} // namespace thaw
