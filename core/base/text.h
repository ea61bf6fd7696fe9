#pragma once

#include <cstdint>
#include <string>

namespace thaw {

/// "1,234,567".
std::string grouped(std::int64_t number);

/// "980", "45.8k", "11.7M".
std::string shortCount(std::int64_t count);

/// "512 bytes", "1.5 GiB".
std::string byteSize(double bytes);

} // namespace thaw
