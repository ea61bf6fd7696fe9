#pragma once

#include "core/data/source.h"

namespace thaw {

/// Sets the numbers and the columns of a source that has its table.
void readColumns(Source& source, const Value& keys, const SourceContext& context);

} // namespace thaw
