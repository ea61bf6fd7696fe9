#pragma once

#include "core/base/names.h"

namespace thaw {

/// What an optimizer's `type` may be.
Names optimizerTypes();

/// The keys that an optimizer of this type takes. Without a type, those that any does.
Names optimizerKeys(std::string_view type = {});

} // namespace thaw
