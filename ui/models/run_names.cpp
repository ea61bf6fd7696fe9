#include "ui/models/run_names.h"

#include <algorithm>
#include <map>
#include <set>

namespace thaw {

Names distinctRunNames(Names names, const std::vector<std::filesystem::path>& folders) {
    std::map<std::string, std::vector<std::size_t>> namesakes;
    for (std::size_t run = 0; run < names.size(); ++run) {
        namesakes[names[run]].push_back(run);
    }
    for (const auto& [name, runs] : namesakes) {
        std::vector<std::filesystem::path> rests;
        for (const std::size_t run : runs) {
            const std::filesystem::path folder = absolute(folders[run]).lexically_normal();
            rests.push_back(folder.has_filename() ? folder : folder.parent_path());
        }
        Names ends(runs.size());
        while (std::set(ends.begin(), ends.end()).size() < ends.size() &&
               std::ranges::any_of(rests, [](const auto& rest) { return rest.has_filename(); })) {
            for (std::size_t index = 0; index < runs.size(); ++index) {
                ends[index].insert(0, rests[index].filename().string() +
                                          (ends[index].empty() ? "" : "/"));
                rests[index] = rests[index].parent_path();
                names[runs[index]] = ends[index];
            }
        }
    }
    return names;
}

} // namespace thaw
