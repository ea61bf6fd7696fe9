#include "app/console.h"
#include "app/data_text.h"
#include "app/subcommands.h"
#include "app/training.h"
#include "core/base/text.h"
#include "core/data/data.h"
#include "core/engine/train/make_trainer.h"
#include "core/session/sequencer.h"

#include <algorithm>
#include <set>

namespace thaw::app {

namespace {

void printFields(const DataInfo& fields, const Outline& outline) {
    std::vector<Names> rows;
    for (const FieldInfo& field : fields) {
        std::string examples = counted(field.trainCount, "example");
        if (field.validationCount > 0) {
            examples += fmt::format(", and {} for validation", grouped(field.validationCount));
        }
        rows.push_back(
            {field.name, shapeText(withBatch(outline.batchSize, field.shape)), examples});
    }
    say("Data");
    printTable(rows);
    say("\nWhat was read");
    printAccount(fields);
}

void printLayers(const Outline& outline) {
    std::vector<std::int64_t> parameters(outline.layers.size());
    std::int64_t total = 0;
    for (const Outline::Variable& variable : outline.variables) {
        parameters[static_cast<std::size_t>(variable.layer)] += elementCount(variable.shape);
        total += elementCount(variable.shape);
    }
    std::vector<Names> rows{{"layer", "kind", "output", "parameters", "input"}};
    for (std::size_t i = 0; i < outline.layers.size(); ++i) {
        const Outline::Layer& layer = outline.layers[i];
        rows.push_back({layer.name, layer.summary, shapeText(layer.shape),
                        parameters[i] == 0 ? "" : grouped(parameters[i]),
                        fmt::format("{}", fmt::join(layer.inputs, ", "))});
    }
    say("\nModel: {}", counted(total, "parameter"));
    printTable(rows);
}

std::string roleText(Role role) {
    constexpr std::array kWords{"training", "frozen", "waiting its turn", "in no objective",
                                "no gradient"};
    return kWords.at(static_cast<std::size_t>(role));
}

std::string switchedName(const std::string& name, bool enabled) {
    return enabled ? name : name + " (off)";
}

void printVariables(const Outline& outline, const Status& status) {
    std::vector<Names> reachedBy(outline.variables.size());
    for (std::size_t i = 0; i < outline.losses.size(); ++i) {
        for (const int variable : status.losses[i].reaches) {
            reachedBy[static_cast<std::size_t>(variable)].push_back(
                switchedName(outline.losses[i].name, status.steering.lossEnabled[i]));
        }
    }
    std::vector<Names> rows{{"variable", "shape", "state", "reached by"}};
    for (std::size_t i = 0; i < outline.variables.size(); ++i) {
        rows.push_back(
            {outline.variables[i].name, shapeText(outline.variables[i].shape),
             roleText(status.variables[i].role),
             reachedBy[i].empty() ? "no loss" : fmt::format("{}", fmt::join(reachedBy[i], ", "))});
    }
    say("\nVariables at the first step");
    printTable(rows);
}

void printObjectives(const Outline& outline, const Status& status) {
    std::vector<Names> rows{{"objective", "optimizer", "trains", "losses"}};
    for (std::size_t i = 0; i < outline.objectives.size(); ++i) {
        const Outline::Objective& objective = outline.objectives[i];
        const Steering::Objective& state = status.steering.objectives[i];
        Names losses;
        for (const int loss : objective.losses) {
            losses.push_back(outline.losses[static_cast<std::size_t>(loss)].name);
        }
        rows.push_back({switchedName(objective.name, state.enabled),
                        fmt::format("{} at {:g}", objective.optimizer, state.learningRate),
                        fmt::format("{}", fmt::join(state.trains, ", ")),
                        fmt::format("{}", fmt::join(losses, ", "))});
    }
    say("\nObjectives");
    printTable(rows);
}

void printIntendedCuts(const Status& status) {
    for (const Cut& cut : status.cuts) {
        if (cut.intended) {
            say("\nAs intended, \"{}\" stops the gradient of \"{}\"{}{}.", cut.layer, cut.loss,
                cut.starved.empty() ? "" : " before ", listNames(cut.starved));
        }
    }
}

/// The findings at the start and after each step's commands, each when it first holds.
Names findingsAlong(Sequencer& sequencer) {
    Backend& trainer = sequencer.backend();
    const auto& entries = sequencer.schedule().entries();
    std::set<std::string> told;
    Names texts;
    auto next = entries.begin();
    for (std::int64_t step = sequencer.stepsDone();;) {
        for (const Finding& finding : trainer.findings()) {
            if (told.insert(finding.message).second) {
                texts.push_back(findingText(finding, step));
            }
        }
        if (next == entries.end() || next->at >= sequencer.stepLimit().value_or(Value::kMost)) {
            return texts;
        }
        if (trainer.steering().stopped) {
            return texts;
        }
        for (step = next->at; next != entries.end() && next->at == step; ++next) {
            trainer.apply(next->command);
        }
    }
}

} // namespace

int runCheck(const Arguments& arguments) {
    Sequencer sequencer =
        Sequencer::start(makeTrainer, experimentOf(arguments), runOptions(arguments));
    const std::shared_ptr<const Data> data = sequencer.backend().data();
    sequencer.applyDue();
    const Outline& outline = sequencer.backend().outline();
    const Status status = sequencer.backend().status(false);

    warn(withoutAccounted(sequencer.backend().notes(), *data));
    printFields(data->info(), outline);
    printLayers(outline);
    printVariables(outline, status);
    printObjectives(outline, status);
    printIntendedCuts(status);

    const Names findings = findingsAlong(sequencer);
    say("\n{}{}", findings.empty() ? "No findings" : counted(std::ssize(findings), "finding"),
        findings.empty() ? "." : ":");
    for (const std::string& finding : findings) {
        say("- {}", finding);
    }
    return findings.empty() ? kSuccess : kFailure;
}

} // namespace thaw::app
