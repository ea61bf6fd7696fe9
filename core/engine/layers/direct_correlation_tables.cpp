// The tables and packed weights of a DirectCorrelation. Tables are made once; weights are packed
// again only when they have changed.

#include "core/engine/layers/direct_correlation.h"

namespace thaw {

namespace {

/// The pixels of x along one axis that share a remainder, and the taps that reach them.
struct PhaseAxis {
    Shape pixels;
    Shape taps;

    PhaseAxis(const WindowAxis& axis, Index phase) {
        for (Index pixel = 0; pixel < axis.input; ++pixel) {
            if ((pixel + axis.before) % axis.stride == phase) {
                pixels.push_back(pixel);
            }
        }
        for (Index tap = 0; tap < axis.kernel; ++tap) {
            if (tap * axis.dilation % axis.stride == phase) {
                taps.push_back(tap);
            }
        }
    }
};

} // namespace

void DirectCorrelation::prepareToY(Cpu& cpu) {
    const auto& [down, across] = m_sizes.window.axes;
    const Index taps = m_sizes.window.taps();
    const Index depth = taps * m_xGroup;
    if (m_toY.rows.empty()) {
        for (Index image = 0; image < m_sizes.images; ++image) {
            for (Index row = 0; row < down.output; ++row) {
                for (Index column = 0; column < across.output; ++column) {
                    m_toY.rows.push_back(
                        m_xFrame.offset(image, row * down.stride, column * across.stride));
                }
            }
        }
        for (Index k = 0; k < depth; ++k) {
            const Index tap = k / m_xGroup;
            const Index channel = k % m_xGroup;
            m_toY.depths.push_back(m_xFrame.offset(0, tap / across.kernel * down.dilation,
                                                   tap % across.kernel * across.dilation) +
                                   static_cast<Offset>(channel));
            m_tapsFirst.push_back(static_cast<Offset>(k % taps * m_xGroup + k / taps));
            m_channelsFirst.push_back(static_cast<Offset>((channel * taps + tap) * m_yGroup));
        }
    }
    if (std::exchange(m_toYVersion, m_weights.version()) == m_weights.version()) {
        return;
    }
    m_toY.packed.resize(m_sizes.groups);
    for (Index group = 0; group < m_sizes.groups; ++group) {
        m_toY.packed[group].pack(cpu, {m_weights.data() + group * m_yGroup * depth, 1, depth},
                                 depth, m_yGroup, m_tapsFirst.data());
    }
}

void DirectCorrelation::prepareToX(Cpu& cpu) {
    prepareToY(cpu);
    if (m_toX.empty()) {
        const auto& [down, across] = m_sizes.window.axes;
        for (Index row = 0; row < std::min(down.stride, down.input); ++row) {
            for (Index column = 0; column < std::min(across.stride, across.input); ++column) {
                m_toX.push_back(listPhase((row + down.before) % down.stride,
                                          (column + across.before) % across.stride));
            }
        }
    }
    if (std::exchange(m_toXVersion, m_weights.version()) != m_weights.version()) {
        for (Stencil& phase : m_toX) {
            packPhase(cpu, phase);
        }
    }
}

DirectCorrelation::Stencil DirectCorrelation::listPhase(Index phaseDown, Index phaseAcross) const {
    const auto& [down, across] = m_sizes.window.axes;
    const PhaseAxis rows(down, phaseDown);
    const PhaseAxis columns(across, phaseAcross);
    Stencil phase;
    for (Index image = 0; image < m_sizes.images; ++image) {
        for (const Index row : rows.pixels) {
            for (const Index column : columns.pixels) {
                phase.rows.push_back(
                    m_yFrame.offset(image, (row + down.before) / down.stride + m_yFrame.before[0],
                                    (column + across.before) / across.stride + m_yFrame.before[1]));
                phase.outputs.push_back(static_cast<Offset>(
                    ((image * down.input + row) * across.input + column) * m_sizes.xChannels));
            }
        }
    }
    for (const Index row : rows.taps) {
        for (const Index column : columns.taps) {
            phase.taps.push_back(row * across.kernel + column);
            const Offset back = m_yFrame.offset(0, row * down.dilation / down.stride,
                                                column * across.dilation / across.stride);
            for (Offset channel = 0; channel < m_yGroup; ++channel) {
                phase.depths.push_back(channel - back);
            }
        }
    }
    return phase;
}

void DirectCorrelation::packPhase(Cpu& cpu, Stencil& phase) const {
    const Index groups = m_sizes.groups;
    phase.packed.resize(groups);
    for (Index group = 0; group < groups; ++group) {
        phase.packed[group].packTransposed(cpu, m_toY.packed[group], phase.taps, m_xGroup,
                                           m_yGroup);
    }
}

} // namespace thaw
