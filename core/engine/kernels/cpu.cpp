#include "core/engine/kernels/cpu.h"

#include "core/base/error.h"

namespace thaw {

namespace baseline {
void fillKernels(Kernels& kernels);
}
namespace avx2 {
void fillKernels(Kernels& kernels);
}
namespace avx512 {
void fillKernels(Kernels& kernels);
}

namespace {

CpuSettings withDefaults(CpuSettings settings) {
    if (settings.threads < 0 || settings.threads > kMostThreads) {
        fail({}, "the number of threads must be from 1 to {}, found {}", kMostThreads,
             settings.threads);
    }
    if (settings.threads == 0) {
        settings.threads = defaultThreads();
    }
    if (settings.kernels.empty()) {
        settings.kernels = defaultKernels();
    }
    requireKernels(settings.kernels, {});
    return settings;
}

Kernels kernelsNamed([[maybe_unused]] const std::string& name) {
    auto* fill = baseline::fillKernels;
#if defined(__x86_64__)
    if (name != "baseline") {
        fill = name == "avx512" ? avx512::fillKernels : avx2::fillKernels;
    }
#endif
    Kernels kernels;
    fill(kernels);
    return kernels;
}

} // namespace

Cpu::Cpu(const CpuSettings& settings)
    : m_settings(withDefaults(settings)), m_kernels(kernelsNamed(m_settings.kernels)),
      m_workspaces(threads() * kWorkspace), m_seats(static_cast<std::size_t>(threads())),
      m_pool(threads()) {}

void Cpu::addUp(Index pieces, Index size, float* total) {
    const float* first = partialSums(0, size);
    splitNumbers(size, kTouchCost * static_cast<double>(pieces), [&](Part part) {
        m_kernels.columnSums(first + part.begin, pieces, part.size(), partialSums(1, size) - first,
                             total + part.begin);
    });
}

} // namespace thaw
