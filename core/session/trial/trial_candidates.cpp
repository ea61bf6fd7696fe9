#include "core/session/trial/trial_candidates.h"

#include "core/formats/toml.h"
#include "core/steer/blocks.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace thaw {

std::string commandText(const Command& command) {
    Names parts;
    for (const auto& [key, value] : command.table().asTable()) {
        parts.push_back(fmt::format("{} = {}", key, inlineToml(value)));
    }
    return fmt::format("{}", fmt::join(parts, ", "));
}

std::vector<FrozenPart> frozenParts(const Outline& outline, const Status& status, bool wired) {
    const Steering& steering = status.steering;
    VariableSet reached(outline.variables.size());
    for (std::size_t i = 0; i < outline.objectives.size(); ++i) {
        const Steering::Objective& objective = steering.objectives[i];
        for (const int loss : outline.objectives[i].losses) {
            for (const int variable : status.losses[loss].reaches) {
                reached[variable] =
                    reached[variable] ||
                    (objective.enabled && steering.lossEnabled[loss] && objective.listed[variable]);
            }
        }
    }
    const auto offered = [&](int i) {
        return steering.frozen[i] && outline.variables[i].whyUntrainable.empty() &&
               (wired ? reached[i] : steering.listedAnywhere(i));
    };
    const bool adapted = std::ranges::any_of(outline.variables, &Outline::Variable::adapter);
    // `partOf` names the part of each variable, or none.
    const auto partsBy = [&](const auto& partOf) {
        std::vector<FrozenPart> parts;
        for (int i = 0; i < std::ssize(reached); ++i) {
            const std::string name = offered(i) ? partOf(i) : "";
            auto part = std::ranges::find(parts, name, &FrozenPart::name);
            if (!name.empty()) {
                part = part != parts.end()
                           ? part
                           : parts.insert(part, {name, {}, VariableSet(reached.size())});
                part->variables[i] = true;
            }
        }
        return parts;
    };
    const Names blocks = blocksOf(outline);
    const std::vector<int> blockOf = blockOfEachVariable(outline, blocks);
    // With adapters, a block's base stays as it is.
    std::vector<bool> hasAdapter(blocks.size());
    for (std::size_t i = 0; adapted && i < blockOf.size(); ++i) {
        hasAdapter[blockOf[i]] = hasAdapter[blockOf[i]] || outline.variables[i].adapter;
    }
    const auto switched = [&](int i) {
        return !hasAdapter[blockOf[i]] || outline.variables[i].adapter;
    };
    std::vector<FrozenPart> parts =
        partsBy([&](int i) { return switched(i) ? blocks[blockOf[i]] : ""; });
    while (parts.size() == 1) {
        const std::string prefix = parts[0].name + '.';
        std::vector<FrozenPart> below = partsBy([&](int i) {
            const std::string& layer = outline.layers[outline.variables[i].layer].name;
            return parts[0].variables[i] && layer.starts_with(prefix)
                       ? layer.substr(0, layer.find('.', prefix.size()))
                       : "";
        });
        if (below.empty()) {
            break;
        }
        parts = std::move(below);
    }
    for (FrozenPart& part : parts) {
        const VariableSet named = outline.names.select({part.name});
        bool plain = true;
        for (int i = 0; i < std::ssize(named); ++i) {
            plain = plain && (!named[i] || !steering.frozen[i] ||
                              (switched(i) && outline.variables[i].whyUntrainable.empty()));
        }
        part.thaw =
            Command("unfreeze", plain ? Names{part.name} : outline.names.namesOf(part.variables));
    }
    return parts;
}

VariableSet variablesOf(std::span<const FrozenPart> parts) {
    VariableSet all(parts.empty() ? 0 : parts[0].variables.size());
    for (const FrozenPart& part : parts) {
        assignTo(all, part.variables, true);
    }
    return all;
}

std::vector<bool> shortlist(std::span<FrozenPart> parts, std::span<const ProbeNorms> probed,
                            std::size_t most) {
    for (FrozenPart& part : parts) {
        double gradient = -1;
        double weights = 1e-12; // A part may start at zero.
        for (std::size_t i = 0; i < std::min(probed.size(), part.variables.size()); ++i) {
            if (part.variables[i] && probed[i].gradient >= 0) {
                gradient = std::hypot(std::max(gradient, 0.0), probed[i].gradient);
                weights = std::hypot(weights, probed[i].weights);
            }
        }
        part.promise = gradient < 0 ? -1 : gradient / weights;
    }
    std::vector<std::size_t> order(parts.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(),
                             [&](std::size_t i) { return parts[i].promise; });
    std::vector<bool> kept(parts.size());
    for (const std::size_t i : std::span(order).first(std::min(most, order.size()))) {
        kept[i] = true;
    }
    return kept;
}

} // namespace thaw
