#include "core/engine/kernels/vector/vec.h"

namespace thaw::THAW_BUILD {

namespace {

/// Sets each weight to what step(at, gradient, weight) returns, given the gradient after clipping
/// and decay.
template <typename Step>
THAW_INLINE void sweepWeights(const Update& u, const float* gradient, float* weights, Index count,
                              Step step) {
    sweep(count, [&](auto at) {
        const Vec weight = at(weights);
        const Vec g = fused(splat(u.decay), weight, at(gradient) * u.gradientScale);
        at.put(weights, step(at, g, weight));
    });
}

/// Moves a running mean by `share` of the way to `target`.
template <typename At>
THAW_INLINE Vec approach(At at, float* mean, Vec target, float share) {
    const Vec moved = fused(splat(share), target - at(mean), at(mean));
    at.put(mean, moved);
    return moved;
}

template <typename At>
THAW_INLINE Vec gatherMomentum(At at, float* velocity, Vec push, float momentum) {
    const Vec moved = fused(splat(momentum), at(velocity), push);
    at.put(velocity, moved);
    return moved;
}

THAW_KERNEL void adam(const Update& given, const float* gradient, float* weights, float* first,
                      float* second, Index count) {
    const Update u = given;
    sweepWeights(u, gradient, weights, count, [&](auto at, Vec g, Vec weight) {
        const Vec mean = approach(at, first, g, u.firstShare);
        const Vec square = approach(at, second, g * g, u.secondShare);
        const Vec direction = mean / fused(root(square), splat(u.rootScale), splat(u.eps));
        return fused(splat(-u.rate), direction, weight * u.shrink);
    });
}

THAW_KERNEL void sgd(const Update& given, const float* gradient, float* weights, float* first,
                     float* /*second*/, Index count) {
    const Update u = given;
    sweepWeights(u, gradient, weights, count, [&](auto at, Vec g, Vec weight) {
        if (first != nullptr) {
            const Vec velocity = gatherMomentum(at, first, g, u.momentum);
            g = u.nesterov ? fused(splat(u.momentum), velocity, g) : velocity;
        }
        return fused(splat(-u.rate), g, weight);
    });
}

THAW_KERNEL void rmsProp(const Update& given, const float* gradient, float* weights, float* first,
                         float* second, Index count) {
    const Update u = given;
    sweepWeights(u, gradient, weights, count, [&](auto at, Vec g, Vec weight) {
        Vec direction = g / (root(approach(at, first, g * g, u.firstShare)) + u.eps);
        if (second != nullptr) {
            direction = gatherMomentum(at, second, direction, u.momentum);
        }
        return fused(splat(-u.rate), direction, weight);
    });
}

} // namespace

void addUpdateKernels(Kernels& kernels) {
    kernels.adam = adam;
    kernels.sgd = sgd;
    kernels.rmsProp = rmsProp;
}

} // namespace thaw::THAW_BUILD
