#include "core/engine/kernels/portable/strips.h"

namespace thaw::baseline {

namespace {

void stepCell(const Cell& c, const float* stateGates, float* state) {
    forStrips(c.units, [&](StripPlace at) {
        const auto own = [&](Index gate) { return c.gates + gate * c.units; };
        const auto total = [&](Index gate) -> Strip {
            return at(own(gate)) + at(stateGates + gate * c.units);
        };
        const auto keep = [&](Index gate, const Strip& value) {
            at.put(own(gate), value);
            return value;
        };
        if (c.kind == Cell::Kind::Gru) {
            const Strip reset = keep(0, sigmoidOf(total(0)));
            const Strip stay = keep(1, sigmoidOf(total(1)));
            const Strip share = at(stateGates + 2 * c.units);
            const Strip candidate = keep(2, (at(own(2)) + reset * share).tanh());
            at.put(c.extra, share);
            at.put(state, candidate + stay * (at(c.previous) - candidate));
        } else if (c.kind == Cell::Kind::Lstm) {
            const Strip memory = keep(0, sigmoidOf(total(0))) * keep(2, total(2).tanh()) +
                                 keep(1, sigmoidOf(total(1))) * at(c.previousExtra);
            at.put(c.extra, memory);
            at.put(state, keep(3, sigmoidOf(total(3))) * memory.tanh());
        } else {
            at.put(state, c.kind == Cell::Kind::Relu ? keep(0, rectified(total(0)))
                                                     : keep(0, total(0).tanh()));
        }
    });
}

void stepCellBack(const Cell& c, const CellGradients& d) {
    forStrips(c.units, [&](StripPlace at) {
        const auto gate = [&](Index i) { return at(c.gates + i * c.units); };
        const auto give = [&](Index i, const Strip& value) {
            at.put(d.inputGates + i * c.units, value);
            return value;
        };
        const auto throughSigmoid = [&](Index i, const Strip& g) {
            return give(i, g * gate(i) * (1 - gate(i)));
        };
        const auto throughTanh = [&](Index i, const Strip& g) {
            return give(i, g * (1 - gate(i).square()));
        };
        const Strip g = at(d.state) + at(d.output);
        at.put(d.state, Strip::Zero());
        if (c.kind == Cell::Kind::Gru) {
            const Strip dCandidate = throughTanh(2, g * (1 - gate(1)));
            at.put(d.stateGates, throughSigmoid(0, dCandidate * at(c.extra)));
            at.put(d.stateGates + c.units, throughSigmoid(1, g * (at(c.previous) - gate(2))));
            at.put(d.stateGates + 2 * c.units, dCandidate * gate(0));
            at.put(d.state, g * gate(1));
        } else if (c.kind == Cell::Kind::Lstm) {
            const Strip squashed = at(c.extra).tanh();
            const Strip dMemory = at(d.memory) + g * gate(3) * (1 - squashed.square());
            throughSigmoid(0, dMemory * gate(2));
            throughSigmoid(1, dMemory * at(c.previousExtra));
            throughTanh(2, dMemory * gate(0));
            throughSigmoid(3, g * squashed);
            at.put(d.memory, dMemory * gate(1));
        } else if (c.kind == Cell::Kind::Relu) {
            give(0, (gate(0) > 0).select(g, 0));
        } else {
            throughTanh(0, g);
        }
    });
}

} // namespace

void addCells(Kernels& kernels) {
    kernels.cell = stepCell;
    kernels.cellBack = stepCellBack;
}

} // namespace thaw::baseline
