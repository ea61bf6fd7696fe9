#pragma once

#include "core/data/field.h"

namespace thaw {

/// What became of every file or row of a field, with its classes and their counts. A line that
/// starts with "- " belongs to the one above it.
Names accountOf(const Field& field);

/// The lines of that which tell of something left out or made up, each with its file.
Names warningsOf(const Field& field);

/// "1 row", "2,000 rows".
std::string countOfThings(Index count, std::string_view noun);

} // namespace thaw
