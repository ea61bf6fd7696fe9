#pragma once

#include "core/engine/layers/window.h"

namespace thaw {

/// The three products that relate the images x on which a window slides, the images y of its
/// positions, and weights of the shape [y channels, x channels / groups, taps]. A convolution goes
/// from x to y, and a transposed one from y to x. Channels come last.
class Correlation {
public:
    struct Sizes {
        Window window;
        Index images = 0;
        Index xChannels = 0;
        Index yChannels = 0;
        Index groups = 1;
    };

    /// In floats; the first three are the scratch of the three products.
    struct Needs {
        Index toY = 0;
        Index toX = 0;
        Index forWeights = 0;
        double own = 0;
        double cost = 0;
    };

    /// Where images go, and what is done to them on the way.
    struct Result {
        float* images = nullptr;
        const float* bias = nullptr;
        Finish finish; ///< Only towards y.
    };

    Correlation() = default;
    virtual ~Correlation() = default;
    Correlation(const Correlation&) = delete;
    Correlation& operator=(const Correlation&) = delete;

    virtual Needs needs() const = 0;
    virtual void toY(Cpu& cpu, const float* x, const Result& y, float* scratch) = 0;
    virtual void toX(Cpu& cpu, const float* y, const Result& x, float* scratch) = 0;
    virtual void weightGradient(Cpu& cpu, const float* x, const float* y, float* gradient,
                                float* scratch) = 0;
};

} // namespace thaw
