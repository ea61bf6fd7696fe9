#include "core/engine/variables/registry.h"

#include "core/base/random.h"

#include <algorithm>

namespace thaw {

namespace {

void drawFirstNumbers(Variable& variable, const Random& stream) {
    float* values = variable.edit();
    const Initial initial = variable.initial;
    for (Index i = 0, size = variable.size(); i < size; ++i) {
        if (initial.kind == Initial::Kind::Uniform) {
            values[i] = initial.size * (2 * stream.uniform(i) - 1);
        } else {
            values[i] =
                initial.size * (initial.kind == Initial::Kind::Normal ? stream.normal(i) : 1);
        }
    }
    if (initial.zeroRow >= 0) {
        const Index width = variable.size() / variable.shape[0];
        std::fill_n(values + initial.zeroRow * width, width, 0.0F);
    }
}

} // namespace

Registry::Registry(const Value& ties) {
    for (auto& [alias, owner] : ties.flattened()) {
        m_ties[alias] = owner;
    }
    for (const auto& [alias, owner] : m_ties) {
        if (m_ties.contains(owner.asString())) {
            fail(owner.place(), R"("{}" is tied to "{}", which is itself tied: name the owner)",
                 alias, owner.asString());
        }
    }
}

Variable& Registry::declare(const std::string& name, const Shape& shape, Initial initial) {
    const auto tie = m_ties.find(name);
    const std::string& owner = tie == m_ties.end() ? name : tie->second.asString();
    Variable*& variable = m_byOwner[owner];
    if (variable == nullptr) {
        variable = &m_variables.emplace_back(owner, shape, static_cast<int>(m_variables.size()));
    }
    if (variable->shape != shape) {
        fail({},
             R"("{}" needs the shape {} here, but the variable "{}" has the shape {} elsewhere)",
             name, shapeText(shape), owner, shapeText(variable->shape));
    }
    if (name == owner) {
        variable->initial = initial;
    }
    m_byName[name] = variable;
    m_names.addVariable(name, variable->index);
    return *variable;
}

Variable& Registry::declareStatistic(const std::string& name, const Shape& shape, Initial initial) {
    Variable*& statistic = m_byName[name];
    if (statistic == nullptr) {
        statistic = &m_statistics.emplace_back(name, shape, static_cast<int>(m_statistics.size()));
        statistic->initial = initial;
    }
    if (statistic->shape != shape) {
        fail({}, "\"{}\" needs the shape {} here, but has the shape {} elsewhere", name,
             shapeText(shape), shapeText(statistic->shape));
    }
    return *statistic;
}

void Registry::checkTies() const {
    for (const auto& [alias, owner] : m_ties) {
        for (const std::string& name : {alias, owner.asString()}) {
            const auto found = m_byName.find(name);
            if (found == m_byName.end() || isStatistic(*found->second)) {
                Names known;
                for (const auto& [other, variable] : m_byName) {
                    if (!isStatistic(*variable)) {
                        known.push_back(other);
                    }
                }
                fail(owner.place(), "the tie names \"{}\", which is no variable{}", name,
                     didYouMean(name, known));
            }
        }
    }
}

double Registry::bytes() const {
    double count = 0;
    for (const auto* list : {&m_variables, &m_statistics}) {
        for (const Variable& variable : *list) {
            count += static_cast<double>(variable.size());
        }
    }
    return count * sizeof(float);
}

void Registry::allocate() {
    for (const auto& [name, variable] : m_byName) {
        variable->allocate();
    }
}

void Registry::initialize(std::uint64_t seed, const Names& names) {
    const Random streams = Random(seed).derive("weights");
    for (const auto& [name, variable] : m_byName) {
        if (selectsAny(names, name)) {
            drawFirstNumbers(*variable, streams.derive(variable->name));
        }
    }
}

bool Registry::isStatistic(const Variable& variable) const {
    return variable.index < std::ssize(m_statistics) && &m_statistics[variable.index] == &variable;
}

} // namespace thaw
