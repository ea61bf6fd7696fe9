#pragma once

#include "core/data/field_info.h"

class QWidget;

namespace thaw {

/// Shows what became of every file and row of each field.
void showAccount(const DataInfo& fields, QWidget* parent);

} // namespace thaw
