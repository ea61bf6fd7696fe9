#pragma once

#include <cstddef>
#include <cstdint>

namespace thaw {

/// How a file stores one number.
struct ElementType {
    enum class Kind { Bool, Signed, Unsigned, Float, BrainFloat };

    Kind kind = Kind::Float;
    std::size_t size = 4; ///< In bytes: 1, 2, 4 or 8, and at least 2 for a float.
    bool bigEndian = false;

    bool whole() const { return kind != Kind::Float && kind != Kind::BrainFloat; }
};

/// The number that the bits of a float16 or of a bfloat16 stand for.
float fromHalf(std::uint16_t half);
float fromBrainFloat(std::uint16_t upper);

/// Rounds `count` stored numbers to the nearest floats. `bytes` need not be aligned.
void convertToFloats(ElementType type, const char* bytes, std::size_t count, float* out);

} // namespace thaw
