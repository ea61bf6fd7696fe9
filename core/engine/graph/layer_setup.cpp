#include "core/engine/graph/layer_setup.h"

#include "core/formats/toml.h"

#include <algorithm>

namespace thaw {

Value LayerType::setting(const Value& table, std::string_view key) const {
    const auto known = std::ranges::find(settings, key, &Setting::key);
    if (table.find(key) != nullptr || known == settings.end() || known->fallback.empty()) {
        return table.at(key);
    }
    return std::ranges::count(settings, known->fallback, &Setting::key) > 0
               ? setting(table, known->fallback)
               : parseToml("it = " + known->fallback, name).at("it");
}

LayerSetup::LayerSetup(const LayerType& type, const Value& table, std::string name,
                       std::vector<Port> inputs, Index batchSize, int threads, Registry& registry)
    : m_type(type), m_table(table), m_name(std::move(name)), m_inputs(std::move(inputs)),
      m_batchSize(batchSize), m_threads(threads), m_registry(registry) {}

Index LayerSetup::count(std::string_view key, Index least) const {
    return setting(key).asInteger(least, kMostSize);
}

double LayerSetup::number(std::string_view key, double least, double most) const {
    return setting(key).asNumber(least, most);
}

bool LayerSetup::takes(std::string_view key) const {
    return std::ranges::count(m_type.settings, key, &Setting::key) > 0;
}

bool LayerSetup::flag(std::string_view key) const {
    return takes(key) && setting(key).asBool();
}

std::string LayerSetup::choice(std::string_view key, const Names& choices) const {
    return setting(key).asChoice(choices);
}

std::size_t LayerSetup::axis(std::string_view key, std::size_t rank) const {
    const Index given = count(key, -kMostSize);
    const Index axis = given < 0 ? given + static_cast<Index>(rank) : given;
    const Index first = std::ranges::any_of(m_inputs, &Port::batched) ? 1 : 0;
    if (axis == 0 && first == 1) {
        fail({}, "\"{}\" is {}, which is the batch axis of {}", key, given, shapeText(input()));
    }
    if (axis < first || axis >= static_cast<Index>(rank)) {
        fail({}, "\"{}\" is {}, but the input has the shape {}", key, given, shapeText(input()));
    }
    return static_cast<std::size_t>(axis);
}

Shape LayerSetup::sizes(std::string_view key) const {
    return setting(key).asIntegers(1, kMostSize);
}

const Shape& LayerSetup::inputWithAxes(std::size_t least, std::size_t most,
                                       std::string_view axes) const {
    if (input().size() < least || input().size() > most) {
        fail({}, "{} takes an input of the shape [{}], found {}", type(), axes, shapeText(input()));
    }
    return input();
}

void LayerSetup::setOutput(const Shape& shape) {
    if (shape.size() > kMostAxes) {
        fail({}, "its output would have {} axes, and the limit is {}", shape.size(), kMostAxes);
    }
    signature.output.shape = shape;
    signature.output.batched = std::ranges::any_of(m_inputs, &Port::batched);
}

void LayerSetup::followLayout() {
    m_channelsLast = std::ranges::any_of(m_inputs, &Port::channelsLast) &&
                     std::ranges::all_of(m_inputs, [&](const Port& port) {
                         return port.shape.size() == input().size();
                     });
}

bool LayerSetup::takeActivation(const char* name) {
    const Value* activation = m_table.find("activation");
    m_tookActivation = activation != nullptr && *activation == Value(name);
    return m_tookActivation;
}

const Variable& LayerSetup::variable(std::string_view name, const Shape& shape, Initial initial) {
    signature.variableNames.push_back(fullName(name));
    return *signature.variables.emplace_back(&m_registry.declare(fullName(name), shape, initial));
}

Variable& LayerSetup::statistic(std::string_view name, const Shape& shape, Initial initial) {
    return *signature.statistics.emplace_back(
        &m_registry.declareStatistic(fullName(name), shape, initial));
}

void LayerSetup::readVariables(const Value& names) {
    const VariableSet selected = m_registry.select(names.asNames(), names.place());
    for (Variable& variable : m_registry.variables()) {
        if (selected[variable.index]) {
            signature.variables.push_back(&variable);
        }
    }
}

std::string LayerSetup::fullName(std::string_view name) const {
    return name.empty() ? m_name : fmt::format("{}.{}", m_name, name);
}

} // namespace thaw
