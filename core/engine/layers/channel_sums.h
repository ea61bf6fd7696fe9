#pragma once

#include "core/engine/kernels/cpu.h"
#include "core/engine/layers/axis_view.h"

namespace thaw {

/// For each place along the view's axis, the sum of term(index) over all numbers at that place.
/// Does nothing if `sums` is null.
template <typename Term>
void sumByChannel(Cpu& cpu, const AxisView& view, float* sums, const Term& term) {
    if (sums == nullptr) {
        return;
    }
    cpu.forEach(view.size, kTouchCost * view.outer * view.inner, [&](Index channel) {
        double sum = 0;
        for (Index block = 0; block < view.outer; ++block) {
            const Index first = (block * view.size + channel) * view.inner;
            for (Index at = first; at < first + view.inner; ++at) {
                sum += term(at);
            }
        }
        sums[channel] = static_cast<float>(sum);
    });
}

} // namespace thaw
