#include "core/session/script_backend.h"

#include "core/session/script_outline.h"

#include <cmath>

namespace thaw {

namespace {

/// Of the tensors in a checkpoint that are no weights.
constexpr std::string_view kOthersPrefix = "optimizer/";

Names namesOfValues(const NamedValues& values) {
    Names names;
    for (const auto& value : values) {
        names.push_back(value.first);
    }
    return names;
}

int placeOfName(const Names& names, const std::string& name) {
    return static_cast<int>(std::ranges::find(names, name) - names.begin());
}

void addNew(Names& names, const Names& more) {
    for (const std::string& name : more) {
        if (std::ranges::count(names, name) == 0) {
            names.push_back(name);
        }
    }
}

/// In format 2 the steering had every flag and rate. Those that it has changed were commanded.
void claimWhatDiffers(Steering& steering, const Steering& first) {
    for (std::size_t i = 0; i < first.frozen.size(); ++i) {
        steering.commanded[i] = steering.frozen[i] != first.frozen[i];
    }
    steering.claim(steering.rotation.variables());
    for (std::size_t i = 0; i < first.objectives.size(); ++i) {
        steering.objectives[i].rateCommanded =
            steering.objectives[i].learningRate != first.objectives[i].learningRate;
    }
}

} // namespace

TensorStreams tensorsOf(const ScriptState& state) {
    TensorStreams tensors = state.weights;
    for (const auto& [name, tensor] : state.others) {
        tensors[std::string(kOthersPrefix) + name] = tensor;
    }
    return tensors;
}

ScriptBackend::ScriptBackend(Experiment experiment, Value described)
    : m_experiment(std::move(experiment)), m_scheduleFile(m_experiment.schedule) {
    describe(std::move(described), {});
}

std::unique_ptr<Backend> ScriptBackend::make(BackendOrder order) {
    return std::make_unique<ScriptBackend>(
        std::move(order.experiment), order.checkpoint->state.steering.at("script").at("outline"));
}

void ScriptBackend::describe(Value described, const Names& losses) {
    Outline outline = scriptOutline(described);
    m_steering = scriptSteering(described, outline);
    m_outline = std::move(outline);
    m_described = std::move(described);
    m_gradients.emplace(m_outline);
    m_measures.assign(m_outline.variables.size(), {});
    m_movementMeasured = false;
    Names all = losses;
    addNew(all, m_described.at("losses").asNames());
    if (!addNames(all)) {
        makeRow();
    }
    ++m_revision;
}

void ScriptBackend::redescribe(Value described) {
    const Outline from = m_outline;
    const Steering first = scriptSteering(m_described, from);
    const Steering steering = m_steering;
    describe(std::move(described), namesIn(from.losses));
    m_steering = carriedOver(steering, first, from, m_steering, m_outline);
    m_row->noticeFlags(m_steering.frozen);
}

void ScriptBackend::attach(ScriptHost& host, Vetting vetting) {
    m_host = &host;
    m_vetting = std::move(vetting);
    m_restored = {};
}

Abilities ScriptBackend::abilities() const {
    Abilities abilities = abilitiesOf(m_experiment);
    abilities.probes = abilities.lends = m_lent.has_value();
    abilities.restores = m_host != nullptr;
    return abilities;
}

void ScriptBackend::makeRow() {
    const std::optional<MetricsRow> old = std::move(m_row);
    m_row.emplace(m_outline, m_validated, false, m_logged);
    m_row->noticeFlags(m_steering.frozen);
    if (old) {
        m_row->keepValues(*old);
    }
}

bool ScriptBackend::addNames(const Names& losses, const Names& validated, const Names& logged) {
    const std::size_t lossCount = m_outline.losses.size();
    const std::size_t before = lossCount + m_validated.size() + m_logged.size();
    for (const std::string& name : losses) {
        if (std::ranges::count(m_outline.losses, name, &Outline::Loss::name) == 0) {
            for (Outline::Objective& objective : m_outline.objectives) {
                objective.losses.push_back(static_cast<int>(m_outline.losses.size()));
            }
            m_outline.losses.push_back({name});
            m_steering.lossEnabled.push_back(true);
            m_steering.lossWeights.push_back(describedLossWeight(m_described, name));
        }
    }
    addNew(m_validated, validated);
    addNew(m_logged, logged);
    if (before == m_outline.losses.size() + m_validated.size() + m_logged.size()) {
        return false;
    }
    makeRow();
    m_revision += lossCount != m_outline.losses.size() ? 1 : 0;
    return true;
}

void ScriptBackend::adoptColumns(const std::vector<Column>& columns) {
    using enum Column::Kind;
    std::map<Column::Kind, Names> subjects;
    for (const Column& column : columns) {
        subjects[column.kind].push_back(column.subject);
    }
    addNames(subjects[Loss], subjects[Validation], subjects[Metric]);
}

void ScriptBackend::check(const Command& command) const {
    if (m_vetting) {
        m_vetting(command);
    }
}

void ScriptBackend::steer(Steering next) {
    if (next.restore) {
        m_restore = std::exchange(next.restore, std::nullopt);
        m_notFinite.reset();
    }
    const VariableSet outdated = outdatedProbes(m_steering, next);
    for (std::size_t i = 0; i < outdated.size(); ++i) {
        if (outdated[i] || m_restore) {
            m_measures[i].probeNorm.reset();
        }
    }
    m_gradients->notice(m_steering, next);
    m_steering = std::move(next);
    m_row->noticeFlags(m_steering.frozen);
    ++m_revision;
}

void ScriptBackend::takeFlags(VariableSet frozen) {
    m_steering.frozen = std::move(frozen);
    m_row->noticeFlags(m_steering.frozen);
}

void ScriptBackend::measureStep(const ScriptStep& step) {
    const std::size_t count = m_outline.objectives.size();
    if (step.objectives.size() != count || step.updates.size() != count ||
        (!step.rates.empty() && step.rates.size() != count)) {
        fail({}, "expected a value, a rate and the norms for each of {} objectives", count);
    }
    Names losses = namesOfValues(step.losses);
    for (std::size_t i = 0; step.traces && i < step.traces->size(); ++i) {
        losses.push_back((*step.traces)[i].loss);
    }
    addNames(losses, {}, namesOfValues(step.logged));
    m_row->start();
    for (const auto& [name, value] : step.losses) {
        const auto number = static_cast<float>(value);
        m_row->setLoss(m_outline.lossNamed(name), &number);
    }
    for (const auto& [name, value] : step.logged) {
        m_row->setLogged(placeOfName(m_logged, name), value);
    }
    for (int objective = 0; objective < std::ssize(step.objectives); ++objective) {
        m_row->setObjective(objective, step.objectives[objective]);
        if (const Steering::Objective& own = m_steering.objectives[objective]; own.enabled) {
            m_row->setRate(objective,
                           step.rates.empty() ? own.learningRate : step.rates[objective]);
        }
        for (const auto& [variable, norm] : step.updates[objective]) {
            if (std::isfinite(norm)) {
                m_row->addUpdate(objective, variable, norm * norm);
            }
        }
    }
    if (step.moved.size() == m_measures.size() && step.lengths.size() == m_measures.size()) {
        m_movementMeasured = true;
        for (std::size_t i = 0; i < m_measures.size(); ++i) {
            m_measures[i].moved = step.moved[i];
            m_measures[i].length = step.lengths[i];
        }
        m_row->setWeights([&](int variable) { return std::pow(step.lengths[variable], 2); });
    }
    m_gradients->see(step, m_steering);
    m_measured = true;
}

void ScriptBackend::step() {
    if (std::exchange(m_measured, false)) {
        m_row->finish();
    } else {
        m_row->clear();
    }
    const int turn = m_steering.rotation.nextTurn();
    m_steering.rotation.advance();
    ++m_stepsDone;
    m_revision += turn != m_steering.rotation.nextTurn() ? 1 : 0;
    m_notFinite.reset();
}

void ScriptBackend::setValidation(const NamedValues& values) {
    addNames({}, namesOfValues(values));
    for (const auto& [name, value] : values) {
        m_row->setValidation(placeOfName(m_validated, name), value, 0);
    }
}

void ScriptBackend::setNotFinite(const std::string& problem, bool hasBest) {
    m_notFinite = {Finding::Kind::NotFinite,
                   fmt::format("{}, and the script has paused. Restore {}, lower the rate, and "
                               "continue.",
                               problem, hasBest ? "the best step" : "a checkpoint")};
    if (hasBest) {
        m_notFinite->remedy = Command("restore", "best");
    }
}

VariableSet ScriptBackend::taught() const {
    VariableSet set(m_outline.variables.size());
    for (int variable = 0; variable < std::ssize(set); ++variable) {
        set[variable] = m_steering.listedAnywhere(variable) && !m_gradients->ungraded(variable);
    }
    return set;
}

std::vector<Finding> ScriptBackend::findings() const {
    std::vector<Finding> findings = m_gradients->findings(m_steering);
    if (m_notFinite) {
        findings.insert(findings.begin(), *m_notFinite);
    }
    addIdleness(findings, m_outline, m_steering, taught());
    return findings;
}

std::vector<Flow> ScriptBackend::flowOf(const Steering::Objective& objective,
                                        const Status& status) const {
    std::vector<Flow> flows;
    for (const Outline::Layer& layer : m_outline.layers) {
        // Flow's values are in the order in which they override each other.
        Flow flow =
            layer.bindings.empty() && std::ranges::count(status.cuts, layer.name, &Cut::layer) == 0
                ? Flow::PassesThrough
                : Flow::Cut;
        for (const Outline::Slot& slot : layer.bindings) {
            flow = std::min(flow, !objective.listed[slot.variable] ? Flow::NotListed
                                  : m_steering.held(slot.variable, m_steering.rotation.nextTurn())
                                      ? Flow::Held
                                  : m_gradients->ungraded(slot.variable) ? Flow::Cut
                                                                         : Flow::Updates);
        }
        flows.push_back(flow);
    }
    return flows;
}

Status ScriptBackend::status(bool /*movement*/) {
    Status status{.stepsDone = m_stepsDone,
                  .steering = m_steering,
                  .variables = m_measures,
                  .timeShares = std::vector<float>(m_outline.layers.size()),
                  .findings = findings(),
                  .movementMeasured = m_movementMeasured};
    const VariableSet reached = taught();
    for (int variable = 0; variable < std::ssize(reached); ++variable) {
        Status::Variable& own = status.variables[variable];
        own.role = roleOf(m_steering, variable, reached[variable]);
        own.gradientNorm = m_row->gradientNorm(variable);
        own.moved = m_steering.frozen[variable] ? 0 : own.moved;
        own.probeNorm = own.role == Role::Training ? std::nullopt : own.probeNorm;
    }
    for (int loss = 0; loss < std::ssize(m_outline.losses); ++loss) {
        status.losses.push_back({m_row->loss(loss)});
    }
    m_gradients->describe(status);
    for (const Steering::Objective& objective : m_steering.objectives) {
        status.flows.push_back(flowOf(objective, status));
    }
    return status;
}

StreamedState ScriptBackend::bareState() const {
    StreamedState state{m_stepsDone, {}, toValue(m_steering, m_outline)};
    Value described = m_described;
    described.set("losses", namesIn(m_outline.losses));
    state.steering.set("script", Value::Table{{"outline", std::move(described)},
                                              {"resets", m_steering.resets},
                                              {"schedule_file", toValue(m_scheduleFile)},
                                              {"format", kStoredFormat},
                                              {"text", ""}});
    return state;
}

StreamedState ScriptBackend::streamedState() const {
    ScriptState script = m_host != nullptr ? m_host->capture(m_stepsDone) : m_restored;
    StreamedState state = bareState();
    state.tensors = tensorsOf(script);
    state.parts = std::move(script.parts);
    Value& own = *state.steering.find("script");
    own.set("text", std::move(script.text));
    own.set("format", m_host != nullptr ? kStoredFormat : m_restoredFormat);
    return state;
}

TensorStreams ScriptBackend::streamedWeights(std::string_view name) const {
    TensorStreams weights = m_host != nullptr ? m_host->weights() : m_restored.weights;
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
        const Value* format = stored.find("format");
        ScriptBackend then(m_experiment, stored.at("outline"));
        Steering steering = steeringFrom(state.steering, then.m_outline);
        steering.resets = stored.at("resets").asIntegers(0);
        steering.resets.resize(steering.frozen.size());
        if (state.steering.find("commanded") == nullptr) {
            claimWhatDiffers(steering, then.m_steering);
        } else {
            then.m_scheduleFile = entriesFrom(stored.at("schedule_file"));
        }
        script.text = stored.at("text").asString();
        m_restoredFormat = format != nullptr ? format->asInteger(2) : 2;
        // A loss that the script has named since then starts as it would have.
        const Names later = namesIn(m_outline.losses);
        describe(stored.at("outline"), {});
        m_steering = std::move(steering);
        addNames(later);
        m_scheduleFile = std::move(then.m_scheduleFile);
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
    m_row->noticeFlags(m_steering.frozen);
    m_row->clear();
}

} // namespace thaw
