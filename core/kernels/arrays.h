#pragma once

#include "core/kernels/engine.h"

/// Operations on whole arrays, split over the engine's threads.
namespace thaw::arrays {

void fill(Engine& engine, float* out, Index count, float value);
void copy(Engine& engine, const float* from, float* to, Index count);
void combine(Engine& engine, Arithmetic operation, const float* a, const float* b, float* out,
             Index count);
void map(Engine& engine, const Pointwise& function, const float* x, float* y, Index count);
void mapBack(Engine& engine, const Pointwise& function, const float* at, const float* dy, float* dx,
             Index count);

/// Finite whenever every number is.
double sumOfSquares(Engine& engine, const float* x, Index count);

void columnSums(Engine& engine, const float* x, Index rows, Index columns, float* sums);

void transpose(Engine& engine, const float* from, Index rows, Index columns, float* to);

/// Transposes each of `count` matrices.
void transposeEach(Engine& engine, const float* from, Index count, Index rows, Index columns,
                   float* to);

} // namespace thaw::arrays
