#include "core/engine/kernels/vector/functions.h"

namespace thaw::THAW_BUILD {

namespace {

/// The gates are activated in sweeps of their own, whose short independent chains overlap.
template <typename Function>
THAW_INLINE void activateGates(float* gates, const float* stateGates, Index count,
                               Function function) {
    sweep(count, [&](auto at) { at.put(gates, function(at(gates) + at(stateGates))); });
}

THAW_INLINE void gruStep(const Cell& c, const float* stateGates, float* state) {
    const Index n = c.units;
    activateGates(c.gates, stateGates, 2 * n, [](Vec x) { return sigmoid(x); });
    sweep(n, [&](auto at) {
        const Vec share = at(stateGates + 2 * n);
        const Vec candidate = hyperbolicTangent(fused(at(c.gates), share, at(c.gates + 2 * n)));
        at.put(c.extra, share);
        at.put(c.gates + 2 * n, candidate);
        at.put(state, fused(at(c.gates + n), at(c.previous) - candidate, candidate));
    });
}

THAW_INLINE void lstmStep(const Cell& c, const float* stateGates, float* state) {
    const Index n = c.units;
    const auto squash = [](Vec x) { return sigmoid(x); };
    activateGates(c.gates, stateGates, 2 * n, squash);
    activateGates(c.gates + 2 * n, stateGates + 2 * n, n,
                  [](Vec x) { return hyperbolicTangent(x); });
    activateGates(c.gates + 3 * n, stateGates + 3 * n, n, squash);
    sweep(n, [&](auto at) {
        const Vec before = c.previousExtra != nullptr ? at(c.previousExtra) : Vec{};
        const Vec memory = fused(at(c.gates + n), before, at(c.gates) * at(c.gates + 2 * n));
        at.put(c.extra, memory);
        at.put(state, at(c.gates + 3 * n) * hyperbolicTangent(memory));
    });
}

THAW_KERNEL void cellStep(const Cell& given, const float* stateGates, float* state) {
    const Cell c = given;
    if (c.kind == Cell::Kind::Gru) {
        gruStep(c, stateGates, state);
    } else if (c.kind == Cell::Kind::Lstm) {
        lstmStep(c, stateGates, state);
    } else {
        sweep(c.units, [&](auto at) {
            const Vec x = at(c.gates) + at(stateGates);
            const Vec y = c.kind == Cell::Kind::Relu ? rectify(x) : hyperbolicTangent(x);
            at.put(c.gates, y);
            at.put(state, y);
        });
    }
}

template <typename At>
THAW_INLINE Vec gruStepBack(const Cell& c, const CellGradients& d, At at, Vec g) {
    const Index n = c.units;
    const Vec reset = at(c.gates);
    const Vec keep = at(c.gates + n);
    const Vec candidate = at(c.gates + 2 * n);
    const Vec dCandidate = g * (1.0F - keep) * (1.0F - candidate * candidate);
    const Vec dReset = dCandidate * at(c.extra) * reset * (1.0F - reset);
    const Vec dKeep = g * (at(c.previous) - candidate) * keep * (1.0F - keep);
    at.put(d.inputGates, dReset);
    at.put(d.inputGates + n, dKeep);
    at.put(d.inputGates + 2 * n, dCandidate);
    at.put(d.stateGates, dReset);
    at.put(d.stateGates + n, dKeep);
    at.put(d.stateGates + 2 * n, dCandidate * reset);
    return g * keep;
}

template <typename At>
THAW_INLINE void lstmStepBack(const Cell& c, const CellGradients& d, At at, Vec g) {
    const Index n = c.units;
    const Vec input = at(c.gates);
    const Vec forget = at(c.gates + n);
    const Vec candidate = at(c.gates + 2 * n);
    const Vec output = at(c.gates + 3 * n);
    const Vec squashed = hyperbolicTangent(at(c.extra));
    const Vec before = c.previousExtra != nullptr ? at(c.previousExtra) : Vec{};
    const Vec dMemory = fused(g * output, 1.0F - squashed * squashed, at(d.memory));
    at.put(d.inputGates, dMemory * candidate * input * (1.0F - input));
    at.put(d.inputGates + n, dMemory * before * forget * (1.0F - forget));
    at.put(d.inputGates + 2 * n, dMemory * input * (1.0F - candidate * candidate));
    at.put(d.inputGates + 3 * n, g * squashed * output * (1.0F - output));
    at.put(d.memory, dMemory * forget);
}

THAW_KERNEL void cellStepBack(const Cell& givenCell, const CellGradients& givenGradients) {
    const Cell c = givenCell;
    const CellGradients d = givenGradients;
    sweep(c.units, [&](auto at) {
        const Vec g = d.output != nullptr ? at(d.state) + at(d.output) : at(d.state);
        Vec direct{};
        if (c.kind == Cell::Kind::Gru) {
            direct = gruStepBack(c, d, at, g);
        } else if (c.kind == Cell::Kind::Lstm) {
            lstmStepBack(c, d, at, g);
        } else if (c.kind == Cell::Kind::Relu) {
            at.put(d.inputGates, at(c.gates) > 0.0F ? g : Vec{});
        } else {
            at.put(d.inputGates, g * (1.0F - at(c.gates) * at(c.gates)));
        }
        at.put(d.state, direct);
    });
}

} // namespace

void addCellKernels(Kernels& kernels) {
    kernels.cell = cellStep;
    kernels.cellBack = cellStepBack;
}

} // namespace thaw::THAW_BUILD
