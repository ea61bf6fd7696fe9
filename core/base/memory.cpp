#include "core/base/memory.h"

#include "core/base/machine.h"
#include "core/base/text.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <limits>
#include <optional>

namespace thaw {

namespace {

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

double leftInSystem() {
    const auto pages = static_cast<double>(sysconf(_SC_PHYS_PAGES));
    const double installed = pages * static_cast<double>(sysconf(_SC_PAGESIZE));
    return numberIn("/proc/meminfo", "MemAvailable:").value_or(installed / 1024) * 1024;
}

double leftInAddressSpace() {
    rlimit limit{};
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) {
        return kUnlimited;
    }
    const double used = numberIn("/proc/self/status", "VmSize:").value_or(0) * 1024;
    return static_cast<double>(limit.rlim_cur) - used;
}

} // namespace

double availableMemory() {
    const double granted = memoryGrantedBy(controlGroups("memory")).value_or(kUnlimited);
    return std::max(0.0, std::min({leftInSystem(), granted, leftInAddressSpace()}));
}

void requireMemory(double bytes, const Place& place, std::string_view what) {
    constexpr double kNotWorthAsking = 1 << 22;
    if (bytes < kNotWorthAsking) {
        return;
    }
    const double available = availableMemory();
    if (bytes > available) {
        fail(place, "{} needs {} of memory, and {} is available", what, byteSize(bytes),
             byteSize(available));
    }
}

} // namespace thaw
