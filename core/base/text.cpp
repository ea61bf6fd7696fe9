#include "core/base/text.h"

#include <fmt/format.h>

#include <array>

namespace thaw {

std::string grouped(std::int64_t number) {
    std::string text = std::to_string(number);
    const std::size_t sign = number < 0 ? 1 : 0;
    for (std::size_t end = text.size(); end > sign + 3; end -= 3) {
        text.insert(end - 3, 1, ',');
    }
    return text;
}

std::string shortCount(std::int64_t count) {
    if (count < 1000) {
        return std::to_string(count);
    }
    constexpr std::array kUnits{'k', 'M', 'G', 'T'};
    double scaled = static_cast<double>(count) / 1000;
    std::size_t unit = 0;
    for (; scaled >= 999.95 && unit + 1 < kUnits.size(); ++unit) {
        scaled /= 1000;
    }
    return fmt::format("{:.1f}{}", scaled, kUnits[unit]);
}

std::string byteSize(double bytes) {
    if (bytes < 1024) {
        return fmt::format("{:.0f} bytes", bytes);
    }
    constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    std::size_t unit = 0;
    for (bytes /= 1024; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) {
        bytes /= 1024;
    }
    return fmt::format("{:.1f} {}", bytes, kUnits[unit]);
}

} // namespace thaw
