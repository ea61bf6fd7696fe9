#include "core/session/script_flags.h"

namespace thaw {

std::vector<Command> FlagJournal::commandsFor(const VariableSet& before, const VariableSet& now,
                                              const VariableSet& commanded, std::int64_t step,
                                              const Outline& outline) {
    constexpr std::int64_t kRestSteps = 100;
    constexpr int kMostQuickChanges = 3;
    m_flags.resize(now.size());
    m_nextLook = Value::kMost;
    std::array told{VariableSet(now.size()), VariableSet(now.size())}; // Frozen, and thawed.
    for (std::size_t i = 0; i < now.size(); ++i) {
        Flag& flag = m_flags[i];
        if (step - flag.lastChange >= kRestSteps) {
            flag.quickChanges = 0;
        }
        if (before[i] != now[i]) {
            flag = {step, std::min(flag.quickChanges, kMostQuickChanges) + 1, !flag.behind};
        } else if (commanded[i]) {
            flag.behind = false;
        }
        if (flag.behind && flag.quickChanges <= kMostQuickChanges) {
            flag.behind = false;
            told[now[i] ? 0 : 1][i] = true;
        } else if (flag.behind) {
            m_nextLook = std::min(m_nextLook, flag.lastChange + kRestSteps);
        }
    }
    std::vector<Command> commands;
    for (const std::size_t way : {0, 1}) {
        if (anyIn(told[way])) {
            commands.emplace_back(way == 0 ? "freeze" : "unfreeze",
                                  outline.names.namesOf(told[way]));
        }
    }
    return commands;
}

} // namespace thaw
