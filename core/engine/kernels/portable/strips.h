#pragma once

// The kernels in Eigen's terms. They run on any processor, and the tuned ones are tested against
// them.

#include "core/engine/kernels/kernels.h"

#include <Eigen/Core>

#include <algorithm>

namespace thaw::baseline {

inline auto arrayAt(const float* first, Index count) {
    return Eigen::Map<const Eigen::ArrayXf>(first, count);
}

inline auto arrayAt(float* first, Index count) {
    return Eigen::Map<Eigen::ArrayXf>(first, count);
}

/// Eigen rounds an exponential or the like otherwise at an array's scalar ends than in between. A
/// strip has no such ends, so a number's result does not depend on its place.
constexpr Index kStrip = 32;
using Strip = Eigen::Array<float, kStrip, 1>;

/// The place of one strip in each of several parallel arrays. The last is filled up with zeros.
struct StripPlace {
    Index first = 0;
    Index count = 0;

    /// An array that is null has only zeros.
    Strip operator()(const float* array) const {
        if (array != nullptr && count == kStrip) {
            return Strip::Map(array + first);
        }
        Strip strip = Strip::Zero();
        if (array != nullptr) {
            std::copy_n(array + first, count, strip.data());
        }
        return strip;
    }

    void put(float* array, const Strip& strip) const {
        if (count == kStrip) {
            Strip::Map(array + first) = strip;
        } else {
            std::copy_n(strip.data(), count, array + first);
        }
    }
};

template <typename Body>
void forStrips(Index count, const Body& body) {
    for (Index first = 0; first < count; first += kStrip) {
        body(StripPlace{first, std::min(kStrip, count - first)});
    }
}

/// Lets a not-a-number through, so that a run that diverges is seen to.
template <typename Array>
auto rectified(const Array& x) {
    return x.unaryExpr([](float number) { return number < 0 ? 0 : number; });
}

/// `yes` where `lead` is positive, and else `no`. Eigen's own select branches at every number.
inline Strip wherePositive(const Strip& lead, const Strip& yes, const Strip& no = Strip::Zero()) {
    Strip result;
#pragma GCC unroll 1
    for (Index i = 0; i < kStrip; ++i) {
        const float first = yes[i];
        const float second = no[i];
        result[i] = lead[i] > 0 ? first : second;
    }
    return result;
}

inline Strip sigmoidOf(const Strip& x) {
    return 1 / (1 + (-x).exp());
}

/// Eigen's own is an approximation on some processors.
template <typename Array>
auto rootOf(const Array& x) {
    return x.unaryExpr([](float number) { return std::sqrt(number); });
}

/// Kernels::finish.
void finishRows(const Finish& f, const Rows& x, float* y, Index yStep);

void addProducts(Kernels& kernels);
void addFunctions(Kernels& kernels);
void addSums(Kernels& kernels);
void addImages(Kernels& kernels);
void addCells(Kernels& kernels);
void addUpdates(Kernels& kernels);

} // namespace thaw::baseline
