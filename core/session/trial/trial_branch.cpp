#include "core/session/trial/trial_branch.h"

#include "core/base/text.h"
#include "core/record/best_step.h"
#include "core/session/metric_checks.h"
#include "core/session/trial/trial_candidates.h"

#include <chrono>
#include <cmath>

namespace thaw {

namespace {

/// Of the values that are numbers.
struct RunningMean {
    double sum = 0;
    double count = 0;

    void add(float value) {
        sum += std::isnan(value) ? 0 : value;
        count += std::isnan(value) ? 0 : 1;
    }

    double mean() const { return count > 0 ? sum / count : NAN; }
};

std::int64_t parametersThatTrain(Backend& backend) {
    const Status status = backend.status(false);
    std::int64_t count = 0;
    for (std::size_t i = 0; i < status.variables.size(); ++i) {
        const Role role = status.variables[i].role;
        // A script learns only from its next step that a part which was frozen gets a gradient.
        if (role == Role::Training || role == Role::Waiting ||
            (role == Role::NoGradient && !backend.abilities().wired)) {
            count += elementCount(backend.outline().variables[i].shape);
        }
    }
    return count;
}

/// The commands that thaw each frozen part, or those of them that a probe finds most promising.
Names defaultCandidates(Backend& backend, std::size_t most, Names& passedOver) {
    std::vector<FrozenPart> parts =
        frozenParts(backend.outline(), backend.status(false), backend.abilities().wired);
    const std::vector<bool> kept = parts.size() > most && backend.abilities().probes
                                       ? shortlist(parts, backend.probe(variablesOf(parts)), most)
                                       : std::vector<bool>(parts.size(), true);
    Names candidates;
    for (std::size_t i = 0; i < parts.size(); ++i) {
        kept[i] ? candidates.push_back(commandText(parts[i].thaw))
                : passedOver.push_back(parts[i].name);
    }
    return candidates;
}

} // namespace

Value TrialQuestion::toValue() const {
    return Value::Table{{"steps", steps},
                        {"seeds", seeds},
                        {"candidates", candidates},
                        {"points", points},
                        {"shortlist", shortlist}};
}

TrialQuestion TrialQuestion::from(const Value& stored) {
    constexpr int kMany = 1'000'000;
    const auto count = [&](const char* key, int most) {
        return static_cast<int>(stored.at(key).asInteger(1, most));
    };
    return {stored.at("steps").asInteger(1, std::int64_t{kMany} * kMany),
            count("seeds", kMostTrialSeeds), stored.at("candidates").asNames(),
            count("points", kMany), count("shortlist", kMany)};
}

TrialResult planTrial(Backend& backend, const TrialQuestion& question, const Place& place) {
    TrialQuestion::from(question.toValue()); // Throws at a number that is out of range.
    TrialResult plan{.firstStep = backend.stepsDone(), .rows = {{.name = "control"}}};
    const Names candidates =
        question.candidates.empty()
            ? defaultCandidates(backend, static_cast<std::size_t>(question.shortlist),
                                plan.passedOver)
            : question.candidates;
    if (candidates.empty()) {
        fail(place,
             "has nothing frozen at step {} that a loss could teach; name what to try, such as "
             "'learning_rate = 0.01'",
             grouped(backend.stepsDone()));
    }
    for (const std::string& text : candidates) {
        try {
            const Command command = Command::parse(text);
            if (apply(backend.steering(), backend.outline(), command).stopped ||
                command.key() == "restore") {
                fail({}, "a branch that stops or goes back has nothing to compare");
            }
            plan.rows.push_back({text, command});
        } catch (const Error& error) {
            fail({.within = "the candidate '" + text + "'"}, "{}", error.cause());
        }
    }
    const std::int64_t points = std::min<std::int64_t>(question.points, question.steps);
    for (std::int64_t point = 1; point <= points; ++point) {
        plan.steps.push_back(plan.firstStep + question.steps * point / points);
    }
    return plan;
}

void chooseMetric(TrialResult& plan, Backend& branch) {
    const bool asks = branch.canValidate() && !branch.abilities().knowsColumns;
    if (asks) {
        branch.validate({});
    }
    // A script may record validation that its branches cannot give.
    std::vector<Column> columns;
    for (std::size_t i = 0; i < branch.columns().size(); ++i) {
        if (!isValidated(branch.columns()[i]) ||
            (asks ? !std::isnan(branch.row()[i]) : branch.canValidate())) {
            columns.push_back(branch.columns()[i]);
        }
    }
    const std::size_t column =
        bestColumn(columns, branch.experiment())
            .value_or(std::ranges::find(columns, Column::Kind::Objective, &Column::kind) -
                      columns.begin());
    plan.metric = columns.at(column).heading();
    plan.maximize = columns[column].kind != Column::Kind::Objective &&
                    bestMaximizes(columns, column, branch.experiment());
}

BranchOutcome trainBranch(Sequencer sequencer, const std::vector<Command>& commands,
                          const TrialResult& plan, const Progress& progress) {
    using Clock = std::chrono::steady_clock;
    using enum StepOptions::Validation;
    Backend& backend = sequencer.backend();
    const std::int64_t first = plan.firstStep;
    const std::int64_t last = plan.steps.back();
    const Progress stoppable([&](std::string_view /*task*/, double /*share*/) {
        progress.report({}, static_cast<double>(sequencer.stepsDone() - first) /
                                static_cast<double>(last - first));
        return true;
    });
    StepOptions options{ForRules, &stoppable};
    sequencer.beforeStep(options);
    for (const Command& command : commands) {
        sequencer.give(command, options);
    }
    const bool validated = plan.metric.starts_with("validation");
    const std::int64_t tenth = std::max<std::int64_t>((last - first) / 10, 1);
    BranchOutcome outcome{.value = NAN, .trainedParameters = parametersThatTrain(backend)};
    RunningMean stretch;
    RunningMean ending;
    std::size_t columns = 0; // A script's grow.
    std::size_t column = 0;
    Clock::duration taken{};
    try {
        while (sequencer.stepsDone() < last) {
            const std::int64_t step = sequencer.stepsDone() + 1;
            const bool measured = step == plan.steps[outcome.curve.size()];
            options.validation = measured && validated ? Now : ForRules;
            const Clock::time_point start = Clock::now();
            if (!sequencer.step(options)) {
                continue;
            }
            taken += Clock::now() - start;
            stoppable.report({}, 0); // A validation that was cancelled has no value.
            for (const std::string& problem : sequencer.takeWarnings()) {
                fail({}, "{}", problem);
            }
            if (columns != backend.columns().size()) {
                columns = backend.columns().size();
                column = std::ranges::find(backend.columns(), plan.metric, &Column::heading) -
                         backend.columns().begin();
            }
            const float value = column < columns ? backend.row()[column] : NAN;
            stretch.add(value);
            ending.add(step > last - tenth ? value : NAN);
            if (measured) {
                outcome.curve.push_back(validated ? value : std::exchange(stretch, {}).mean());
            }
        }
        outcome.value = validated ? outcome.curve.back() : ending.mean();
        outcome.value = std::isfinite(outcome.value) ? outcome.value : NAN;
    } catch (const Divergence&) {
        outcome.curve.resize(plan.steps.size(), NAN);
    }
    const double seconds =
        std::chrono::duration<double>(taken).count() - sequencer.validationSeconds();
    outcome.msPerStep = 1000 * std::max(seconds, 0.0) /
                        std::max(1.0, static_cast<double>(sequencer.stepsDone() - first));
    return outcome;
}

} // namespace thaw
