#pragma once

#include "core/kernels/engine_settings.h"

#include <string>

// The threads and kernels of a run, which decide the last bits of its numbers.

namespace thaw {

/// Whether both have the same threads and kernels.
bool givesSameBits(const EngineSettings& a, const EngineSettings& b);

/// `asked`, with what it leaves open taken from `recorded` as far as this processor allows.
EngineSettings engineInPlaceOf(const EngineSettings& recorded, EngineSettings asked);

/// "--threads 2 --kernels avx2".
std::string engineOptions(const EngineSettings& engine);

} // namespace thaw
