#pragma once

#include "core/engine/kernels/vector/vec.h"

#include <Eigen/Core>
#include <unsupported/Eigen/SpecialFunctions>

namespace thaw::THAW_BUILD {

/// Applies one of Eigen's functions to exactly one packet, which keeps it off its scalar paths.
template <typename Function>
THAW_INLINE Vec throughEigen(Vec x, Function function) {
    using Lanes = Eigen::Array<float, kWidth, 1>;
    Lanes in;
    store(in.data(), x);
    const Lanes out = function(in);
    return load(out.data());
}

THAW_INLINE Vec exponential(Vec x) {
    return throughEigen(x, [](const auto& lanes) { return lanes.exp(); });
}

THAW_INLINE Vec logarithm(Vec x) {
    return throughEigen(x, [](const auto& lanes) { return lanes.log(); });
}

THAW_INLINE Vec hyperbolicTangent(Vec x) {
    return throughEigen(x, [](const auto& lanes) { return lanes.tanh(); });
}

THAW_INLINE Vec errorFunction(Vec x) {
    return throughEigen(x, [](const auto& lanes) { return lanes.erf(); });
}

THAW_INLINE Vec sigmoid(Vec x) {
    return 1.0F / (1.0F + exponential(-x));
}

/// log(1 + x) for x of at least 0, exact for tiny x too.
THAW_INLINE Vec logOnePlus(Vec x) {
    const Vec sum = 1.0F + x;
    return sum == 1.0F ? x : logarithm(sum) * (x / (sum - 1.0F));
}

} // namespace thaw::THAW_BUILD
