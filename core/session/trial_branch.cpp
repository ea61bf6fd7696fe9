#include "core/session/trial_branch.h"

#include "core/session/metric_checks.h"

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
        if (role == Role::Training || role == Role::Waiting) {
            count += elementCount(backend.outline().variables[i].shape);
        }
    }
    return count;
}

Value storedNumber(double number) {
    return std::isfinite(number) ? Value(number) : Value(false);
}

double numberStored(const Value& value) {
    return value.isBool() ? NAN : value.asNumber();
}

} // namespace

Value BranchOutcome::toValue() const {
    Value::Array points;
    std::ranges::transform(curve, std::back_inserter(points), storedNumber);
    return Value::Table{{"value", storedNumber(value)},
                        {"curve", points},
                        {"trained_parameters", trainedParameters},
                        {"ms_per_step", msPerStep}};
}

BranchOutcome BranchOutcome::from(const Value& stored) {
    BranchOutcome outcome{.value = numberStored(stored.at("value")),
                          .trainedParameters = stored.at("trained_parameters").asInteger(0),
                          .msPerStep = stored.at("ms_per_step").asNumber(0)};
    std::ranges::transform(stored.at("curve").asArray(), std::back_inserter(outcome.curve),
                           numberStored);
    return outcome;
}

BranchOutcome trainBranch(Sequencer sequencer, const std::vector<Command>& commands,
                          const BranchCourse& course, BranchTally& tally) {
    using Clock = std::chrono::steady_clock;
    Backend& backend = sequencer.backend();
    sequencer.applyDue();
    for (const Command& command : commands) {
        JournalRecord record = sequencer.nextRecord(JournalRecord::Kind::Applied);
        record.command = command;
        sequencer.take(record);
    }
    const Progress stoppable([&](std::string_view, double) { return !tally.cancelled; });
    const bool validated = isValidated(backend.columns()[course.column]);
    const std::int64_t first = sequencer.stepsDone();
    const std::int64_t last = course.steps.back();
    const std::int64_t tenth = std::max<std::int64_t>((last - first) / 10, 1);
    BranchOutcome outcome{.value = NAN, .trainedParameters = parametersThatTrain(backend)};
    RunningMean stretch;
    RunningMean ending;
    std::chrono::duration<double, std::milli> stepping{};
    try {
        for (std::int64_t step = first + 1; step <= last; ++step, ++tally.stepsDone) {
            stoppable.report({}, 0);
            sequencer.applyDue();
            const Clock::time_point start = Clock::now();
            backend.step();
            stepping += Clock::now() - start;
            const bool measured = step == course.steps[outcome.curve.size()];
            if ((measured && validated) || sequencer.ruleNeedsValidation()) {
                backend.validate(stoppable);
            }
            sequencer.watchRow();
            const float value = backend.row()[course.column];
            stretch.add(value);
            ending.add(step > last - tenth ? value : NAN);
            if (measured) {
                outcome.curve.push_back(validated ? value : std::exchange(stretch, {}).mean());
            }
        }
        outcome.value = validated ? outcome.curve.back() : ending.mean();
    } catch (const Divergence&) {
        tally.stepsDone += last - sequencer.stepsDone();
        outcome.curve.resize(course.steps.size(), NAN);
    }
    outcome.msPerStep =
        stepping.count() / std::max(1.0, static_cast<double>(sequencer.stepsDone() - first));
    return outcome;
}

} // namespace thaw
