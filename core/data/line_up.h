#pragma once

#include "core/data/field.h"

namespace thaw {

/// Which of its stored rows the field with `keep_classes` keeps.
struct ChosenRows {
    const Field* field = nullptr;
    std::vector<bool> rows;
};

/// Leaves fields that are drawn together with the same examples on one side, or throws if their
/// lengths differ. `chosen` may be null.
void lineUp(const std::vector<Field*>& group, Selection Field::* side, const ChosenRows* chosen);

} // namespace thaw
