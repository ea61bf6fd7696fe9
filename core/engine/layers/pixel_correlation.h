#pragma once

#include "core/engine/layers/correlation.h"
#include "core/engine/layers/linear.h"

namespace thaw {

/// A window of one pixel that leaves none out, which is a dense layer on each.
class PixelCorrelation final : public Correlation {
public:
    static bool suits(const Sizes& sizes) {
        return sizes.groups == 1 && std::ranges::all_of(sizes.window.axes, [](WindowAxis axis) {
                   return axis.kernel == 1 && axis.stride == 1 && axis.before == 0 &&
                          axis.input == axis.output;
               });
    }

    PixelCorrelation(const Sizes& sizes, const Variable& weights)
        : m_linear(weights, nullptr), m_pixels(sizes.images * sizes.window.outputs()) {}

    Needs needs() const override {
        return {.own = m_linear.ownFloats(), .cost = m_linear.cost(m_pixels)};
    }

    void toY(Cpu& cpu, const float* x, const Result& y, float* /*scratch*/) override {
        apply(cpu, true, x, y);
    }

    void toX(Cpu& cpu, const float* y, const Result& x, float* /*scratch*/) override {
        apply(cpu, false, y, x);
    }

    void weightGradient(Cpu& cpu, const float* x, const float* y, float* gradient,
                        float* /*scratch*/) override {
        m_linear.variableGradients(cpu, x, y, m_pixels, gradient, nullptr);
    }

private:
    void apply(Cpu& cpu, bool towardsY, const float* from, const Result& to) {
        Product product = m_linear.productOn(cpu, towardsY, from, m_pixels, to.images);
        product.bias = to.bias;
        product.finish = to.finish;
        multiply(cpu, product);
    }

    Linear m_linear;
    Index m_pixels;
};

} // namespace thaw
