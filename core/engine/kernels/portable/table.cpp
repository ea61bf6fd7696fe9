#include "core/engine/kernels/portable/strips.h"

namespace thaw::baseline {

void fillKernels(Kernels& kernels) {
    addProducts(kernels);
    addFunctions(kernels);
    addSums(kernels);
    addImages(kernels);
    addCells(kernels);
    addUpdates(kernels);
}

} // namespace thaw::baseline
