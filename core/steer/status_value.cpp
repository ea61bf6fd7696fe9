// A Status as it crosses from one process to another.

#include "core/steer/status.h"

#include <cmath>

namespace thaw {

namespace {

/// JSON has no number that is missing or not finite.
Value measureValue(std::optional<float> measure) {
    return measure && std::isfinite(*measure) ? Value(static_cast<double>(*measure)) : Value(false);
}

std::optional<float> measureFrom(const Value& stored) {
    return stored.isBool() ? std::nullopt : std::optional(static_cast<float>(stored.asNumber()));
}

template <typename Items, typename Convert>
Value listOf(const Items& items, Convert convert) {
    Value::Array list;
    for (const auto& item : items) {
        list.emplace_back(convert(item));
    }
    return list;
}

const Value::Array& itemsOf(const Value& list, std::size_t count) {
    if (list.asArray().size() != count) {
        list.reject(fmt::format("a list of {}", count));
    }
    return list.asArray();
}

template <typename Choice>
Choice choiceFrom(const Value& stored, Choice last) {
    return static_cast<Choice>(stored.asInteger(0, static_cast<int>(last)));
}

} // namespace

Value toValue(const Status& status, const Outline& outline) {
    const auto number = [](auto choice) { return static_cast<int>(choice); };
    const auto variable = [&](const Status::Variable& one) {
        return Value::Array{
            number(one.role),        measureValue(one.gradientNorm), measureValue(one.probeNorm),
            measureValue(one.moved), measureValue(one.length),       one.probeStep};
    };
    const auto loss = [&](const Status::Loss& one) {
        return Value::Array{measureValue(one.value),
                            one.reachKnown ? listOf(one.reaches, number) : Value(false)};
    };
    const auto flow = [&](const std::vector<Flow>& byLayer) { return listOf(byLayer, number); };
    const auto cut = [](const Cut& one) {
        return Value::Array{one.layer,      one.loss,    one.intended,
                            one.repairable, one.starved, one.partial};
    };
    const auto finding = [&](const Finding& one) {
        return Value::Array{number(one.kind), one.message, one.layer,
                            one.remedy ? one.remedy->table() : Value(false)};
    };
    return Value::Table{{"step", status.stepsDone},
                        {"steering", toValue(status.steering, outline)},
                        {"variables", listOf(status.variables, variable)},
                        {"time", listOf(status.timeShares, measureValue)},
                        {"losses", listOf(status.losses, loss)},
                        {"flows", listOf(status.flows, flow)},
                        {"cuts", listOf(status.cuts, cut)},
                        {"findings", listOf(status.findings, finding)},
                        {"cache", status.cacheBytes},
                        {"moved", status.movementMeasured}};
}

Status statusFrom(const Value& stored, const Outline& outline) {
    Status status{.stepsDone = stored.at("step").asInteger(0),
                  .steering = steeringFrom(stored.at("steering"), outline),
                  .cacheBytes = stored.at("cache").asInteger(0),
                  .movementMeasured = stored.at("moved").asBool()};
    for (const Value& variable : itemsOf(stored.at("variables"), outline.variables.size())) {
        const Value::Array& parts = itemsOf(variable, 6);
        status.variables.push_back({choiceFrom(parts[0], Role::NoGradient), measureFrom(parts[1]),
                                    measureFrom(parts[2]), measureFrom(parts[3]).value_or(0),
                                    measureFrom(parts[4]).value_or(0), parts[5].asInteger(0)});
    }
    for (const Value& share : itemsOf(stored.at("time"), outline.layers.size())) {
        status.timeShares.push_back(measureFrom(share).value_or(0));
    }
    for (const Value& loss : itemsOf(stored.at("losses"), outline.losses.size())) {
        const Value::Array& parts = itemsOf(loss, 2);
        const bool known = !parts[1].isBool();
        const auto reaches = known ? parts[1].asIntegers(0, std::ssize(outline.variables) - 1)
                                   : std::vector<std::int64_t>();
        status.losses.push_back({measureFrom(parts[0]), {reaches.begin(), reaches.end()}, known});
    }
    for (const Value& byLayer : itemsOf(stored.at("flows"), outline.objectives.size())) {
        std::vector<Flow>& flows = status.flows.emplace_back();
        for (const Value& flow : itemsOf(byLayer, outline.layers.size())) {
            flows.push_back(choiceFrom(flow, Flow::Unreached));
        }
    }
    for (const Value& cut : stored.at("cuts").asArray()) {
        const Value::Array& parts = itemsOf(cut, 6);
        status.cuts.push_back({parts[0].asString(), parts[1].asString(), parts[2].asBool(),
                               parts[3].asBool(), parts[4].asNames(), parts[5].asNames()});
    }
    for (const Value& finding : stored.at("findings").asArray()) {
        const Value::Array& parts = itemsOf(finding, 4);
        status.findings.push_back(
            {choiceFrom(parts[0], Finding::Kind::NotFinite), parts[1].asString(),
             parts[2].asString(),
             parts[3].isBool() ? std::nullopt : std::optional(Command(parts[3]))});
    }
    return status;
}

} // namespace thaw
