#pragma once

#include "core/engine/kernels/product.h"

namespace thaw {

/// Whether so much of a is zero, as after a relu, that leaving it out pays. A sample decides; the
/// result has the same bits either way.
bool mostlyZeros(const Kernels& kernels, const Product& product);

/// On all threads, leaving out the zeros of a.
void multiplySparse(Cpu& cpu, const Product& product);

} // namespace thaw
