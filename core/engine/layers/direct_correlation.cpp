#include "core/engine/layers/direct_correlation.h"

#include "core/engine/kernels/arrays.h"

#include <limits>

namespace thaw {

Index DirectCorrelation::Frame::floats() const {
    return padded == size ? 0 : elementCount({padded[0], padded[1], channels});
}

Offset DirectCorrelation::Frame::offset(Index image, Index row, Index column) const {
    return static_cast<Offset>(((image * padded[0] + row) * padded[1] + column) * channels);
}

DirectCorrelation::DirectCorrelation(const Sizes& sizes, const Variable& weights)
    : m_sizes(sizes), m_weights(weights), m_xGroup(sizes.xChannels / sizes.groups),
      m_yGroup(sizes.yChannels / sizes.groups), m_xFrame{.channels = sizes.xChannels},
      m_yFrame{.channels = sizes.yChannels} {
    for (std::size_t i = 0; i < 2; ++i) {
        const WindowAxis& axis = sizes.window.axes[i];
        m_xFrame.size[i] = axis.input;
        m_xFrame.before[i] = axis.before;
        m_xFrame.padded[i] =
            std::max(axis.before + axis.input, (axis.output - 1) * axis.stride + axis.span());
        m_yFrame.size[i] = axis.output;
        m_yFrame.before[i] = std::max<Index>(axis.span() - 1 - axis.before, 0) / axis.stride;
        m_yFrame.padded[i] =
            m_yFrame.before[i] +
            std::max(axis.output, (axis.input - 1 + axis.before) / axis.stride + 1);
    }
    for (const Frame& frame : {m_xFrame, m_yFrame}) {
        const Shape padded{sizes.images, frame.channels, frame.padded[0], frame.padded[1]};
        if (elementCount(padded) > std::numeric_limits<Offset>::max()) {
            fail({},
                 "with its padding it works on {} numbers, above the limit of 8 GiB for one value",
                 shapeText(padded));
        }
    }
}

Correlation::Needs DirectCorrelation::needs() const {
    const Window& window = m_sizes.window;
    const Index framedX = m_sizes.images * m_xFrame.floats();
    const auto weights = static_cast<double>(m_weights.size());
    return {framedX, m_sizes.images * m_yFrame.floats(), framedX + m_weights.size(),
            2 * weights +
                static_cast<double>(m_sizes.images * (window.outputs() + 2 * window.inputs())),
            static_cast<double>(m_sizes.images * window.outputs()) * weights};
}

void DirectCorrelation::toY(Cpu& cpu, const float* x, const Result& y, float* scratch) {
    prepareToY(cpu);
    apply(cpu, m_toY, framed(cpu, m_xFrame, x, scratch), y, true);
}

void DirectCorrelation::toX(Cpu& cpu, const float* y, const Result& x, float* scratch) {
    prepareToX(cpu);
    const float* from = framed(cpu, m_yFrame, y, scratch);
    for (const Stencil& phase : m_toX) {
        apply(cpu, phase, from, x, false);
    }
}

void DirectCorrelation::weightGradient(Cpu& cpu, const float* x, const float* y, float* gradient,
                                       float* scratch) {
    prepareToY(cpu);
    const float* from = framed(cpu, m_xFrame, x, scratch);
    float* sums = scratch + needs().toY;
    const Index depth = std::ssize(m_toY.depths);
    for (Index group = 0; group < m_sizes.groups; ++group, gradient += depth * m_yGroup) {
        multiplyOverBatch(cpu, {.rows = depth,
                                .columns = m_yGroup,
                                .depth = std::ssize(m_toY.rows),
                                .a = {from + group * m_xGroup},
                                .aRows = m_toY.depths.data(),
                                .aDepths = m_toY.rows.data(),
                                .b = {y + group * m_yGroup, m_sizes.yChannels},
                                .c = sums,
                                .cRows = m_channelsFirst.data()});
        arrays::transpose(cpu, sums, depth, m_yGroup, gradient);
    }
}

const float* DirectCorrelation::framed(Cpu& cpu, const Frame& frame, const float* images,
                                       float* room) const {
    if (frame.floats() == 0) {
        return images;
    }
    const Index length = frame.size[1] * frame.channels;
    cpu.split(m_sizes.images, kTouchCost * frame.floats(), [&](Part part) {
        float* written = room + part.begin * frame.floats();
        for (Index image = part.begin; image < part.end; ++image) {
            for (Index row = 0; row < frame.size[0]; ++row) {
                float* to = room + frame.offset(image, row + frame.before[0], frame.before[1]);
                std::fill(written, to, 0.0F);
                written = std::copy_n(images + (image * frame.size[0] + row) * length, length, to);
            }
        }
        std::fill(written, room + part.end * frame.floats(), 0.0F);
    });
    return room;
}

void DirectCorrelation::apply(Cpu& cpu, const Stencil& stencil, const float* from, const Result& to,
                              bool towardsY) const {
    const Index rows = std::ssize(stencil.rows);
    const Index depth = std::ssize(stencil.depths);
    const Offset* outputs = stencil.outputs.empty() ? nullptr : stencil.outputs.data();
    const Index groups = m_sizes.groups;
    const Index inputs = towardsY ? m_xGroup : m_yGroup;
    const Index columns = towardsY ? m_yGroup : m_xGroup;
    const Index step = groups * columns;
    const auto productOf = [&](Index group, Part some) {
        const Index column = group * columns;
        return Product{.rows = some.size(),
                       .columns = columns,
                       .depth = depth,
                       .a = {from + group * inputs},
                       .aRows = stencil.rows.data() + some.begin,
                       .aDepths = stencil.depths.data(),
                       .packedB = &stencil.packed[group],
                       .c = to.images + (outputs != nullptr ? 0 : some.begin * step) + column,
                       .cStep = step,
                       .cRows = outputs != nullptr ? outputs + some.begin : nullptr,
                       .bias = to.bias != nullptr ? to.bias + column : nullptr,
                       .finish = finishFrom(to.finish, some.begin, column, step)};
    };
    if (groups == 1) {
        multiply(cpu, productOf(0, {0, rows}));
        return;
    }
    // All groups take some pixels while those are in the cache.
    constexpr Index kPixels = 96;
    cpu.splitFreely(piecesOf(rows, kPixels) * groups, 1,
                    kPixels * static_cast<double>(depth * columns), [&](Part item) {
                        const Index first = item.begin / groups * kPixels;
                        multiplyInPart(cpu, item.number,
                                       productOf(item.begin % groups,
                                                 {first, std::min(first + kPixels, rows)}));
                    });
}

} // namespace thaw
