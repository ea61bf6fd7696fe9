#include "core/engine/graph/layer_setup.h"
#include "core/engine/layers/axis_view.h"
#include "core/engine/layers/families.h"

#include <algorithm>
#include <cmath>

namespace thaw {

namespace {

class AxisSum final : public Layer {
public:
    AxisSum(LayerSetup& setup, bool mean) {
        Shape shape = setup.input();
        const std::size_t axis = setup.axis("axis", shape.size());
        m_view = AxisView(shape, axis);
        m_share = mean ? 1 / static_cast<float>(m_view.size) : 1;
        shape[axis] = 1;
        if (!setup.flag("keep") && shape.size() > 1) {
            shape.erase(shape.begin() + static_cast<Index>(axis));
        }
        setup.setOutput(shape);
        setup.signature.cost = kTouchCost * static_cast<double>(m_view.count());
    }

    /// Over the pixels of images.
    explicit AxisSum(LayerSetup& setup) {
        const Shape& shape = setup.inputWithAxes(3, kMostAxes, "batch, channels, length...");
        m_view = AxisView({shape[0], elementCount(shape, 2, shape.size()), shape[1]}, 1);
        m_share = 1 / static_cast<float>(m_view.size);
        setup.useChannelsLast();
        setup.setOutput({shape[0], shape[1]});
        setup.signature.summary = "Global average";
        setup.signature.cost = kTouchCost * static_cast<double>(m_view.count());
    }

    void forward(const Pass& pass) override {
        const Kernels& kernels = pass.kernels();
        const Index inner = m_view.inner;
        forEachBlock(pass, [&](Index block) {
            const float* x = pass.input() + block * m_view.size * inner;
            float* y = pass.output() + block * inner;
            if (inner == 1) {
                *y = static_cast<float>(kernels.sum(x, m_view.size)) * m_share;
            } else {
                kernels.columnSums(x, m_view.size, inner, inner, y);
                kernels.pointwise({Pointwise::Kind::Affine, m_share}, y, y, inner);
            }
        });
    }

    void backward(const Pass& pass) override {
        const Index inner = m_view.inner;
        forEachBlock(pass, [&](Index block) {
            const float* dy = pass.outputGradient() + block * inner;
            float* dx = pass.inputGradient() + block * m_view.size * inner;
            if (inner == 1) {
                std::fill_n(dx, m_view.size, *dy * m_share);
                return;
            }
            pass.kernels().pointwise({Pointwise::Kind::Affine, m_share}, dy, dx, inner);
            pass.kernels().finish({}, {dx, 0, nullptr, m_view.size - 1, inner}, dx + inner, inner);
        });
    }

private:
    template <typename Body>
    void forEachBlock(const Pass& pass, const Body& body) const {
        pass.cpu().forEach(m_view.outer, kTouchCost * m_view.size * m_view.inner, body);
    }

    AxisView m_view;
    float m_share = 1;
};

/// The gradient goes to the first of equal maxima.
class Maximum final : public Layer {
public:
    explicit Maximum(LayerSetup& setup) {
        Shape shape = setup.inputWithAxes(2, kMostAxes, "batch, ...");
        const std::size_t axis = setup.axis("axis", shape.size());
        m_view = AxisView(shape, axis);
        shape.erase(shape.begin() + static_cast<Index>(axis));
        setup.setOutput(shape);
        setup.signature.readsInputs = true;
        setup.signature.cost = kTouchCost * static_cast<double>(m_view.count());
    }

    void forward(const Pass& pass) override {
        pass.cpu().forEach(m_view.outer * m_view.inner, kFunctionCost * m_view.size,
                           [&](Index i) { pass.output()[i] = pass.input()[winner(pass, i)]; });
    }

    void backward(const Pass& pass) override {
        std::fill_n(pass.inputGradient(), m_view.count(), 0.0F);
        pass.cpu().forEach(m_view.outer * m_view.inner, kFunctionCost * m_view.size, [&](Index i) {
            pass.inputGradient()[winner(pass, i)] = pass.outputGradient()[i];
        });
    }

private:
    Index winner(const Pass& pass, Index output) const {
        const float* x = pass.input();
        Index best = output / m_view.inner * m_view.size * m_view.inner + output % m_view.inner;
        for (Index i = 1, at = best + m_view.inner; i < m_view.size; ++i, at += m_view.inner) {
            best = x[at] > x[best] || std::isnan(x[at]) ? at : best;
        }
        return best;
    }

    AxisView m_view;
};

} // namespace

std::unique_ptr<Layer> makeGlobalAverage(LayerSetup& setup) {
    return makeLayer<AxisSum>(setup);
}

LayerTypes reductionLayers() {
    const std::vector<Setting> settings{{"axis", "-1", "The axis"},
                                        {"keep", "false", "Whether the axis stays, with size 1"}};
    return {{"mean", "The mean along an axis", settings, makeLayer<AxisSum, true>},
            {"sum", "The sum along an axis", settings, makeLayer<AxisSum, false>},
            {"max", "The largest along an axis", {{"axis", "-1", "The axis"}}, makeLayer<Maximum>}};
}

} // namespace thaw
