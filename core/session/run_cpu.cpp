#include "core/session/run_cpu.h"

#include <algorithm>

namespace thaw {

bool givesSameBits(const CpuSettings& a, const CpuSettings& b) {
    return a.threads == b.threads && a.kernels == b.kernels;
}

CpuSettings cpuInPlaceOf(const CpuSettings& recorded, CpuSettings asked) {
    if (asked.threads == 0) {
        asked.threads = recorded.threads;
    }
    if (asked.kernels.empty()) {
        const bool available = std::ranges::count(availableKernels(), recorded.kernels) > 0;
        asked.kernels = available ? recorded.kernels : defaultKernels();
    }
    return asked;
}

std::string cpuOptions(const CpuSettings& cpu) {
    return fmt::format("--threads {} --kernels {}", cpu.threads, cpu.kernels);
}

} // namespace thaw
