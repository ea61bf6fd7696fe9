#include "core/engine/kernels/portable/strips.h"

#include <unsupported/Eigen/SpecialFunctions>

#include <numbers>

namespace thaw::baseline {

namespace {

using enum Pointwise::Kind;

constexpr float kRootOfHalf = std::numbers::sqrt2_v<float> / 2;
constexpr float kPeakDensity = std::numbers::inv_sqrtpi_v<float> * kRootOfHalf;
constexpr float kCubic = 0.044715F;

Strip clamped(const Strip& x, float least, float most) {
    return (x < least).select(least, (x > most).select(most, x));
}

Strip normalShare(const Strip& x) {
    return 0.5F * (1 + (x * kRootOfHalf).erf());
}

Strip geluTangent(const Strip& x) {
    return (2 * kPeakDensity * (x + kCubic * x.cube())).tanh();
}

Strip valueOf(const Pointwise& f, const Strip& x) {
    switch (f.kind) {
    case Relu:
        return rectified(x);
    case LeakyRelu:
        return wherePositive(x, x, x * f.a);
    case Tanh:
        return x.tanh();
    case Sigmoid:
        return sigmoidOf(x);
    case Gelu:
        return x * normalShare(x);
    case GeluTanh:
        return 0.5F * x * (1 + geluTangent(x));
    case Silu:
        return x * sigmoidOf(x);
    case Elu:
        return (x > 0).select(x, Strip(f.a * x.expm1()));
    case Softplus:
        return (x > 20).select(x, Strip(x.exp().log1p()));
    case HardSigmoid:
        return clamped(x + 3, 0, 6) / 6;
    case HardSwish:
        return x * clamped(x + 3, 0, 6) / 6;
    case Clamp:
        return clamped(x, f.a, f.b);
    case Affine:
        return x * f.a + f.b;
    case Exp:
        return x.exp();
    case Log:
        return x.log();
    case Sqrt:
        return rootOf(x);
    case Abs:
        return x.abs();
    default:
        return x.square();
    }
}

/// `x` is as in Kernels::pointwiseBack. Where the slope is 0, not even a NaN of `g` passes.
Strip gradientOf(const Pointwise& f, const Strip& x, const Strip& g) {
    switch (f.kind) {
    case Relu:
        return wherePositive(x, g);
    case LeakyRelu:
        return wherePositive(x, g, g * f.a);
    case Tanh:
        return g * (1 - x.square());
    case Sigmoid:
        return g * x * (1 - x);
    case Gelu:
        return g * (normalShare(x) + x * kPeakDensity * (-0.5F * x.square()).exp());
    case GeluTanh: {
        const Strip t = geluTangent(x);
        return g * (0.5F * (1 + t) +
                    x * (1 - t.square()) * kPeakDensity * (1 + 3 * kCubic * x.square()));
    }
    case Silu: {
        const Strip s = sigmoidOf(x);
        return g * s * (1 + x * (1 - s));
    }
    case Elu:
        return (x > 0).select(g, Strip(g * f.a * x.exp()));
    case Softplus:
        return g * sigmoidOf(x);
    case HardSigmoid:
        return (x.abs() < 3).select(g / 6, 0);
    case HardSwish:
        return (x.abs() < 3).select(g * (x / 3 + 0.5F), (x > 0).select(g, 0));
    case Clamp:
        return (x > f.a && x < f.b).select(g, 0);
    case Affine:
        return g * f.a;
    case Exp:
        return g * x;
    case Log:
        return g / x;
    case Sqrt:
        return 0.5F * g / x;
    case Abs:
        return (x > 0).select(g, (x < 0).select(-g, 0));
    default:
        return 2 * x * g;
    }
}

void arithmetic(Arithmetic operation, const float* a, const float* b, float* out, Index count) {
    auto result = arrayAt(out, count);
    if (operation == Arithmetic::Add) {
        result = arrayAt(a, count) + arrayAt(b, count);
    } else if (operation == Arithmetic::Subtract) {
        result = arrayAt(a, count) - arrayAt(b, count);
    } else if (operation == Arithmetic::Multiply) {
        result = arrayAt(a, count) * arrayAt(b, count);
    } else {
        result = arrayAt(a, count) / arrayAt(b, count);
    }
}

auto dotsOfPairs(const float* a, const float* b, Index count) {
    return (Eigen::Array2Xf::Map(a, 2, count) * Eigen::Array2Xf::Map(b, 2, count))
        .colwise()
        .sum()
        .transpose();
}

} // namespace

void finishRows(const Finish& f, const Rows& x, float* y, Index yStep) {
    for (Index row = 0; row < x.count; ++row) {
        forStrips(x.columns, [&](StripPlace at) {
            Strip v = at(x.first + row * x.step);
            if (f.scale != nullptr) {
                v *= at(f.scale);
            }
            if (f.shift != nullptr) {
                v += at(f.shift);
            }
            if (f.addend != nullptr) {
                v += at(f.addend + row * yStep);
            }
            at.put(y + row * yStep, f.function != nullptr ? valueOf(*f.function, v) : v);
        });
    }
}

void addFunctions(Kernels& kernels) {
    kernels.pointwise = [](const Pointwise& f, const float* x, float* y, Index count) {
        forStrips(count, [&](StripPlace at) { at.put(y, valueOf(f, at(x))); });
    };
    kernels.pointwiseBack = [](const Pointwise& f, const float* x, const float* dy, float* dx,
                               Index count) {
        forStrips(count, [&](StripPlace at) { at.put(dx, gradientOf(f, at(x), at(dy))); });
    };
    kernels.arithmetic = arithmetic;
    kernels.finish = finishRows;
    kernels.addProducts = [](const float* a, const float* b, float* sum, Index count) {
        arrayAt(sum, count) += arrayAt(a, count) * arrayAt(b, count);
    };
    kernels.logMagnitude = [](const float* pairs, float* out, Index count) {
        arrayAt(out, count) = dotsOfPairs(pairs, pairs, count);
        forStrips(count, [&](StripPlace at) { at.put(out, Strip(rootOf(at(out))).log1p()); });
    };
    kernels.dotPairs = [](const float* a, const float* b, float* out, Index count) {
        arrayAt(out, count) = dotsOfPairs(a, b, count);
    };
    kernels.scalePairs = [](const float* pairs, const float* factors, float* out, Index count) {
        Eigen::Array2Xf::Map(out, 2, count) =
            Eigen::Array2Xf::Map(pairs, 2, count).rowwise() * arrayAt(factors, count).transpose();
    };
}

} // namespace thaw::baseline
