#pragma once

#include "core/engine/kernels/vector/vec.h"

#include <utility>

namespace thaw::THAW_BUILD {

/// Lane i of the result is lane Pick::lane(i) of a followed by b.
template <typename Pick, int... Lanes>
THAW_INLINE Vec pickLanes(Vec a, Vec b, std::integer_sequence<int, Lanes...> /*lanes*/) {
    return __builtin_shufflevector(a, b, Pick::lane(Lanes)...);
}

template <typename Pick>
THAW_INLINE Vec pick(Vec a, Vec b) {
    return pickLanes<Pick>(a, b, std::make_integer_sequence<int, kWidth>());
}

/// Interleaves the lower (0) or upper (1) halves.
template <int Half>
struct Zip {
    static constexpr int lane(int i) { return Half * kWidth / 2 + i / 2 + i % 2 * kWidth; }
};

/// Takes the even (0) or odd (1) lanes.
template <int Parity>
struct Unzip {
    static constexpr int lane(int i) { return 2 * i + Parity; }
};

/// Of the blocks of Size lanes, takes in turn a's and b's even (0) or odd (1) ones.
template <int Size, int Parity>
struct Blocks {
    static constexpr int lane(int i) {
        return (i & ~Size) + Parity * Size + ((i & Size) != 0 ? kWidth : 0);
    }
};

} // namespace thaw::THAW_BUILD
