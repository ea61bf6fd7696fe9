#include "core/record/best_step.h"

#include "core/record/metrics_reader.h"
#include "core/record/run_manifest.h"

#include <algorithm>
#include <cmath>

namespace thaw {

bool isAccuracy(const Column& column, const Experiment& experiment) {
    const std::string& name = column.subject;
    return column.kind == Column::Kind::Accuracy ||
           column.kind == Column::Kind::ValidationAccuracy ||
           (column.kind == Column::Kind::Validation && !experiment.framework.empty() &&
            (name.ends_with("accuracy") || name == "acc" || name.ends_with("_acc")));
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
        if (found == columns.end()) {
            found = std::ranges::find(columns, Column::Kind::Validation, &Column::kind);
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
        const bool maximize = isAccuracy(column, experiment);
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
