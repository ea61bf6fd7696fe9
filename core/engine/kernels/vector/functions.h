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

/// Eigen's takes three times as long. It is within one unit in the last place: e^x is 2^n e^r, with
/// a least-squares polynomial for r up to log(2) / 2.
THAW_INLINE Vec exponential(Vec x) {
    constexpr float kRounder = 0x1.8p23F; // Adding it leaves a whole number in the last bits.
    const Vec held = larger(splat(-104), smaller(splat(89), x));
    const Vec shifted = fused(held, splat(1.44269504F), splat(kRounder));
    const Vec n = shifted - kRounder;
    const Vec r = fused(n, splat(-1.42860682e-6F), fused(n, splat(-0.693145752F), held));
    Vec sum = splat(0.0013751314F);
    for (const float term :
         {0.00836894219F, 0.0416695372F, 0.166665182F, 0.499999886F, 1.0F, 1.0F}) {
        sum = fused(sum, r, splat(term));
    }
#if defined(__AVX512F__)
    return _mm512_scalef_ps(sum, n);
#else
    // In two halves, as 2^n itself may be no float.
    const IntVec whole =
        reinterpret_cast<IntVec>(shifted) - reinterpret_cast<IntVec>(splat(kRounder));
    const auto power = [](IntVec exponent) {
        return reinterpret_cast<Vec>((exponent + 127) << 23);
    };
    return sum * power(whole >> 1) * power(whole - (whole >> 1));
#endif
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

THAW_INLINE Vec clamped(Vec x, float least, float most) {
    return smaller(splat(most), larger(splat(least), x));
}

THAW_INLINE Vec hardSigmoid(Vec x) {
    return clamped(x + 3.0F, 0, 6) * (1 / 6.0F);
}

THAW_INLINE Vec sigmoid(Vec x) {
    return 1.0F / (1.0F + exponential(-x));
}

/// 1 + e^-x, by which a silu divides, in half the time. It is within 2e-7 of its size, and far
/// below 0, where a silu all but vanishes, within what the rounding of x itself makes.
THAW_INLINE Vec siluDivisor(Vec x) {
#if defined(__AVX512F__)
    const Vec power = x * -1.44269504F;
    const Vec fraction = _mm512_reduce_ps(power, _MM_FROUND_FLOOR);
    Vec sum = splat(0.00186712629F);
    for (const float term : {0.0090170383F, 0.0557999075F, 0.240164452F, 0.693151312F, 1.0F}) {
        sum = fused(sum, fraction, splat(term));
    }
    return 1.0F + _mm512_scalef_ps(sum, power);
#else
    return 1.0F + exponential(-x);
#endif
}

/// log(1 + x) for x of at least 0, exact for tiny x too.
THAW_INLINE Vec logOnePlus(Vec x) {
    const Vec sum = 1.0F + x;
    return sum == 1.0F ? x : logarithm(sum) * (x / (sum - 1.0F));
}

} // namespace thaw::THAW_BUILD
