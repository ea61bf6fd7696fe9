#pragma once

#include <string_view>

namespace thaw {

/// Such as "1.0.0".
std::string_view version();

} // namespace thaw
