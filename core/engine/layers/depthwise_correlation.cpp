#include "core/engine/layers/depthwise_correlation.h"

#include "core/engine/kernels/finish.h"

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

bool canSlide(const Window& window) {
    const auto& [down, across] = window.axes;
    return down.kernel <= SlidingRow::kMostSources &&
           (across.kernel == 3 || across.kernel == 5 || across.kernel == 7) && across.stride <= 2 &&
           across.dilation == 1 && across.output >= 4;
}

} // namespace

bool DepthwiseCorrelation::suits(const Sizes& sizes) {
    constexpr Index kMostListed = Index{1} << 26;
    const Window& window = sizes.window;
    const Index group = sizes.xChannels / sizes.groups;
    return sizes.groups > 1 && sizes.xChannels == sizes.yChannels &&
           (group == 1 ? window.taps() <= kMostListed / window.outputs()
                       : 8 % group == 0 && canSlide(window) && window.axes[1].kernel == 3);
}

DepthwiseCorrelation::DepthwiseCorrelation(const Sizes& sizes, const Variable& weights)
    : m_sizes(sizes), m_weights(weights), m_group(sizes.xChannels / sizes.groups) {
    if (m_group > 1) {
        m_direct.emplace(sizes, weights);
    }
}

Correlation::Needs DepthwiseCorrelation::needs() const {
    const Window& window = m_sizes.window;
    const Index weights = m_group * turnStep();
    if (m_direct) {
        const Needs direct = m_direct->needs();
        return {std::max(direct.toY, weights), std::max(direct.toX, weights),
                std::max(direct.forWeights, weights), direct.own, direct.cost};
    }
    return {weights, weights, weights, 4.0 * static_cast<double>(window.outputs() * window.taps()),
            4.0 * static_cast<double>(m_sizes.images * window.outputs()) *
                static_cast<double>(weights)};
}

Index DepthwiseCorrelation::turnStep() const {
    const Index weights = m_sizes.window.taps() * m_sizes.xChannels;
    return m_group == 1 ? weights : oddLines(weights);
}

bool DepthwiseCorrelation::slides(const Kernels& kernels) const {
    return kernels.slide != nullptr && canSlide(m_sizes.window);
}

template <typename Use>
void DepthwiseCorrelation::forEachWeight(Cpu& cpu, bool towardsY, const Use& use) const {
    const Index channels = m_sizes.xChannels;
    const Index taps = m_sizes.window.taps();
    cpu.forEach(m_group, 2 * kTouchCost * channels * taps,
                [&, group = m_group, step = turnStep()](Index turn) {
                    for (Index channel = 0; channel < channels; ++channel) {
                        const Index ofY = towardsY ? channel ^ turn : channel;
                        const Index first = (ofY * group + ((ofY ^ turn) & (group - 1))) * taps;
                        for (Index tap = 0; tap < taps; ++tap) {
                            use(first + tap, turn * step + tap * channels + channel);
                        }
                    }
                });
}

template <typename Use>
void DepthwiseCorrelation::forEachRow(bool towardsY, const float* from, Part rows,
                                      const Use& use) const {
    const auto& [down, across] = m_sizes.window.axes;
    const auto own = towardsY ? &WindowAxis::output : &WindowAxis::input;
    const auto other = towardsY ? &WindowAxis::input : &WindowAxis::output;
    std::array<SlidingRow::Source, SlidingRow::kMostSources> sources{};
    SlidingRow row{m_sizes.xChannels, across.*own,   across.*other, across.kernel,
                   across.stride,     across.before, !towardsY,     0,
                   sources.data(),    m_group,       turnStep()};
    for (Index line = rows.begin; line < rows.end; ++line) {
        const Index top = line / down.*own * down.*other;
        row.count = 0;
        for (Index tap = 0; tap < down.kernel; ++tap) {
            if (const Index source = pixelAcross(down, towardsY, line % down.*own, tap);
                source >= 0) {
                sources[row.count++] = {from + (top + source) * row.sourceWidth * row.channels,
                                        tap * across.kernel * row.channels};
            }
        }
        use(row, line * row.width);
    }
}

PixelWindows DepthwiseCorrelation::windows(bool towardsY) {
    const Window& window = m_sizes.window;
    const auto& [down, across] = window.axes;
    const Index channels = m_sizes.xChannels;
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

void DepthwiseCorrelation::toY(Cpu& cpu, const float* x, const Result& y, float* scratch) {
    apply(cpu, true, x, y, scratch);
}

void DepthwiseCorrelation::toX(Cpu& cpu, const float* y, const Result& x, float* scratch) {
    apply(cpu, false, y, x, scratch);
}

void DepthwiseCorrelation::apply(Cpu& cpu, bool towardsY, const float* from, const Result& to,
                                 float* scratch) {
    const Kernels& kernels = cpu.kernels();
    const Index channels = m_sizes.xChannels;
    const Index taps = m_sizes.window.taps();
    if (!m_direct) {
        kernels.transpose(m_weights.data(), taps, channels, taps, scratch, channels, nullptr,
                          false);
    } else if (slides(kernels)) {
        forEachWeight(cpu, towardsY, [=, weights = m_weights.data()](Index stored, Index place) {
            scratch[place] = weights[stored];
        });
    } else {
        return towardsY ? m_direct->toY(cpu, from, to, scratch)
                        : m_direct->toX(cpu, from, to, scratch);
    }
    if (slides(kernels)) {
        const auto& [down, across] = m_sizes.window.axes;
        const Index rows = m_sizes.images * (towardsY ? down.output : down.input);
        cpu.splitRows(rows, across.output * channels, needs().cost / static_cast<double>(rows),
                      [&](Part part) {
                          forEachRow(towardsY, from, part, [&](const SlidingRow& row, Index pixel) {
                              kernels.slide(row, scratch, to.bias,
                                            finishFrom(to.finish, pixel, 0, channels),
                                            to.images + pixel * channels);
                          });
                      });
        return;
    }
    const PixelWindows whole = windows(towardsY);
    const Index count = m_sizes.images * whole.outputs;
    cpu.splitRows(count, whole.channels, needs().cost / static_cast<double>(count), [&](Part part) {
        forEachImageIn(whole, part, [&](const PixelWindows& some, Index in, Index out) {
            kernels.depthwise(some, from + in, scratch, to.bias, to.images + out);
        });
        finishBlock(kernels, to.finish, to.images, channels, part, {0, channels});
    });
}

void DepthwiseCorrelation::weightGradient(Cpu& cpu, const float* x, const float* y, float* gradient,
                                          float* scratch) {
    const Kernels& kernels = cpu.kernels();
    const Index channels = m_sizes.xChannels;
    const Index size = m_group * turnStep();
    const bool sliding = slides(kernels);
    if (m_direct && !sliding) {
        return m_direct->weightGradient(cpu, x, y, gradient, scratch);
    }
    const PixelWindows whole = sliding ? PixelWindows{} : windows(true);
    const Index count = m_sizes.images * (sliding ? m_sizes.window.axes[0].output : whole.outputs);
    const auto sum = [&](Part part, float* sums) {
        std::fill_n(sums, size, 0.0F);
        if (sliding) {
            forEachRow(true, x, part, [&](const SlidingRow& row, Index pixel) {
                kernels.slideBack(row, y + pixel * channels, sums);
            });
        } else {
            forEachImageIn(whole, part, [&](const PixelWindows& some, Index in, Index out) {
                kernels.depthwiseBack(some, x + in, y + out, sums);
            });
        }
    };
    cpu.sumArrays(count, needs().cost / static_cast<double>(count), size, scratch, sum);
    const Index taps = m_sizes.window.taps();
    m_direct ? forEachWeight(cpu, true,
                             [=](Index stored, Index place) { gradient[stored] = scratch[place]; })
             : kernels.transpose(scratch, channels, taps, channels, gradient, taps, nullptr, false);
}

} // namespace thaw
