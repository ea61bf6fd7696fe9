#include "core/engine/kernels/vector/finishing.h"

namespace thaw::THAW_BUILD {

namespace {

constexpr float kInverseRootOfTwo = 0.70710678F;
constexpr float kInverseRootOfTwoPi = 0.39894228F;
constexpr float kGeluScale = 0.79788456F;
constexpr float kGeluCubic = 0.044715F;

THAW_INLINE Vec normalShare(Vec x) {
    return 0.5F * (1.0F + errorFunction(x * kInverseRootOfTwo));
}

THAW_INLINE Vec geluTangent(Vec x) {
    return hyperbolicTangent(kGeluScale * (x + kGeluCubic * x * x * x));
}

/// Calls `use` with a function and its derivative; see Kernels::pointwiseBack for the argument of
/// the second. Where that is a choice between 0 and 1, it selects from the gradient `g` itself.
template <typename Use>
THAW_INLINE void withFunction(const Pointwise& function, Use use) {
    const float a = function.a;
    const float b = function.b;
    using enum Pointwise::Kind;
    switch (function.kind) {
    case Relu:
        return use([](Vec x) { return rectify(x); },
                   [](Vec y, Vec g) { return y > 0.0F ? g : Vec{}; });
    case LeakyRelu:
        return use([=](Vec x) { return x > 0.0F ? x : x * a; },
                   [=](Vec x, Vec g) { return x > 0.0F ? g : g * a; });
    case Tanh:
        return use([](Vec x) { return hyperbolicTangent(x); },
                   [](Vec y, Vec g) { return g * (1.0F - y * y); });
    case Sigmoid:
        return use([](Vec x) { return sigmoid(x); },
                   [](Vec y, Vec g) { return g * y * (1.0F - y); });
    case Gelu:
        return use([](Vec x) { return x * normalShare(x); },
                   [](Vec x, Vec g) {
                       const Vec density = kInverseRootOfTwoPi * exponential(-0.5F * x * x);
                       return g * fused(x, density, normalShare(x));
                   });
    case GeluTanh:
        return use([](Vec x) { return 0.5F * x * (1.0F + geluTangent(x)); },
                   [](Vec x, Vec g) {
                       const Vec t = geluTangent(x);
                       const Vec inner = kGeluScale * (1.0F + 3 * kGeluCubic * x * x);
                       return g * 0.5F * (1.0F + t + x * (1.0F - t * t) * inner);
                   });
    case Silu:
        return use([](Vec x) { return x / siluDivisor(x); },
                   [](Vec x, Vec g) {
                       const Vec s = 1.0F / siluDivisor(x);
                       return g * s * (1.0F + x * (1.0F - s));
                   });
    case Elu:
        return use([=](Vec x) { return x > 0.0F ? x : a * (exponential(x) - 1.0F); },
                   [=](Vec x, Vec g) { return x > 0.0F ? g : g * a * exponential(x); });
    case Softplus:
        return use([](Vec x) { return x > 20.0F ? x : logOnePlus(exponential(x)); },
                   [](Vec x, Vec g) { return g * sigmoid(x); });
    case HardSigmoid:
        return use([](Vec x) { return hardSigmoid(x); },
                   [](Vec x, Vec g) { return x * x < 9.0F ? g / 6.0F : Vec{}; });
    case HardSwish:
        return use([](Vec x) { return x * hardSigmoid(x); },
                   [](Vec x, Vec g) {
                       const Vec outside = x > 0.0F ? g : Vec{};
                       return x * x < 9.0F ? g * fused(x, splat(1 / 3.0F), splat(0.5F)) : outside;
                   });
    case Clamp:
        return use([=](Vec x) { return clamped(x, a, b); },
                   [=](Vec x, Vec g) {
                       const Vec above = x > a ? g : Vec{};
                       return x < b ? above : Vec{};
                   });
    case Affine:
        return use([=](Vec x) { return x * a + b; }, [=](Vec /*x*/, Vec g) { return g * a; });
    case Exp:
        return use([](Vec x) { return exponential(x); }, [](Vec y, Vec g) { return g * y; });
    case Log:
        return use([](Vec x) { return logarithm(x); }, [](Vec x, Vec g) { return g / x; });
    case Sqrt:
        return use([](Vec x) { return root(x); }, [](Vec y, Vec g) { return 0.5F * g / y; });
    case Abs:
        return use([](Vec x) { return x < 0.0F ? -x : x; },
                   [](Vec x, Vec g) {
                       const Vec negative = x < 0.0F ? -g : Vec{};
                       return x > 0.0F ? g : negative;
                   });
    case Square:
        return use([](Vec x) { return x * x; }, [](Vec x, Vec g) { return 2.0F * x * g; });
    }
}

THAW_KERNEL void pointwise(const Pointwise& function, const float* x, float* y, Index count) {
    withFunction(function, [&](auto forward, auto /*backward*/) {
        sweep(count, [&](auto at) { at.put(y, forward(at(x))); });
    });
}

THAW_KERNEL void pointwiseBack(const Pointwise& function, const float* point, const float* dy,
                               float* dx, Index count) {
    withFunction(function, [&](auto /*forward*/, auto backward) {
        sweep(count, [&](auto at) { at.put(dx, backward(at(point), at(dy))); });
    });
}

THAW_KERNEL void arithmetic(Arithmetic operation, const float* a, const float* b, float* out,
                            Index count) {
    switch (operation) {
    case Arithmetic::Add:
        return sweep(count, [&](auto at) { at.put(out, at(a) + at(b)); });
    case Arithmetic::Subtract:
        return sweep(count, [&](auto at) { at.put(out, at(a) - at(b)); });
    case Arithmetic::Multiply:
        return sweep(count, [&](auto at) { at.put(out, at(a) * at(b)); });
    case Arithmetic::Divide:
        return sweep(count, [&](auto at) { at.put(out, at(a) / at(b)); });
    }
}

template <typename Function>
THAW_INLINE void finishWith(const Finish f, const Rows x, float* y, Index yStep,
                            Function function) {
    for (Index row = 0; row < x.count; ++row) {
        sweep(x.columns, [&](auto at) {
            Vec v = at(x.first + row * x.step);
            if (f.scale != nullptr) {
                v = fused(v, at(f.scale), f.shift != nullptr ? at(f.shift) : -Vec{});
            }
            if (f.addend != nullptr) {
                v += at(f.addend + row * yStep);
            }
            at.put(y + row * yStep, function(v));
        });
    }
}

THAW_KERNEL void addProducts(const float* a, const float* b, float* sum, Index count) {
    sweep(count, [&](auto at) { at.put(sum, fused(at(a), at(b), at(sum))); });
}

} // namespace

THAW_KERNEL __attribute__((noinline)) void finishRows(const Finish& f, const Rows& x, float* y,
                                                      Index yStep) {
    if (f.function == nullptr) {
        finishWith(f, x, y, yStep, [](Vec v) { return v; });
        return;
    }
    withFunction(*f.function,
                 [&](auto forward, auto /*backward*/) { finishWith(f, x, y, yStep, forward); });
}

void addPointwiseKernels(Kernels& kernels) {
    kernels.pointwise = pointwise;
    kernels.pointwiseBack = pointwiseBack;
    kernels.arithmetic = arithmetic;
    kernels.finish = finishRows;
    kernels.addProducts = addProducts;
}

} // namespace thaw::THAW_BUILD
