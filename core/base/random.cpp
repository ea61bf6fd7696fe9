#include "core/base/random.h"

#include <cmath>
#include <numbers>

namespace thaw {

Random Random::derive(std::string_view tag) const {
    Random stream = derive(tag.size());
    for (const char letter : tag) {
        stream = stream.derive(static_cast<unsigned char>(letter));
    }
    return stream;
}

float Random::normal(std::uint64_t index) const {
    // Box and Muller's transform, on the two halves of one draw.
    const std::uint64_t draw = bits(index);
    const float radius = static_cast<float>((draw >> 40) + 1) * 0x1p-24F;
    const float turn = static_cast<float>(draw & 0xFFFFFF) * 0x1p-24F;
    return std::sqrt(-2 * std::log(radius)) * std::cos(2 * std::numbers::pi_v<float> * turn);
}

} // namespace thaw
