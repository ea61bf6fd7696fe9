#include "core/base/memory.h"

#include "core/base/machine.h"
#include "core/base/text.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>

namespace thaw {

namespace {

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

/// The number after the word `key` in a file, or its first word if there is no key.
std::optional<double> numberIn(const std::string& path, std::string_view key = {}) {
    std::ifstream file(path);
    for (std::string word; !key.empty() && word != key && file >> word;) {
    }
    double number = 0;
    return file >> number ? std::optional(number) : std::nullopt;
}

double leftInSystem() {
    const auto pages = static_cast<double>(sysconf(_SC_PHYS_PAGES));
    const double installed = pages * static_cast<double>(sysconf(_SC_PAGESIZE));
    return numberIn("/proc/meminfo", "MemAvailable:").value_or(installed / 1024) * 1024;
}

double leftInControlGroup() {
    double left = kUnlimited;
    for (const std::filesystem::path& group : controlGroups()) {
        if (const auto limit = numberIn(group / "memory.max")) {
            left = std::min(left, *limit - numberIn(group / "memory.stat", "anon").value_or(0));
        }
    }
    return left;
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
    return std::max(0.0, std::min({leftInSystem(), leftInControlGroup(), leftInAddressSpace()}));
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
