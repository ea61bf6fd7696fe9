#include "core/base/machine.h"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>
#include <thread>

namespace thaw {

std::vector<std::filesystem::path> controlGroups() {
    std::ifstream file("/proc/self/cgroup");
    std::string line;
    while (std::getline(file, line) && !line.starts_with("0::")) {
    }
    std::vector<std::filesystem::path> groups{"/sys/fs/cgroup"};
    const std::filesystem::path own = line.starts_with("0::") ? line.substr(3) : "";
    for (const std::filesystem::path& name : own.relative_path()) {
        groups.push_back(groups.back() / name);
    }
    return groups;
}

std::optional<double> coresGrantedBy(const std::vector<std::filesystem::path>& groups) {
    std::optional<double> least;
    for (const std::filesystem::path& group : groups) {
        std::ifstream file(group / "cpu.max");
        double quota = 0;
        double period = 0;
        if (file >> quota >> period && period > 0) {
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
    const double granted = std::ceil(coresGrantedBy(controlGroups()).value_or(count));
    return std::clamp(static_cast<int>(std::min<double>(count, granted)), 1, kMostThreads);
}

} // namespace thaw
