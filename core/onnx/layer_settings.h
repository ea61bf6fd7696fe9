#pragma once

#include "core/base/value.h"

namespace thaw {

/// A setting of a layer of that type: as `settings` has it, or else the catalogue's default, which
/// must be a plain value.
Value layerSetting(const std::string& type, const Value& settings, std::string_view key);

/// Sets it, unless `value` is the default.
void setLayerSetting(const std::string& type, Value& settings, const std::string& key,
                     double value);

} // namespace thaw
