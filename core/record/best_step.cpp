#include "core/record/best_step.h"

#include "core/record/metrics_reader.h"
#include "core/record/run_manifest.h"
#include "core/steer/direction.h"

#include <algorithm>
#include <cmath>

namespace thaw {

std::optional<bool> maximizes(const std::vector<Column>& columns, std::size_t index) {
    using enum Column::Kind;
    const Column& column = columns[index];
    if (column.kind == Accuracy || column.kind == ValidationAccuracy) {
        return true;
    }
    const auto isOwnLoss = [&](const Column& other) {
        return (other.kind == Loss || other.kind == Objective) && other.subject == column.subject;
    };
    if (column.kind != Validation && column.kind != Metric) {
        return isOwnLoss(column) ? std::optional(false) : std::nullopt;
    }
    return std::ranges::any_of(columns, isOwnLoss) ? false : higherIsBetter(column.subject);
}

std::optional<bool> statedMaximize(const Experiment& experiment) {
    if (experiment.training.bestBy.empty()) {
        return std::nullopt;
    }
    const Value& bestBy = experiment.document.at("training").at("best_by");
    const Value* stated = bestBy.isTable() ? bestBy.find("maximize") : nullptr;
    return stated != nullptr ? std::optional(stated->asBool()) : std::nullopt;
}

bool bestMaximizes(const std::vector<Column>& columns, std::size_t index,
                   const Experiment& experiment) {
    const bool byName = maximizes(columns, index).value_or(false);
    return columns[index].heading() == experiment.training.bestBy
               ? statedMaximize(experiment).value_or(byName)
               : byName;
}

std::optional<std::size_t> bestColumn(const std::vector<Column>& columns,
                                      const Experiment& experiment) {
    const std::string& named = experiment.training.bestBy;
    auto found = columns.end();
    if (!named.empty()) {
        found = std::ranges::find(columns, named, &Column::heading);
    } else if (!columns.empty()) {
        // Losses come first. A script may validate other things than its losses.
        found = std::ranges::find(columns, Column{Column::Kind::Validation, columns[0].subject});
        for (std::size_t i = 0; i < columns.size() && found == columns.end(); ++i) {
            if (columns[i].kind == Column::Kind::Validation && maximizes(columns, i).has_value()) {
                found = columns.begin() + static_cast<std::ptrdiff_t>(i);
            }
        }
    }
    return found == columns.end() ? std::nullopt
                                  : std::optional<std::size_t>(found - columns.begin());
}

bool BestStep::clearlyBetter() const {
    return std::abs(last - value) > 0.01F * std::abs(value);
}

bool noticeValue(std::optional<BestStep>& best, const Column& column, bool maximize,
                 std::int64_t step, float value) {
    if (!std::isfinite(value)) {
        return false;
    }
    if (!best) {
        best = {column.heading(), step, value, value};
        return true;
    }
    best->last = value;
    const bool better = maximize ? value > best->value : value < best->value;
    if (better) {
        best->step = step;
        best->value = value;
    }
    return better;
}

std::optional<BestStep> findBestStep(const std::filesystem::path& run, const Experiment& experiment,
                                     std::int64_t last) {
    std::optional<BestStep> best;
    try {
        MetricsReader reader(metricsFile(run));
        const std::optional<std::size_t> index = bestColumn(reader.columns(), experiment);
        if (!index) {
            return best;
        }
        const Column column = reader.columns()[*index];
        const bool maximize = bestMaximizes(reader.columns(), *index, experiment);
        for (const MetricsBlock* block = reader.next();
             block != nullptr && block->firstStep <= last; block = reader.next()) {
            std::int64_t step = block->firstStep;
            for (const float value : block->column(*index)) {
                if (step <= last) {
                    noticeValue(best, column, maximize, step++, value);
                }
            }
        }
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): whoever opens the run is told.
    }
    return best;
}

BestStep requireBestStep(const std::filesystem::path& run) {
    if (kindOfPath(run) != PathKind::Run) {
        fail({run.string()}, "is no run's folder, and only a run has a best step");
    }
    readManifest(run);
    const Experiment experiment = runExperiment(run);
    const std::optional<BestStep> best = findBestStep(run, experiment);
    if (!best) {
        const std::string& named = experiment.training.bestBy;
        fail({run.string()}, "has no best step, since it has recorded no {}",
             named.empty() ? "validation" : named);
    }
    return *best;
}

} // namespace thaw
