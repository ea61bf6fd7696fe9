#pragma once

#include "core/base/error.h"

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace thaw::fuzz {

/// A file in memory with these bytes, good until the next call.
std::filesystem::path fileWith(std::string_view bytes);

/// A reader may refuse its input with an Error. Anything else that it throws is a finding.
template <typename Read>
int tryReading(const std::uint8_t* data, std::size_t size, Read read) {
    try {
        read(std::string_view(reinterpret_cast<const char*>(data), size));
    } catch (const Error&) {
    }
    return 0;
}

} // namespace thaw::fuzz
