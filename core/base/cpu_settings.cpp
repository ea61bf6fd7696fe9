#include "core/base/cpu_settings.h"

#include "core/base/error.h"

#include <algorithm>
#include <cstdlib>

namespace thaw {

Names availableKernels() {
    Names names;
#if defined(__x86_64__)
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                      __builtin_cpu_supports("bmi");
    if (avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
        names.emplace_back("avx512");
    }
    if (avx2) {
        names.emplace_back("avx2");
    }
#endif
    names.emplace_back("baseline");
    return names;
}

void requireKernels(const std::string& name, const Place& place) {
    const Names available = availableKernels();
    if (std::ranges::find(available, name) == available.end()) {
        fail(place, "there are no kernels \"{}\" for this processor, which runs {}", name,
             listNames(available));
    }
}

std::string defaultKernels() {
    const char* forced = std::getenv("THAW_KERNELS");
    if (forced == nullptr || *forced == '\0') {
        return availableKernels().front();
    }
    requireKernels(forced, {.within = "THAW_KERNELS"});
    return forced;
}

std::string kernelsInPlaceOf(const std::string& recorded, const std::string& asked) {
    if (!asked.empty()) {
        return asked;
    }
    return std::ranges::count(availableKernels(), recorded) > 0 ? recorded : defaultKernels();
}

} // namespace thaw
