#include "core/run/run_engine.h"

#include <algorithm>

namespace thaw {

bool givesSameBits(const EngineSettings& a, const EngineSettings& b) {
    return a.threads == b.threads && a.kernels == b.kernels;
}

EngineSettings engineInPlaceOf(const EngineSettings& recorded, EngineSettings asked) {
    if (asked.threads == 0) {
        asked.threads = recorded.threads;
    }
    if (asked.kernels.empty()) {
        const bool available = std::ranges::count(availableKernels(), recorded.kernels) > 0;
        asked.kernels = available ? recorded.kernels : defaultKernels();
    }
    return asked;
}

std::string engineOptions(const EngineSettings& engine) {
    return fmt::format("--threads {} --kernels {}", engine.threads, engine.kernels);
}

} // namespace thaw
