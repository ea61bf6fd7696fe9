#include "core/engine/graph/layer_setup.h"
#include "core/engine/kernels/arrays.h"
#include "core/engine/layers/families.h"
#include "core/engine/layers/scalar_function.h"

#include <limits>

namespace thaw {

namespace {

using Function = Pointwise::Kind;

/// Sets up a layer whose output is like its input, number for number.
Index setUpPointwise(LayerSetup& setup) {
    setup.followLayout();
    setup.setOutput(setup.input());
    setup.signature.inPlace = true;
    return setup.port().size();
}

class PointwiseLayer final : public Layer {
public:
    PointwiseLayer(LayerSetup& setup, Function kind, double a = 0, double b = 0)
        : m_function{kind, static_cast<float>(a), static_cast<float>(b)},
          m_count(setUpPointwise(setup)) {
        const bool fromOutput = kind == Function::Relu || kind == Function::Tanh ||
                                kind == Function::Sigmoid || kind == Function::Exp ||
                                kind == Function::Sqrt;
        setup.signature.readsOutput = fromOutput;
        setup.signature.readsInputs = !fromOutput && kind != Function::Affine;
        setup.signature.joinsAt = Finishing::Function;
    }

    void forward(const Pass& pass) override {
        arrays::map(pass.cpu(), m_function, pass.input(), pass.output(), m_count);
    }

    void join(const Pass& /*pass*/, Finish& finish) override { finish.function = &m_function; }

    void backward(const Pass& pass) override {
        const float* at = pass.output() != nullptr ? pass.output() : pass.input();
        arrays::mapBack(pass.cpu(), m_function, at != nullptr ? at : pass.outputGradient(),
                        pass.outputGradient(), pass.inputGradient(), m_count);
    }

private:
    Pointwise m_function;
    Index m_count;
};

std::unique_ptr<Layer> makeLeakyRelu(LayerSetup& setup) {
    return std::make_unique<PointwiseLayer>(setup, Function::LeakyRelu, setup.number("slope"));
}

std::unique_ptr<Layer> makeElu(LayerSetup& setup) {
    return std::make_unique<PointwiseLayer>(setup, Function::Elu, setup.number("alpha"));
}

std::unique_ptr<Layer> makeClamp(LayerSetup& setup) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    const double least = setup.has("min") ? setup.number("min") : -kInfinity;
    const double most = setup.has("max") ? setup.number("max") : kInfinity;
    if (least > most) {
        fail({}, R"("min" is {}, which is above "max", {})", least, most);
    }
    if (setup.flag("inclusive")) {
        const auto low = static_cast<float>(least);
        const auto high = static_cast<float>(most);
        return makeFunction(
            setup, [=](float x) { return std::clamp(x, low, high); },
            [=](float x, float dy) { return x >= low && x <= high ? dy : 0; });
    }
    return std::make_unique<PointwiseLayer>(setup, Function::Clamp, least, most);
}

std::unique_ptr<Layer> makeScale(LayerSetup& setup) {
    const auto factor = static_cast<float>(setup.number("factor"));
    const auto offset = static_cast<float>(setup.number("offset"));
    const auto divisor = static_cast<float>(setup.number("divisor"));
    if (divisor == 1) {
        return std::make_unique<PointwiseLayer>(setup, Function::Affine, factor, offset);
    }
    return makeFunction(
        setup, [=](float x) { return (x * factor + offset) / divisor; },
        [=](float, float dy) { return dy * factor / divisor; });
}

std::unique_ptr<Layer> makeIdentity(LayerSetup& setup) {
    setUpPointwise(setup);
    return nullptr;
}

std::unique_ptr<Layer> makeStopGradient(LayerSetup& setup) {
    setup.signature.passage = Passage::Stopped;
    return makeIdentity(setup);
}

template <Function Kind, int... Constants>
LayerType plainActivation(std::string name, std::string help) {
    return {std::move(name),
            std::move(help),
            {},
            makeLayer<PointwiseLayer, Kind, Constants...>,
            1,
            1,
            true};
}

} // namespace

LayerTypes pointwiseLayers() {
    return {
        plainActivation<Function::Relu>("relu", "max(0, x)"),
        {"leaky_relu",
         "x, or slope * x below 0",
         {{"slope", "0.01", "The slope below 0"}},
         makeLeakyRelu,
         1,
         1,
         true},
        plainActivation<Function::Clamp, 0, 6>("relu6", "x, held between 0 and 6"),
        plainActivation<Function::Tanh>("tanh", "The hyperbolic tangent"),
        plainActivation<Function::Sigmoid>("sigmoid", "1 / (1 + exp(-x))"),
        plainActivation<Function::Gelu>("gelu", "x times the normal distribution function of x"),
        plainActivation<Function::GeluTanh>("gelu_tanh", "The approximation of gelu by tanh"),
        plainActivation<Function::Silu>("silu", "x * sigmoid(x)"),
        {"elu",
         "x, or alpha * (exp(x) - 1) below 0",
         {{"alpha", "1", "The scale below 0"}},
         makeElu,
         1,
         1,
         true},
        plainActivation<Function::Softplus>("softplus", "log(1 + exp(x))"),
        plainActivation<Function::HardSigmoid>("hard_sigmoid", "relu6(x + 3) / 6"),
        plainActivation<Function::HardSwish>("hard_swish", "x * hard_sigmoid(x)"),
        plainActivation<Function::Exp>("exp", "The exponential"),
        plainActivation<Function::Log>("log", "The natural logarithm"),
        plainActivation<Function::Sqrt>("sqrt", "The square root"),
        plainActivation<Function::Abs>("abs", "The magnitude"),
        plainActivation<Function::Square>("square", "x * x"),
        {"identity", "Its input, unchanged", {}, makeIdentity, 1, 1, true},
        {"clamp",
         "x, held between two bounds",
         {{"min", "none", "The lower bound"},
          {"max", "none", "The upper bound"},
          {"inclusive", "false", "Whether a number that lies on a bound gets its gradient"}},
         makeClamp},
        {"scale",
         "(factor * x + offset) / divisor",
         {{"factor", "1", "Multiplies each number"},
          {"offset", "0", "Is added after that"},
          {"divisor", "1", "Divides the sum"}},
         makeScale},
        {"stop_gradient", "Its input, with no gradient going back", {}, makeStopGradient},
    };
}

} // namespace thaw
