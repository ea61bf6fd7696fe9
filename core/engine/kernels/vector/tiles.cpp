#include "core/engine/kernels/vector/vec.h"

namespace thaw::THAW_BUILD {

namespace {

// Each transform of a square is that of a line, along its rows and then along its columns.

struct InputsToPlanes {
    static constexpr int kFrom = 4;
    static constexpr int kTo = 4;
    static THAW_INLINE void line(const Vec* d, Vec* out) {
        out[0] = d[0] - d[2];
        out[1] = d[1] + d[2];
        out[2] = d[2] - d[1];
        out[3] = d[1] - d[3];
    }
};

struct WeightsToPlanes {
    static constexpr int kFrom = 3;
    static constexpr int kTo = 4;
    static THAW_INLINE void line(const Vec* g, Vec* out) {
        out[0] = g[0];
        out[1] = 0.5F * (g[0] + g[2] + g[1]);
        out[2] = 0.5F * (g[0] + g[2] - g[1]);
        out[3] = g[2];
    }
};

struct PlanesToOutputs {
    static constexpr int kFrom = 4;
    static constexpr int kTo = 2;
    static THAW_INLINE void line(const Vec* m, Vec* out) {
        out[0] = m[0] + m[1] + m[2];
        out[1] = m[1] - m[2] - m[3];
    }
};

/// The adjoint of PlanesToOutputs.
struct OutputsToPlanes {
    static constexpr int kFrom = 2;
    static constexpr int kTo = 4;
    static THAW_INLINE void line(const Vec* y, Vec* out) {
        out[0] = y[0];
        out[1] = y[0] + y[1];
        out[2] = y[0] - y[1];
        out[3] = -y[1];
    }
};

/// The adjoint of WeightsToPlanes.
struct PlanesToWeights {
    static constexpr int kFrom = 4;
    static constexpr int kTo = 3;
    static THAW_INLINE void line(const Vec* u, Vec* out) {
        out[0] = u[0] + 0.5F * (u[1] + u[2]);
        out[1] = 0.5F * (u[1] - u[2]);
        out[2] = u[3] + 0.5F * (u[1] + u[2]);
    }
};

#define THAW_UNROLL_SIDE _Pragma("GCC unroll 4")

/// Reads all of a square before it writes any of it.
template <typename Transform, typename Read, typename Write>
THAW_INLINE void transformSquare(Read read, Write write) {
    Vec halfway[Transform::kFrom][Transform::kTo];
    THAW_UNROLL_SIDE for (int row = 0; row < Transform::kFrom; ++row) {
        Vec line[Transform::kFrom];
        THAW_UNROLL_SIDE for (int column = 0; column < Transform::kFrom; ++column) {
            line[column] = read(row * Transform::kFrom + column);
        }
        Transform::line(line, halfway[row]);
    }
    THAW_UNROLL_SIDE for (int column = 0; column < Transform::kTo; ++column) {
        Vec line[Transform::kFrom];
        Vec result[Transform::kTo];
        THAW_UNROLL_SIDE for (int row = 0; row < Transform::kFrom; ++row) {
            line[row] = halfway[row][column];
        }
        Transform::line(line, result);
        THAW_UNROLL_SIDE for (int row = 0; row < Transform::kTo; ++row) {
            write(row * Transform::kTo + column, result[row]);
        }
    }
}

template <typename Transform>
THAW_KERNEL void spreadOverPlanes(const float* const* pixels, Index count, float* planes,
                                  Index step) {
    sweep(count, [&](auto at) {
        transformSquare<Transform>([&](int i) { return at(pixels[i]); },
                                   [&](int i, Vec v) { at.put(planes + i * step, v); });
    });
}

template <typename Transform>
THAW_KERNEL void gatherFromPlanes(const float* planes, Index step, Index count,
                                  float* const* pixels, const float* bias, bool relu) {
    const Vec floor = splat(relu ? 0 : -__builtin_inff());
    sweep(count, [&](auto at) {
        const Vec offset = bias != nullptr ? at(bias) : Vec{};
        transformSquare<Transform>([&](int i) { return at(planes + i * step); },
                                   [&](int i, Vec v) {
                                       v += offset;
                                       at.put(pixels[i], v < floor ? floor : v);
                                   });
    });
}

void toPlanes(TilePart part, const float* const* pixels, Index count, float* planes, Index step) {
    if (part == TilePart::Inputs) {
        spreadOverPlanes<InputsToPlanes>(pixels, count, planes, step);
    } else if (part == TilePart::Outputs) {
        spreadOverPlanes<OutputsToPlanes>(pixels, count, planes, step);
    } else {
        spreadOverPlanes<WeightsToPlanes>(pixels, count, planes, step);
    }
}

void fromPlanes(TilePart part, const float* planes, Index step, Index count, float* const* pixels,
                const float* bias, bool relu) {
    if (part == TilePart::Outputs) {
        gatherFromPlanes<PlanesToOutputs>(planes, step, count, pixels, bias, relu);
    } else {
        gatherFromPlanes<PlanesToWeights>(planes, step, count, pixels, bias, relu);
    }
}

} // namespace

void addTileKernels(Kernels& kernels) {
    kernels.toPlanes = toPlanes;
    kernels.fromPlanes = fromPlanes;
}

} // namespace thaw::THAW_BUILD
