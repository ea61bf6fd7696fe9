#include "core/engine/optim/update_rule.h"

#include <algorithm>

namespace thaw {

std::span<const UpdateRule* const> updateRules() {
    static const std::array kRules{&adamRule(), &adamWRule(), &sgdRule(), &rmsPropRule()};
    return kRules;
}

const UpdateRule& updateRule(std::string_view type) {
    const auto rules = updateRules();
    const auto found = std::ranges::find(rules, type, &UpdateRule::type);
    THAW_ASSERT(found != rules.end());
    return **found;
}

} // namespace thaw
