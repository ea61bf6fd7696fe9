#include "core/session/script_backend.h"

#include "core/steer/outline_value.h"

#include <cmath>
#include <numeric>

namespace thaw {

namespace {

/// Of the tensors in a checkpoint that are no weights.
constexpr std::string_view kOthersPrefix = "optimizer/";

} // namespace

Outline scriptOutline(const Value& described) {
    Value whole = toValue(Outline());
    for (const char* key : {"framework", "variables", "layers", "objectives", "aliases"}) {
        if (const Value* given = described.find(key)) {
            whole.set(key, *given);
        }
    }
    const Value* steers = described.find("steers_losses");
    whole.set("losses_fixed", steers != nullptr && !steers->asBool());
    for (Value& layer : whole.find("layers")->asArray()) {
        layer.set("inputs", Names());
        layer.set("shape", Names());
        layer.set("calls", "");
        layer.set("switchable", false);
        layer.set("line", 0);
    }
    for (Value& objective : whole.find("objectives")->asArray()) {
        objective.set("losses", Names());
    }
    return outlineFrom(whole);
}

ScriptBackend::ScriptBackend(Experiment experiment, Value described, Capture capture)
    : m_experiment(std::move(experiment)), m_described(std::move(described)),
      m_capture(std::move(capture)), m_outline(scriptOutline(m_described)), m_steering(m_outline),
      m_ungraded(m_outline.variables.size()) {
    const std::size_t count = m_outline.variables.size();
    for (std::size_t i = 0; i < count; ++i) {
        m_steering.frozen[i] = m_described.at("variables").asArray()[i].at("frozen").asBool();
    }
    for (std::size_t i = 0; i < m_outline.objectives.size(); ++i) {
        const Value& table = m_described.at("objectives").asArray()[i];
        Steering::Objective& objective = m_steering.objectives[i];
        objective.learningRate = readRate(table.at("learning_rate"));
        objective.listed.assign(count, false);
        for (const std::int64_t variable :
             table.at("variables").asIntegers(0, static_cast<Index>(count) - 1)) {
            objective.listed[variable] = true;
        }
        if (std::ranges::count(objective.listed, false) > 0) {
            objective.trains = m_outline.names.namesOf(objective.listed);
        }
    }
    makeRow();
    addNames(m_described.at("losses").asNames(), {});
}

std::unique_ptr<Backend> ScriptBackend::make(BackendOrder order) {
    return std::make_unique<ScriptBackend>(
        std::move(order.experiment), order.checkpoint->state.steering.at("script").at("outline"));
}

ScriptState ScriptBackend::attach(Capture capture) {
    m_capture = std::move(capture);
    return std::exchange(m_restored, {});
}

void ScriptBackend::makeRow() {
    m_row.emplace(m_outline, m_validated, false);
    m_row->noticeFlags(m_steering.frozen);
}

bool ScriptBackend::addNames(const Names& losses, const Names& validated) {
    const std::size_t before = m_outline.losses.size() + m_validated.size();
    for (const std::string& name : losses) {
        if (std::ranges::count(m_outline.losses, name, &Outline::Loss::name) == 0) {
            for (Outline::Objective& objective : m_outline.objectives) {
                objective.losses.push_back(static_cast<int>(m_outline.losses.size()));
            }
            m_outline.losses.push_back({name});
            m_steering.lossEnabled.push_back(true);
            const Value* weights = m_described.find("loss_weights");
            m_steering.lossWeights.push_back(weights != nullptr && weights->find(name) != nullptr
                                                 ? readWeight(weights->at(name))
                                                 : 1);
        }
    }
    for (const std::string& name : validated) {
        if (std::ranges::count(m_validated, name) == 0) {
            m_validated.push_back(name);
        }
    }
    if (before == m_outline.losses.size() + m_validated.size()) {
        return false;
    }
    makeRow();
    ++m_revision;
    return true;
}

void ScriptBackend::adoptColumns(const std::vector<Column>& columns) {
    std::map<Column::Kind, Names> subjects;
    for (const Column& column : columns) {
        subjects[column.kind].push_back(column.subject);
    }
    addNames(subjects[Column::Kind::Loss], subjects[Column::Kind::Validation]);
}

void ScriptBackend::steer(Steering next) {
    m_steering = std::move(next);
    m_row->noticeFlags(m_steering.frozen);
    ++m_revision;
}

void ScriptBackend::measureStep(std::span<const float> losses, std::span<const double> objectives,
                                const std::vector<std::vector<double>>& norms) {
    const std::size_t count = m_outline.objectives.size();
    if (objectives.size() != count || norms.size() != count ||
        std::ranges::any_of(norms,
                            [&](const auto& own) { return own.size() != m_ungraded.size(); })) {
        fail({}, "expected a value and each variable's norm for each of {} objectives", count);
    }
    m_row->start();
    for (int loss = 0; loss < std::ssize(losses); ++loss) {
        m_row->setLoss(loss, &losses[loss]);
    }
    for (int objective = 0; objective < std::ssize(objectives); ++objective) {
        m_row->setObjective(objective, objectives[objective]);
        for (int variable = 0; variable < std::ssize(m_ungraded); ++variable) {
            if (const double norm = norms[objective][variable]; norm >= 0 && std::isfinite(norm)) {
                m_row->addUpdate(objective, variable, norm * norm);
            }
        }
    }
}

void ScriptBackend::step() {
    const int turn = m_steering.rotation.nextTurn();
    m_row->finish();
    m_steering.rotation.advance();
    ++m_stepsDone;
    m_revision += turn != m_steering.rotation.nextTurn() ? 1 : 0;
}

void ScriptBackend::setValidation(const std::string& name, double value) {
    m_row->setValidation(
        static_cast<int>(std::ranges::find(m_validated, name) - m_validated.begin()), value, 0);
}

void ScriptBackend::setMovement(std::vector<float> moved, std::vector<float> lengths) {
    THAW_ASSERT(moved.size() == m_ungraded.size() && lengths.size() == moved.size());
    m_moved = std::move(moved);
    m_lengths = std::move(lengths);
}

void ScriptBackend::explain(VariableSet ungraded, std::map<std::string, std::string> cuts) {
    m_ungraded = std::move(ungraded);
    m_cuts = std::move(cuts);
}

VariableSet ScriptBackend::taught() const {
    VariableSet set(m_ungraded.size());
    for (int variable = 0; variable < std::ssize(set); ++variable) {
        set[variable] = m_steering.listedAnywhere(variable) && !m_ungraded[variable];
    }
    return set;
}

VariableSet ScriptBackend::starved() const {
    VariableSet set = m_ungraded;
    for (int variable = 0; variable < std::ssize(set); ++variable) {
        set[variable] =
            set[variable] && m_steering.listedAnywhere(variable) && !m_steering.frozen[variable];
    }
    return set;
}

std::vector<Finding> ScriptBackend::findings() const {
    std::vector<Finding> findings;
    if (const Names names = m_outline.namesOf(starved()); !names.empty()) {
        Names places;
        for (const auto& [module, cause] : m_cuts) {
            places.push_back(
                fmt::format("\"{}\"{}", module, cause.empty() ? "" : " (" + cause + ")"));
        }
        findings.push_back(
            {places.empty() ? Finding::Kind::Unreached : Finding::Kind::Cut,
             fmt::format("{} {} no gradient: {}.", listNames(names),
                         names.size() == 1 ? "gets" : "get",
                         places.empty() ? "no loss that is on depends on that part of the model"
                                        : "the path from the loss breaks at " + listNames(places)),
             places.empty() ? std::string(parentName(names.front())) : m_cuts.begin()->first});
    }
    addIdleness(findings, m_outline, m_steering, taught());
    return findings;
}

std::vector<Flow> ScriptBackend::flowOf(const Steering::Objective& objective) const {
    std::vector<Flow> flows;
    for (const Outline::Layer& layer : m_outline.layers) {
        // Flow's values are in the order in which they override each other.
        Flow flow = layer.bindings.empty() && !m_cuts.contains(layer.name) ? Flow::PassesThrough
                                                                           : Flow::Cut;
        for (const Outline::Slot& slot : layer.bindings) {
            flow = std::min(flow, !objective.listed[slot.variable] ? Flow::NotListed
                                  : m_steering.held(slot.variable, m_steering.rotation.nextTurn())
                                      ? Flow::Held
                                  : m_ungraded[slot.variable] ? Flow::Cut
                                                              : Flow::Updates);
        }
        flows.push_back(flow);
    }
    return flows;
}

Status ScriptBackend::status(bool /*movement*/) {
    Status status{.stepsDone = m_stepsDone,
                  .steering = m_steering,
                  .timeShares = std::vector<float>(m_outline.layers.size()),
                  .findings = findings(),
                  .movementMeasured = !m_moved.empty()};
    const VariableSet reached = taught();
    for (int variable = 0; variable < std::ssize(reached); ++variable) {
        const bool known = !m_moved.empty();
        status.variables.push_back({roleOf(m_steering, variable, reached[variable]),
                                    m_row->gradientNorm(variable),
                                    {},
                                    known && !m_steering.frozen[variable] ? m_moved[variable] : 0,
                                    known ? m_lengths[variable] : 0});
    }
    for (int loss = 0; loss < std::ssize(m_outline.losses); ++loss) {
        status.losses.push_back({m_row->loss(loss)});
    }
    for (const Steering::Objective& objective : m_steering.objectives) {
        status.flows.push_back(flowOf(objective));
    }
    const Names names = m_outline.namesOf(starved());
    for (const auto& [module, cause] : m_cuts) {
        if (!names.empty()) {
            status.cuts.push_back(
                {.layer = module, .loss = listNames(namesIn(m_outline.losses)), .starved = names});
        }
    }
    return status;
}

StreamedState ScriptBackend::streamedState() const {
    ScriptState script = m_capture ? m_capture() : m_restored;
    StreamedState state{m_stepsDone, std::move(script.weights), toValue(m_steering, m_outline)};
    for (auto& [name, tensor] : script.others) {
        state.tensors[std::string(kOthersPrefix) + name] = std::move(tensor);
    }
    Value described = m_described;
    described.set("losses", namesIn(m_outline.losses));
    state.steering.set("script", Value::Table{{"outline", std::move(described)},
                                              {"resets", m_steering.resets},
                                              {"text", std::move(script.text)}});
    return state;
}

TensorStreams ScriptBackend::streamedWeights(std::string_view name) const {
    TensorStreams weights = m_capture ? m_capture().weights : m_restored.weights;
    // Keras joins the parts of a name with slashes.
    std::erase_if(weights, [&](const auto& entry) {
        std::string dotted = entry.first;
        std::ranges::replace(dotted, '/', '.');
        return !selects(name, dotted);
    });
    return weights;
}

void ScriptBackend::restore(const StreamedState& state, const Place& place) {
    ScriptState script;
    try {
        const Value& stored = state.steering.at("script");
        addNames(stored.at("outline").at("losses").asNames(), {});
        // A loss that the script has named since then starts as it would have.
        Value complete = state.steering;
        const Value start = toValue(Steering(m_outline), m_outline);
        for (const auto& [name, loss] : start.at("losses").asTable()) {
            if (complete.at("losses").find(name) == nullptr) {
                complete.find("losses")->set(name, loss);
            }
        }
        Steering steering = steeringFrom(complete, m_outline);
        steering.resets = stored.at("resets").asIntegers(0);
        steering.resets.resize(m_ungraded.size());
        script.text = stored.at("text").asString();
        steer(std::move(steering));
    } catch (const Error& error) {
        fail(place, "it does not fit its script: {}", error.cause());
    }
    for (const auto& [name, tensor] : state.tensors) {
        if (name.starts_with(kOthersPrefix)) {
            script.others[name.substr(kOthersPrefix.size())] = tensor;
        } else {
            script.weights[name] = tensor;
        }
    }
    m_restored = std::move(script);
    m_stepsDone = state.stepsDone;
    m_row->clear();
}

} // namespace thaw
