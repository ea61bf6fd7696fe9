#pragma once

#include "core/formats/byte_source.h"

#include <algorithm>
#include <string>
#include <vector>

namespace thaw::test {

template <typename Number>
std::string bytesOf(const std::vector<Number>& numbers, bool bigEndian = false) {
    std::string bytes;
    for (const Number& number : numbers) {
        std::string one(reinterpret_cast<const char*>(&number), sizeof number);
        if (bigEndian) {
            std::ranges::reverse(one);
        }
        bytes += one;
    }
    return bytes;
}

/// A .npy file. `shape` is a Python tuple.
inline std::string npyBytes(std::string_view type, std::string_view shape,
                            const std::string& numbers, bool fortran = false, char version = 1) {
    const std::string header =
        fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}\n", type,
                    fortran ? "True" : "False", shape);
    return std::string("\x93NUMPY") + version + '\0' +
           littleEndianBytes(header.size(), version == 1 ? 2 : 4) + header + numbers;
}

} // namespace thaw::test
