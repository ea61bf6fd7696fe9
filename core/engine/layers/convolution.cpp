#include "core/base/text.h"
#include "core/engine/kernels/arrays.h"
#include "core/engine/layers/depthwise_correlation.h"
#include "core/engine/layers/direct_correlation.h"
#include "core/engine/layers/families.h"
#include "core/engine/layers/pixel_correlation.h"
#include "core/engine/layers/winograd_correlation.h"

namespace thaw {

namespace {

/// The sizes of a transposed convolution are those of the convolution that would undo its shape.
void reverseWindow(const LayerSetup& setup, Window& window) {
    if (const Value* padding = setup.table().find("padding"); padding && padding->isString()) {
        padding->reject("a whole number");
    }
    const auto extra = window.readPair(setup, "output_padding", 0);
    for (std::size_t i = 0; i < 2; ++i) {
        WindowAxis& axis = window.axes[i];
        if (extra[i] >= std::max(axis.stride, axis.dilation)) {
            setup.table().at("output_padding").reject("below the stride");
        }
        axis.output = axis.input;
        axis.input = (axis.output - 1) * axis.stride - 2 * axis.before + axis.span() + extra[i];
        if (axis.input < 1 || axis.input > LayerSetup::kMostSize) {
            fail({}, "with the input {} its output would have a size of {}",
                 shapeText(setup.input()), axis.input);
        }
    }
}

Correlation::Sizes convolutionSizes(const LayerSetup& setup, int dimensions, bool transposed) {
    Window window = Window::read(setup, dimensions);
    transposed ? reverseWindow(setup, window) : window.slide();
    const Index inputs = setup.input()[1];
    const Index outputs = setup.count("channels");
    const Index groups = setup.count("groups");
    if (inputs % groups != 0 || outputs % groups != 0) {
        fail({}, "{} groups do not divide both its {} input channels and its {} output channels",
             groups, inputs, outputs);
    }
    return {window, setup.input()[0], transposed ? outputs : inputs, transposed ? inputs : outputs,
            groups};
}

Initial convolutionInitial(const Correlation::Sizes& sizes) {
    const Index channels = sizes.xChannels / sizes.groups;
    return Initial::forInputs(static_cast<double>(channels) *
                              static_cast<double>(sizes.window.taps()));
}

const Variable& declareKernel(LayerSetup& setup, const Correlation::Sizes& sizes) {
    const Shape shape =
        sizes.window.shape(sizes.yChannels, sizes.xChannels / sizes.groups, &WindowAxis::kernel);
    if (elementCount(shape) > LayerSetup::kMostSize) {
        fail({}, "its weight {} would need {} of memory, and the limit for a convolution is 4 GiB",
             shapeText(shape), byteSize(4.0 * static_cast<double>(elementCount(shape))));
    }
    return setup.variable("weight", shape, convolutionInitial(sizes));
}

std::unique_ptr<Correlation> makeCorrelation(LayerSetup& setup, const Correlation::Sizes& sizes) {
    const Variable& weights = declareKernel(setup, sizes);
    if (PixelCorrelation::suits(sizes)) {
        return std::make_unique<PixelCorrelation>(sizes, weights);
    }
    if (WinogradCorrelation::suits(sizes)) {
        return std::make_unique<WinogradCorrelation>(sizes, weights, setup.threads());
    }
    if (DepthwiseCorrelation::suits(sizes)) {
        return std::make_unique<DepthwiseCorrelation>(sizes, weights);
    }
    return std::make_unique<DirectCorrelation>(sizes, weights);
}

class Convolution final : public Layer {
public:
    Convolution(LayerSetup& setup, int dimensions, bool transposed)
        : Convolution(setup, convolutionSizes(setup, dimensions, transposed), transposed) {}

    void forward(const Pass& pass) override {
        across(pass, !m_transposed, pass.input(),
               {pass.output(), m_bias != nullptr ? m_bias->data() : nullptr, pass.finish});
    }

    void backward(const Pass& pass) override {
        const float* dy = pass.outputGradient();
        if (m_bias != nullptr && pass.variableGradient(1) != nullptr) {
            arrays::columnSums(pass.cpu(), dy, m_pixels, m_bias->size(), pass.variableGradient(1));
        }
        if (float* dWeight = pass.variableGradient(0)) {
            m_correlation->weightGradient(pass.cpu(), m_transposed ? dy : pass.input(),
                                          m_transposed ? pass.input() : dy, dWeight,
                                          pass.scratch());
        }
        if (float* dx = pass.inputGradient()) {
            across(pass, m_transposed, dy, {dx});
        }
    }

private:
    Convolution(LayerSetup& setup, const Correlation::Sizes& sizes, bool transposed)
        : m_correlation(makeCorrelation(setup, sizes)), m_transposed(transposed) {
        const Index channels = transposed ? sizes.xChannels : sizes.yChannels;
        if (setup.flag("bias")) {
            m_bias = &setup.variable("bias", {channels}, convolutionInitial(sizes));
        }
        setup.useChannelsLast();
        setup.setOutput(sizes.window.shape(sizes.images, channels,
                                           transposed ? &WindowAxis::input : &WindowAxis::output));
        Signature& signature = setup.signature;
        m_pixels = signature.output.size() / channels;
        signature.summary = fmt::format("{} {}, {}", transposed ? "Transposed conv" : "Conv",
                                        channels, sizes.window.kernelText());
        signature.readsInputsForVariables = true;
        signature.takesFinish = transposed ? Finishing::None : Finishing::Channels;
        const Correlation::Needs needs = m_correlation->needs();
        signature.forwardScratch = transposed ? needs.toX : needs.toY;
        signature.backwardScratch = std::max(needs.forWeights, transposed ? needs.toY : needs.toX);
        signature.cost = needs.cost;
        signature.ownFloats = needs.own;
    }

    void across(const Pass& pass, bool towardsY, const float* from, const Correlation::Result& to) {
        if (towardsY) {
            m_correlation->toY(pass.cpu(), from, to, pass.scratch());
        } else {
            m_correlation->toX(pass.cpu(), from, to, pass.scratch());
        }
    }

    std::unique_ptr<Correlation> m_correlation;
    bool m_transposed;
    const Variable* m_bias = nullptr;
    Index m_pixels = 0;
};

} // namespace

LayerTypes convolutionLayers() {
    const auto settingsWith = [](const std::vector<Setting>& padding) {
        std::vector<Setting> settings{
            {"channels", "", "Output channels"},
            {"kernel", "", "The window's size; sizes may be lists, one for each dimension"},
            {"stride", "1", "The distance between windows"},
            {"dilation", "1", "The distance between a window's taps"},
            {"groups", "1", "Into how many separate groups the channels fall"},
            {"bias", "true", "Whether it adds a bias"}};
        settings.insert(settings.begin() + 3, padding.begin(), padding.end());
        return settings;
    };
    const auto plain = settingsWith({{"padding", "0", "Zeros on each side, or \"same\""}});
    const auto transposed = settingsWith({{"padding", "0", "Is cut from each side of the output"},
                                          {"output_padding", "0", "Is added to the output's end"}});
    return {{"conv1d", "A convolution over batch, channels, length", plain,
             makeLayer<Convolution, 1, false>},
            {"conv2d", "A convolution over batch, channels, height, width", plain,
             makeLayer<Convolution, 2, false>},
            {"conv_transpose1d", "A transposed convolution, which lengthens", transposed,
             makeLayer<Convolution, 1, true>},
            {"conv_transpose2d", "A transposed convolution, which enlarges", transposed,
             makeLayer<Convolution, 2, true>}};
}

} // namespace thaw
