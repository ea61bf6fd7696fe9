#include "core/steer/name_tree.h"

#include "core/base/braces.h"

#include <set>

namespace thaw {

void NameTree::addVariable(const std::string& name, int index) {
    m_names[name] = index;
    m_variables = std::max(m_variables, index + 1);
}

bool NameTree::addSelected(const std::string& name, VariableSet& selected) const {
    const std::string_view stem = std::string_view(name).substr(0, name.find('*'));
    bool found = name == "*";
    for (auto entry = m_names.lower_bound(stem);
         entry != m_names.end() && entry->first.starts_with(stem); ++entry) {
        if (selects(name, entry->first)) {
            found = true;
            if (entry->second >= 0) {
                selected[entry->second] = true;
            }
        }
    }
    return found;
}

std::string NameTree::withoutAliases(std::string_view name) const {
    if (const auto whole = m_aliases.find(name); whole != m_aliases.end()) {
        return whole->second;
    }
    const std::string_view parent = parentName(name);
    if (parent.empty()) {
        return std::string(name);
    }
    const std::string own = withoutAliases(parent).append(name.substr(parent.size()));
    const auto found = m_aliases.find(own);
    return found != m_aliases.end() ? found->second : own;
}

VariableSet NameTree::select(const Names& names, const Place& place) const {
    constexpr int kDeepestAlias = 64;
    VariableSet selected(m_variables);
    for (const std::string& written : names) {
        Names expanded;
        try {
            expanded = expandBraces(written);
        } catch (const Error& error) {
            throw Error(place, error.cause());
        }
        if (expanded.size() > 1 && written.find('*') == std::string::npos &&
            addSelected(written, selected)) {
            continue; // The braces are part of a layer's name.
        }
        for (const std::string& name : expanded) {
            if (!addSelected(name, selected) && (std::ranges::count(name, '.') > kDeepestAlias ||
                                                 !addSelected(withoutAliases(name), selected))) {
                fail(place, "\"{}\"{} selects no layer or variable{}", name,
                     name == written ? "" : fmt::format(", of \"{}\",", written),
                     didYouMean(name, nodes()));
            }
        }
    }
    return selected;
}

Names NameTree::namesOf(const VariableSet& variables) const {
    std::set<std::string_view> tooWide;
    std::map<int, std::string_view> wanted;
    for (const auto& [name, index] : m_names) {
        if (index >= 0 && variables[index]) {
            wanted.emplace(index, name);
        }
        for (std::string_view node = name; index >= 0 && !variables[index] && !node.empty();
             node = parentName(node)) {
            tooWide.insert(node);
        }
    }
    Names names;
    std::set<std::string_view> taken;
    for (auto [index, node] : wanted) {
        while (!parentName(node).empty() && !tooWide.contains(parentName(node))) {
            node = parentName(node);
        }
        if (taken.insert(node).second) {
            names.emplace_back(node);
        }
    }
    return compactNames(names);
}

Names NameTree::nodes() const {
    std::set<std::string_view> all;
    for (const auto& [name, index] : m_names) {
        for (std::string_view node = name; !node.empty(); node = parentName(node)) {
            all.insert(node);
        }
    }
    return {all.begin(), all.end()};
}

} // namespace thaw
