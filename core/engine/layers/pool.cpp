#include "core/engine/layers/families.h"
#include "core/engine/layers/window.h"

namespace thaw {

namespace {

/// The input pixels under one window, and how many places it has within the padded input.
std::pair<Part, Index> coverage(const WindowAxis& axis, Index output) {
    const Index start = output * axis.stride - axis.before;
    const Index end = std::min(start + axis.kernel, axis.input + axis.after);
    return {{std::max<Index>(start, 0), std::min(end, axis.input)}, end - start};
}

/// The maximum or the mean of each window. A table lists the input pixels under each.
class Pool final : public Layer {
public:
    Pool(LayerSetup& setup, const Window& window, bool maximum)
        : m_window(window), m_images(setup.input()[0]), m_channels(setup.input()[1]),
          m_countsPadding(setup.flag("count_include_pad")), m_maximum(maximum) {
        setup.useChannelsLast();
        const auto taps = static_cast<double>(window.taps());
        const double listed = static_cast<double>(window.outputs()) * taps;
        if (listed > static_cast<double>(LayerSetup::kMostSize)) {
            fail({}, "its windows cover {:.0f} pixels in all, and the limit is {}", listed,
                 LayerSetup::kMostSize);
        }
        const Index outputs = setup.signature.output.size();
        setup.signature.keptForBackward = maximum ? outputs : 0;
        setup.signature.cost = kTouchCost * taps * static_cast<double>(outputs);
        setup.signature.ownFloats = listed;
    }

    void forward(const Pass& pass) override {
        forEachImage(pass.cpu(), [&](const PixelWindows& windows, Index in, Index out) {
            if (m_maximum) {
                pass.kernels().maxPool(windows, pass.input() + in, pass.output() + out,
                                       pass.goesBack ? pass.kept() + out : nullptr);
            } else {
                pass.kernels().averagePool(windows, pass.input() + in, pass.output() + out);
            }
        });
    }

    void backward(const Pass& pass) override {
        forEachImage(pass.cpu(), [&](const PixelWindows& windows, Index in, Index out) {
            pass.kernels().poolBack(windows, pass.outputGradient() + out,
                                    m_maximum ? pass.kept() + out : nullptr,
                                    pass.inputGradient() + in);
        });
    }

private:
    /// Calls body(windows, in, out) with the places of each image in the input and the output.
    template <typename Body>
    void forEachImage(Cpu& cpu, const Body& body) {
        constexpr Index kLeastPiece = 16384; // Floats that a thread takes on at a time.
        if (m_starts.empty()) {
            listWindows();
        }
        const PixelWindows windows{
            m_window.inputs(), m_window.outputs(), m_channels, m_starts.data(), m_pixels.data(),
            nullptr,           m_factors.data(),   m_tiled};
        cpu.splitFreely(m_images, 1 + kLeastPiece / (windows.inputs * m_channels),
                        kTouchCost * std::ssize(m_pixels) * m_channels, [&](Part part) {
                            for (Index image = part.begin; image < part.end; ++image) {
                                body(windows, image * windows.inputs * m_channels,
                                     image * windows.outputs * m_channels);
                            }
                        });
    }

    void listWindows() {
        const auto& [down, across] = m_window.axes;
        m_starts.push_back(0);
        for (Index output = 0; output < m_window.outputs(); ++output) {
            const auto [rows, height] = coverage(down, output / across.output);
            const auto [columns, width] = coverage(across, output % across.output);
            for (Index row = rows.begin; row < rows.end; ++row) {
                for (Index column = columns.begin; column < columns.end; ++column) {
                    m_pixels.push_back(
                        static_cast<Offset>((row * across.input + column) * m_channels));
                }
            }
            m_starts.push_back(static_cast<Offset>(m_pixels.size()));
            const Index divisor = m_countsPadding ? height * width : rows.size() * columns.size();
            m_factors.push_back(1 / static_cast<float>(divisor));
        }
        m_tiled = down.stride >= down.kernel && across.stride >= across.kernel &&
                  std::ssize(m_pixels) == m_window.inputs();
    }

    Window m_window;
    Index m_images;
    Index m_channels;
    bool m_countsPadding;
    bool m_maximum;
    bool m_tiled = false;
    std::vector<Offset> m_starts;
    std::vector<Offset> m_pixels;
    std::vector<float> m_factors;
};

template <int Dimensions, bool Maximum>
std::unique_ptr<Layer> makePool(LayerSetup& setup) {
    Window window = Window::read(setup, Dimensions);
    for (const WindowAxis& axis : window.axes) {
        if (axis.after > axis.kernel / 2) {
            fail({}, "its padding of {} is more than half its kernel of {}", axis.after,
                 axis.kernel);
        }
    }
    window.slide(setup.flag("ceil_mode"));
    setup.setOutput(window.shape(setup.input()[0], setup.input()[1], &WindowAxis::output));
    setup.signature.summary =
        fmt::format("{} pool {}", Maximum ? "Max" : "Average", window.kernelText());
    return std::make_unique<Pool>(setup, window, Maximum);
}

} // namespace

LayerTypes poolLayers() {
    const std::vector<Setting> maximum{
        {"kernel", "", "The window's size"},
        {"stride", "kernel", "The distance between windows"},
        {"padding", "0", "On each side, or \"same\""},
        {"ceil_mode", "false", "Whether a last window may hang over the end"}};
    std::vector<Setting> average = maximum;
    average.push_back({"count_include_pad", "true", "Whether padding counts in the divisor"});
    return {
        {"max_pool1d", "The largest number in each window", maximum, makePool<1, true>},
        {"max_pool2d", "The largest number in each window", maximum, makePool<2, true>},
        {"avg_pool1d", "The mean of each window", average, makePool<1, false>},
        {"avg_pool2d", "The mean of each window", average, makePool<2, false>},
        {"global_avg_pool", "The mean of each channel; the pooled axes go", {}, makeGlobalAverage}};
}

} // namespace thaw
