#include "ui/models/freeze_boxes.h"

#include "core/base/braces.h"

namespace thaw {
namespace {

/// "*lora*", or whatever else all the adapters have in their names and nothing else has.
std::optional<std::string> adapterPattern(const Outline& outline) {
    std::optional<std::string> pattern;
    const auto first = std::ranges::find(outline.variables, true, &Outline::Variable::adapter);
    for (std::string_view node = first == outline.variables.end() ? "" : first->name.c_str();
         !node.empty(); node = parentName(node)) {
        const std::string_view label = node.substr(node.rfind('.') + 1);
        const std::string_view word = label.substr(0, label.find('_'));
        if (std::ranges::all_of(outline.variables, [&](const Outline::Variable& variable) {
                return variable.adapter == (variable.name.find(word) != std::string::npos);
            })) {
            pattern = fmt::format("*{}*", word);
        }
    }
    return pattern;
}

} // namespace

Names adaptersIn(const Outline& outline, const Names& parts) {
    const std::optional<std::string> pattern = adapterPattern(outline);
    Names names;
    for (const std::string& part : parts) {
        const VariableSet all = outline.names.select({part});
        VariableSet adapters = all;
        for (std::size_t index = 0; index < all.size(); ++index) {
            adapters[index] = all[index] && outline.variables[index].adapter;
        }
        Names own{part};
        if (anyIn(adapters) && adapters != all) {
            own = pattern ? Names{part + '.' + *pattern} : outline.names.namesOf(adapters);
        }
        names.insert(names.end(), own.begin(), own.end());
    }
    return names;
}

Names partsInUse(Names parts, const Outline& outline, const Steering& steering) {
    const bool adapted = std::ranges::any_of(outline.variables, &Outline::Variable::adapter);
    std::erase_if(parts, [&](const std::string& part) {
        const VariableSet own = outline.names.select({part});
        for (std::size_t index = 0; index < own.size(); ++index) {
            const Outline::Variable& variable = outline.variables[index];
            if (own[index] && variable.whyUntrainable.empty() &&
                (!adapted || variable.adapter || !steering.frozen[index])) {
                return false;
            }
        }
        return true;
    });
    return parts;
}

FreezeBoxes::FreezeBoxes(const Outline& outline)
    : m_outline(&outline),
      m_hasAdapters(std::ranges::any_of(outline.variables, &Outline::Variable::adapter)),
      m_kept(outline.variables.size()) {}

std::vector<std::size_t> FreezeBoxes::switched(const LayerNode& node) const {
    const auto isAdapter = [this](std::size_t one) { return m_outline->variables[one].adapter; };
    const bool adapted = adaptersOnly() && std::ranges::any_of(node.variables, isAdapter);
    std::vector<std::size_t> variables = node.variables;
    std::erase_if(variables, [&](std::size_t one) {
        return (adapted && !isAdapter(one)) || !m_outline->variables[one].whyUntrainable.empty();
    });
    return variables;
}

Qt::CheckState FreezeBoxes::stateOf(const LayerNode& node, const VariableSet& frozen) const {
    const std::vector<std::size_t> variables = switched(node);
    const auto count = std::ranges::count_if(variables, [&](auto one) { return frozen[one]; });
    return count == std::ssize(variables) ? Qt::Checked
                                          : (count > 0 ? Qt::PartiallyChecked : Qt::Unchecked);
}

VariableSet FreezeBoxes::switchedBy(const Nodes& nodes) const {
    VariableSet set(m_kept.size());
    for (const LayerNode* node : nodes) {
        for (const std::size_t variable : switched(*node)) {
            set[variable] = true;
        }
    }
    return set;
}

/// The plainest names that select all that is `wanted`, and beside it only what is `spare`.
Names FreezeBoxes::namesFor(const Nodes& nodes, const VariableSet& wanted,
                            const VariableSet& spare) const {
    Names plain;
    for (const LayerNode* node : nodes) {
        plain.push_back(node->name);
    }
    for (const Names& names : {plain, m_hasAdapters ? adaptersIn(*m_outline, plain) : plain}) {
        const VariableSet selected = m_outline->names.select(names);
        bool fits = true;
        for (std::size_t index = 0; index < wanted.size(); ++index) {
            fits = fits && (selected[index] == wanted[index] || spare[index]);
        }
        if (fits) {
            return compactNames(expandBraces(names));
        }
    }
    return m_outline->names.namesOf(wanted);
}

Names FreezeBoxes::namesOf(const Nodes& nodes) const {
    return namesFor(nodes, switchedBy(nodes), VariableSet(m_kept.size()));
}

Command FreezeBoxes::tick(const Nodes& nodes, const VariableSet& frozen) {
    const VariableSet wanted = switchedBy(nodes);
    for (const LayerNode* node : nodes) {
        const bool mixed = stateOf(*node, frozen) == Qt::PartiallyChecked;
        for (const std::size_t variable : switched(*node)) {
            m_kept[variable] = frozen[variable] && (mixed || m_kept[variable]);
        }
    }
    return {"freeze", namesFor(nodes, wanted, frozen)};
}

Command FreezeBoxes::untick(const Nodes& nodes, const VariableSet& frozen, bool wholly) {
    VariableSet wanted(m_kept.size());
    for (const LayerNode* node : nodes) {
        const std::vector<std::size_t> variables = switched(*node);
        const bool all =
            wholly || std::ranges::all_of(variables, [this](auto one) { return m_kept[one]; });
        for (const std::size_t variable : variables) {
            wanted[variable] = all || !m_kept[variable];
        }
    }
    assignTo(m_kept, switchedBy(nodes), false);
    VariableSet thawed = frozen;
    thawed.flip();
    return {"unfreeze", namesFor(nodes, wanted, thawed)};
}

void FreezeBoxes::notice(const VariableSet& frozen) {
    std::transform(m_kept.begin(), m_kept.end(), frozen.begin(), m_kept.begin(),
                   std::logical_and());
}

} // namespace thaw
