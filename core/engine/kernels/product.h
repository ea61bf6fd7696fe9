#pragma once

#include "core/engine/kernels/finish.h"
#include "core/engine/kernels/packed_matrix.h"

namespace thaw {

/// c = a * b (+ bias), with `rows` by `depth` and `depth` by `columns` numbers.
struct Product {
    Index rows = 0;
    Index columns = 0;
    Index depth = 0;
    Matrix a;
    /// With these tables a(i, k) is a.data[aRows[i] + aDepths[k]], which makes it a convolution.
    const Offset* aRows = nullptr;
    const Offset* aDepths = nullptr;
    Matrix b;
    const PackedMatrix* packedB = nullptr; ///< Stands in for b, and gives the same bits.
    Index packedRow = 0;                   ///< Where b begins within it.
    float* c = nullptr;
    Index cStep = 0;               ///< 0: `columns`.
    const Offset* cRows = nullptr; ///< Replaces cStep.
    const float* bias = nullptr;
    bool accumulate = false;
    Finish finish; ///< Not with `cRows`.

    Index rowStepOfC() const { return cStep != 0 ? cStep : columns; }
};

/// Whether `multiply` and `multiplyOverBatch` round a and b to bfloat16. They sum in float32.
bool roundsOperands(const Cpu& cpu, Index columns, Index depth);

/// On all threads. A row's bits depend neither on its place nor on the number of rows or threads.
void multiply(Cpu& cpu, const Product& product);

/// The same for a sum over a batch, such as the gradient of a weight, whose depth may be cut into
/// pieces. It only writes c, whose rows fill one block of memory.
void multiplyOverBatch(Cpu& cpu, const Product& product);

/// On the calling thread alone, from within the given part of a split.
void multiplyInPart(const Cpu& cpu, int part, const Product& product, bool mayRound = false);

} // namespace thaw
