#include "core/base/machine.h"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>
#include <thread>

namespace thaw {

std::optional<double> numberIn(const std::filesystem::path& path, std::string_view key) {
    std::ifstream file(path);
    for (std::string word; !key.empty() && word != key && file >> word;) {
    }
    double number = 0;
    return file >> number ? std::optional(number) : std::nullopt;
}

std::vector<std::filesystem::path> controlGroups(std::string_view controller,
                                                 const std::filesystem::path& root) {
    std::vector<std::filesystem::path> groups;
    std::ifstream file(root / "proc/self/cgroup");
    // A line is "NUMBER:CONTROLLERS:PATH", without controllers in version 2.
    for (std::string number, names, path; std::getline(file, number, ':') &&
                                          std::getline(file, names, ':') &&
                                          std::getline(file, path);) {
        if (!names.empty() &&
            ("," + names + ",").find("," + std::string(controller) + ",") == std::string::npos) {
            continue;
        }
        // A container has its own group mounted at the top, whatever the path says.
        groups.push_back(root / "sys/fs/cgroup" / (names.empty() ? "" : controller));
        for (const std::filesystem::path& name : std::filesystem::path(path).relative_path()) {
            groups.push_back(groups.back() / name);
        }
    }
    return groups;
}

std::optional<double> memoryGrantedBy(const std::vector<std::filesystem::path>& groups) {
    std::optional<double> least;
    for (const std::filesystem::path& group : groups) {
        for (const auto& [limitFile, usedKey] :
             {std::pair("memory.max", "anon"), std::pair("memory.limit_in_bytes", "total_rss")}) {
            if (const auto limit = numberIn(group / limitFile)) {
                const double left = *limit - numberIn(group / "memory.stat", usedKey).value_or(0);
                least = std::min(least.value_or(left), left);
            }
        }
    }
    return least;
}

std::optional<double> coresGrantedBy(const std::vector<std::filesystem::path>& groups) {
    std::optional<double> least;
    for (const std::filesystem::path& group : groups) {
        std::ifstream file(group / "cpu.max");
        double quota = numberIn(group / "cpu.cfs_quota_us").value_or(0);
        double period = numberIn(group / "cpu.cfs_period_us").value_or(0);
        file >> quota >> period;
        if (quota > 0 && period > 0) {
            least = std::min(least.value_or(quota / period), quota / period);
        }
    }
    return least;
}

int defaultThreads() {
    cpu_set_t cores;
    const int count = sched_getaffinity(0, sizeof cores, &cores) == 0
                          ? CPU_COUNT(&cores)
                          : static_cast<int>(std::thread::hardware_concurrency());
    const double granted = std::ceil(coresGrantedBy(controlGroups("cpu")).value_or(count));
    return std::clamp(static_cast<int>(std::min<double>(count, granted)), 1, kMostThreads);
}

} // namespace thaw
