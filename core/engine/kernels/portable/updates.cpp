#include "core/engine/kernels/portable/strips.h"

namespace thaw::baseline {

namespace {

/// A moment of one strip of weights.
struct Moment {
    StripPlace at;
    float* values;

    Strip set(const Strip& next) const {
        at.put(values, next);
        return next;
    }
    Strip approach(const Strip& target, float share) const {
        return set(at(values) + share * (target - at(values)));
    }
    Strip gather(const Strip& push, float momentum) const {
        return values == nullptr ? push : set(momentum * at(values) + push);
    }
};

Strip adam(const Update& u, const Strip& g, Moment first, Moment second) {
    return first.approach(g, u.firstShare) /
           (rootOf(second.approach(g.square(), u.secondShare)) * u.rootScale + u.eps);
}

Strip sgd(const Update& u, const Strip& g, Moment first, Moment /*second*/) {
    const Strip velocity = first.gather(g, u.momentum);
    return u.nesterov && first.values != nullptr ? Strip(g + u.momentum * velocity) : velocity;
}

Strip rmsProp(const Update& u, const Strip& g, Moment first, Moment second) {
    return second.gather(g / (rootOf(first.approach(g.square(), u.firstShare)) + u.eps),
                         u.momentum);
}

template <auto Direction>
void update(const Update& u, const float* gradient, float* weights, float* first, float* second,
            Index count) {
    forStrips(count, [&](StripPlace at) {
        const Strip g = at(gradient) * u.gradientScale + u.decay * at(weights);
        at.put(weights,
               at(weights) * u.shrink - u.rate * Direction(u, g, {at, first}, {at, second}));
    });
}

} // namespace

void addUpdates(Kernels& kernels) {
    kernels.adam = update<adam>;
    kernels.sgd = update<sgd>;
    kernels.rmsProp = update<rmsProp>;
}

} // namespace thaw::baseline
