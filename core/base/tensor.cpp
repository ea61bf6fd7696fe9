#include "core/base/tensor.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace thaw {

Index firstNotFinite(std::span<const float> numbers) {
    constexpr Index kBlock = 256; // Fixed blocks make vector code of it.
    Index at = 0;
    for (; at + kBlock <= std::ssize(numbers); at += kBlock) {
        int finite = 0;
        for (Index i = 0; i < kBlock; ++i) {
            finite += int{std::abs(numbers.begin()[at + i]) < INFINITY};
        }
        if (finite < kBlock) {
            break;
        }
    }
    return std::find_if(numbers.begin() + at, numbers.end(),
                        [](float x) { return !std::isfinite(x); }) -
           numbers.begin();
}

bool Tensor::operator==(const Tensor& other) const {
    return shape == other.shape && size() == other.size() &&
           (values.empty() ||
            std::memcmp(data(), other.data(), values.size() * sizeof(float)) == 0);
}

} // namespace thaw
