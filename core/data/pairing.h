#pragma once

#include "core/data/field.h"

namespace thaw {

/// Puts the examples of folders that are drawn together in one order, by the names of their files,
/// and so too the rows of a table that lists those files. Throws at a file without a partner.
void pairByName(const std::vector<Field*>& group, Selection Field::* side);

} // namespace thaw
