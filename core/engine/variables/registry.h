#pragma once

#include "core/base/value.h"
#include "core/engine/variables/variable.h"
#include "core/steer/name_tree.h"

#include <deque>
#include <map>

namespace thaw {

/// Owns every variable by its dotted name.
/// Declaring allocates nothing, so a model can be checked and measured before it takes memory.
class Registry {
public:
    /// `ties` is the model's `tie` table.
    explicit Registry(const Value& ties = {});
    Registry(const Registry&) = delete;
    Registry& operator=(const Registry&) = delete;

    /// Declaring a name again, or a name that is tied to it, gives the same variable.
    Variable& declare(const std::string& name, const Shape& shape, Initial initial);
    Variable& declareStatistic(const std::string& name, const Shape& shape, Initial initial);

    /// Lets names select a layer even if it has no variables.
    void declareLayer(const std::string& name) { m_names.addLayer(name); }

    /// Throws at a tie that names something never declared.
    void checkTies() const;

    /// Of the variables and statistics together.
    double bytes() const;

    /// Allocates every variable and statistic, as zeros.
    void allocate();

    /// Draws the first numbers of those selected. One name's do not depend on the others.
    void initialize(std::uint64_t seed, const Names& names);

    std::deque<Variable>& variables() { return m_variables; }
    const std::deque<Variable>& variables() const { return m_variables; }
    std::deque<Variable>& statistics() { return m_statistics; }
    const std::deque<Variable>& statistics() const { return m_statistics; }

    /// Variables and statistics under every name that they have.
    const std::map<std::string, Variable*, std::less<>>& byName() const { return m_byName; }

    /// Throws, with the nearest spelling, at a name that selects nothing.
    VariableSet select(const Names& names, const Place& place) const {
        return m_names.select(names, place);
    }

    const NameTree& names() const { return m_names; }

private:
    bool isStatistic(const Variable& variable) const;

    std::deque<Variable> m_variables;
    std::deque<Variable> m_statistics;
    std::map<std::string, Variable*, std::less<>> m_byName;
    std::map<std::string, Variable*, std::less<>> m_byOwner;
    std::map<std::string, Value, std::less<>> m_ties;
    NameTree m_names;
};

} // namespace thaw
