#include "core/engine/kernels/vector/vec.h"

namespace thaw::THAW_BUILD {

void fillKernels(Kernels& kernels) {
    kernels.vectorWidth = kWidth;
    addProductKernels(kernels);
    addSparseProductKernels(kernels);
    addPackingKernels(kernels);
    addDepthwiseKernels(kernels);
    addSlidingKernels(kernels);
    addTileKernels(kernels);
    addPointwiseKernels(kernels);
    addReductionKernels(kernels);
    addNormKernels(kernels);
    addPoolKernels(kernels);
    addCellKernels(kernels);
    addSpectrumKernels(kernels);
    addUpdateKernels(kernels);
}

} // namespace thaw::THAW_BUILD
