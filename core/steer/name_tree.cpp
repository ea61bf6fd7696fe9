#include "core/steer/name_tree.h"

#include <set>

namespace thaw {

void NameTree::addVariable(const std::string& name, int index) {
    m_names[name] = index;
    m_variables = std::max(m_variables, index + 1);
}

VariableSet NameTree::select(const Names& names, const Place& place) const {
    VariableSet selected(m_variables);
    for (const std::string& name : names) {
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
        if (!found) {
            fail(place, "\"{}\" selects no layer or variable{}", name, didYouMean(name, nodes()));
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
    return names;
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
