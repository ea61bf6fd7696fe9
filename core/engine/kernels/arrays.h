#pragma once

#include "core/engine/kernels/cpu.h"

/// Operations on whole arrays, split over the engine's threads.
namespace thaw::arrays {

void fill(Cpu& cpu, float* out, Index count, float value);
void copy(Cpu& cpu, const float* from, float* to, Index count);
void combine(Cpu& cpu, Arithmetic operation, const float* a, const float* b, float* out,
             Index count);
void map(Cpu& cpu, const Pointwise& function, const float* x, float* y, Index count);
void mapBack(Cpu& cpu, const Pointwise& function, const float* at, const float* dy, float* dx,
             Index count);

/// From `x` to `y`, which may be the same.
void finish(Cpu& cpu, const Finish& finish, const float* x, float* y, Index rows, Index columns);

/// Finite whenever every number is.
double sumOfSquares(Cpu& cpu, const float* x, Index count);

void columnSums(Cpu& cpu, const float* x, Index rows, Index columns, float* sums);

void transpose(Cpu& cpu, const float* from, Index rows, Index columns, float* to);

/// Transposes each of `count` matrices.
void transposeEach(Cpu& cpu, const float* from, Index count, Index rows, Index columns, float* to);

} // namespace thaw::arrays
