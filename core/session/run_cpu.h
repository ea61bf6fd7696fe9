#pragma once

#include "core/base/cpu_settings.h"

#include <string>

// The threads and kernels of a run, which decide the last bits of its numbers.

namespace thaw {

/// Whether both have the same threads and kernels.
bool givesSameBits(const CpuSettings& a, const CpuSettings& b);

/// `asked`, with what it leaves open taken from `recorded` as far as this processor allows.
CpuSettings cpuInPlaceOf(const CpuSettings& recorded, CpuSettings asked);

/// "--threads 2 --kernels avx2".
std::string cpuOptions(const CpuSettings& cpu);

} // namespace thaw
