// Functions that are too rare to have vector kernels.
#include "core/graph/layer_setup.h"
#include "core/layers/channel_sums.h"
#include "core/layers/families.h"

#include <cmath>
#include <numbers>

namespace thaw {

namespace {

template <typename Body>
void forEachIndex(const Pass& pass, Index count, const Body& body) {
    pass.engine().split(count, 4 * kFunctionCost, [&](Part part) {
        for (Index i = part.begin; i < part.end; ++i) {
            body(i);
        }
    });
}

class ScalarFunction final : public Layer {
public:
    using Formula = float (*)(float);

    ScalarFunction(LayerSetup& setup, Formula value, Formula slope)
        : m_value(value), m_slope(slope), m_count(setup.port().size()) {
        setup.followLayout();
        setup.setOutput(setup.input());
        setup.signature.readsInputs = true;
    }

    void forward(const Pass& pass) override {
        forEachIndex(pass, m_count, [&](Index i) { pass.output()[i] = m_value(pass.input()[i]); });
    }

    void backward(const Pass& pass) override {
        forEachIndex(pass, m_count, [&](Index i) {
            pass.inputGradient()[i] = pass.outputGradient()[i] * m_slope(pass.input()[i]);
        });
    }

private:
    Formula m_value;
    Formula m_slope;
    Index m_count;
};

std::unique_ptr<Layer> makeSine(LayerSetup& setup) {
    return std::make_unique<ScalarFunction>(
        setup, [](float x) { return std::sin(x); }, [](float x) { return std::cos(x); });
}

std::unique_ptr<Layer> makeCosine(LayerSetup& setup) {
    return std::make_unique<ScalarFunction>(
        setup, [](float x) { return std::cos(x); }, [](float x) { return -std::sin(x); });
}

std::unique_ptr<Layer> makeErf(LayerSetup& setup) {
    return std::make_unique<ScalarFunction>(
        setup, [](float x) { return std::erf(x); },
        [](float x) { return 2 * std::numbers::inv_sqrtpi_v<float> * std::exp(-x * x); });
}

std::unique_ptr<Layer> makeCompare(LayerSetup& setup) {
    const std::string test = setup.choice("test", {"greater", "less", "equal"});
    const ScalarFunction::Formula value = test == "greater" ? +[](float x) { return float(x > 0); }
                                          : test == "less"  ? +[](float x) { return float(x < 0); }
                                                           : +[](float x) { return float(x == 0); };
    setup.signature.passage = Passage::Stopped;
    return std::make_unique<ScalarFunction>(setup, value, [](float) { return 0.0F; });
}

class Prelu final : public Layer {
public:
    explicit Prelu(LayerSetup& setup) {
        if (setup.flag("shared", true)) {
            m_view.inner = setup.port().size();
        } else {
            m_view = AxisView(setup.inputWithAxes(2, kMostAxes, "batch, channels, ..."), 1);
        }
        m_weight = &setup.variable("weight", {m_view.size}, Initial::constant(0.25F));
        setup.setOutput(setup.input());
        setup.signature.readsInputs = true;
    }

    void forward(const Pass& pass) override { applySlopes(pass, pass.input(), pass.output()); }

    void backward(const Pass& pass) override {
        sumByChannel(pass.engine(), m_view, pass.variableGradient(0), [&](Index at) {
            return pass.outputGradient()[at] * std::min(pass.input()[at], 0.0F);
        });
        if (pass.inputGradient() != nullptr) {
            applySlopes(pass, pass.outputGradient(), pass.inputGradient());
        }
    }

private:
    void applySlopes(const Pass& pass, const float* from, float* to) const {
        const float* x = pass.input();
        pass.engine().split(m_view.outer * m_view.size, kTouchCost * m_view.inner, [&](Part part) {
            for (Index row = part.begin; row < part.end; ++row) {
                const float slope = m_weight->data()[row % m_view.size];
                for (Index at = row * m_view.inner; at < (row + 1) * m_view.inner; ++at) {
                    to[at] = from[at] * (x[at] > 0 ? 1 : slope);
                }
            }
        });
    }

    AxisView m_view;
    const Variable* m_weight = nullptr;
};

/// The gradient goes to the first of equal maxima.
class Maximum final : public Layer {
public:
    explicit Maximum(LayerSetup& setup) {
        Shape shape = setup.inputWithAxes(2, kMostAxes, "batch, ...");
        const std::size_t axis = setup.axis("axis", -1, shape.size());
        m_view = AxisView(shape, axis);
        shape.erase(shape.begin() + static_cast<Index>(axis));
        setup.setOutput(shape);
        setup.signature.readsInputs = true;
        setup.signature.cost = kTouchCost * static_cast<double>(m_view.count());
    }

    void forward(const Pass& pass) override {
        forEachIndex(pass, m_view.outer * m_view.inner,
                     [&](Index i) { pass.output()[i] = pass.input()[winner(pass, i)]; });
    }

    void backward(const Pass& pass) override {
        std::fill_n(pass.inputGradient(), m_view.count(), 0.0F);
        forEachIndex(pass, m_view.outer * m_view.inner, [&](Index i) {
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

LayerTypes functionLayers() {
    return {{"prelu",
             "leaky_relu with a slope that is learnt",
             {{"shared", "true", "Whether all channels have one slope"}},
             makeLayer<Prelu>},
            {"sin", "The sine", {}, makeSine},
            {"cos", "The cosine", {}, makeCosine},
            {"erf", "The error function", {}, makeErf},
            {"compare",
             "1 where its input passes a test against 0, and else 0; no gradient goes back",
             {{"test", "\"greater\"", R"(Or "less" or "equal")"}},
             makeCompare},
            {"max", "The largest along an axis", {{"axis", "-1", "The axis"}}, makeLayer<Maximum>}};
}

} // namespace thaw
