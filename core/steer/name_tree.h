#pragma once

#include "core/base/error.h"
#include "core/base/names.h"
#include "core/steer/variable_set.h"

#include <map>

namespace thaw {

/// The dotted names of a model's layers and variables, and what a name or a pattern selects.
class NameTree {
public:
    /// Lets names select a layer even if it has no variables.
    void addLayer(const std::string& name) { m_names.emplace(name, -1); }

    /// A tied variable is added under each of its names.
    void addVariable(const std::string& name, int index);

    /// Lets a node, and so all below it, go by another name too.
    void addAlias(const std::string& alias, const std::string& node) { m_aliases[alias] = node; }

    /// Throws, with the nearest spelling, at a name that selects nothing. That goes for each of the
    /// names that braces stand for.
    VariableSet select(const Names& names, const Place& place = {}) const;

    /// A short list of names, with braces, that selects exactly these variables.
    Names namesOf(const VariableSet& variables) const;

    /// Every node of the tree.
    Names nodes() const;

private:
    bool addSelected(const std::string& name, VariableSet& selected) const;
    std::string withoutAliases(std::string_view name) const;

    std::map<std::string, std::string, std::less<>> m_aliases;
    std::map<std::string, int, std::less<>> m_names; ///< The variable, or -1.
    int m_variables = 0;
};

} // namespace thaw
