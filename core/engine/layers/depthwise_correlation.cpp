#include "core/engine/layers/depthwise_correlation.h"

namespace thaw {

namespace {

/// The pixel of the other side that a tap joins to this one, or -1.
Index pixelAcross(const WindowAxis& axis, bool towardsY, Index pixel, Index tap) {
    const Index shift = tap * axis.dilation - axis.before;
    if (!towardsY && (pixel - shift) % axis.stride != 0) {
        return -1;
    }
    const Index other = towardsY ? pixel * axis.stride + shift : (pixel - shift) / axis.stride;
    return other >= 0 && other < (towardsY ? axis.input : axis.output) ? other : -1;
}

/// Calls body(windows, place of their image's inputs, place of their outputs) for some of the
/// outputs of all images.
template <typename Body>
void forEachImageIn(const PixelWindows& whole, Part outputs, const Body& body) {
    for (Index first = outputs.begin; first < outputs.end;) {
        PixelWindows some = whole;
        some.starts += first % whole.outputs;
        some.outputs = std::min(outputs.end - first, whole.outputs - first % whole.outputs);
        body(some, first / whole.outputs * whole.inputs * whole.channels, first * whole.channels);
        first += some.outputs;
    }
}

} // namespace

bool DepthwiseCorrelation::suits(const Sizes& sizes) {
    constexpr Index kMostListed = Index{1} << 26;
    const Window& window = sizes.window;
    return sizes.groups > 1 && sizes.xChannels == sizes.groups && sizes.yChannels == sizes.groups &&
           window.taps() <= kMostListed / window.outputs();
}

Correlation::Needs DepthwiseCorrelation::needs() const {
    const Window& window = m_sizes.window;
    const Index weights = m_weights.size();
    return {weights, weights, weights, 4.0 * static_cast<double>(window.outputs() * window.taps()),
            4.0 * static_cast<double>(m_sizes.images * window.outputs()) *
                static_cast<double>(weights)};
}

PixelWindows DepthwiseCorrelation::windows(bool towardsY) {
    const Window& window = m_sizes.window;
    const auto& [down, across] = window.axes;
    const Index channels = m_sizes.groups;
    const Index outputs = towardsY ? window.outputs() : window.inputs();
    const auto [width, otherWidth] =
        towardsY ? std::pair(across.output, across.input) : std::pair(across.input, across.output);
    Table& table = towardsY ? m_toY : m_toX;
    if (table.starts.empty()) {
        table.starts.push_back(0);
        for (Index pixel = 0; pixel < outputs; ++pixel) {
            for (Index tap = 0; tap < window.taps(); ++tap) {
                const Index row = pixelAcross(down, towardsY, pixel / width, tap / across.kernel);
                const Index column =
                    pixelAcross(across, towardsY, pixel % width, tap % across.kernel);
                if (row >= 0 && column >= 0) {
                    table.pixels.push_back(
                        static_cast<Offset>((row * otherWidth + column) * channels));
                    table.taps.push_back(static_cast<Offset>(tap * channels));
                }
            }
            table.starts.push_back(static_cast<Offset>(table.pixels.size()));
        }
    }
    return {.inputs = towardsY ? window.inputs() : window.outputs(),
            .outputs = outputs,
            .channels = channels,
            .starts = table.starts.data(),
            .pixels = table.pixels.data(),
            .taps = table.taps.data()};
}

void DepthwiseCorrelation::toY(Cpu& cpu, const float* x, float* y, const float* bias,
                               float* scratch) {
    apply(cpu, true, x, y, bias, scratch);
}

void DepthwiseCorrelation::toX(Cpu& cpu, const float* y, float* x, const float* bias,
                               float* scratch) {
    apply(cpu, false, y, x, bias, scratch);
}

void DepthwiseCorrelation::apply(Cpu& cpu, bool towardsY, const float* from, float* to,
                                 const float* bias, float* scratch) {
    const Kernels& kernels = cpu.kernels();
    const PixelWindows whole = windows(towardsY);
    const Index taps = m_sizes.window.taps();
    kernels.transpose(m_weights.data(), taps, whole.channels, taps, scratch, whole.channels,
                      nullptr, false);
    const Index count = m_sizes.images * whole.outputs;
    cpu.splitRows(count, whole.channels, needs().cost / static_cast<double>(count), [&](Part part) {
        forEachImageIn(whole, part, [&](const PixelWindows& some, Index in, Index out) {
            kernels.depthwise(some, from + in, scratch, bias, to + out);
        });
    });
}

void DepthwiseCorrelation::weightGradient(Cpu& cpu, const float* x, const float* y, float* gradient,
                                          float* scratch) {
    const Kernels& kernels = cpu.kernels();
    const PixelWindows whole = windows(true);
    const Index size = m_weights.size();
    const Index count = m_sizes.images * whole.outputs;
    cpu.sumArrays(count, needs().cost / static_cast<double>(count), size, scratch,
                  [&](Part part, float* sums) {
                      std::fill_n(sums, size, 0.0F);
                      forEachImageIn(whole, part,
                                     [&](const PixelWindows& some, Index in, Index out) {
                                         kernels.depthwiseBack(some, x + in, y + out, sums);
                                     });
                  });
    const Index taps = m_sizes.window.taps();
    kernels.transpose(scratch, whole.channels, taps, whole.channels, gradient, taps, nullptr,
                      false);
}

} // namespace thaw
