#include "ui/panels/runs/run_listing.h"

#include "core/base/text.h"
#include "ui/kit/text.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace thaw {

namespace {

LatestMetrics latestIfReadable(const std::filesystem::path& run) {
    try {
        return latestMetrics(metricsFile(run));
    } catch (const Error&) {
        return {}; // The run can still be opened, renamed and deleted.
    }
}

bool isShare(const Column& column) {
    return column.kind == Column::Kind::Accuracy || column.kind == Column::Kind::ValidationAccuracy;
}

QString figureText(const Column& column, double value) {
    return isShare(column) ? numberText(100 * value) + "%" : numberText(value);
}

std::optional<std::size_t> judgedColumn(const std::filesystem::path& run,
                                        const std::vector<Column>& columns) {
    const Experiment experiment = runExperiment(run);
    const Value* training = experiment.document.find("training");
    const Value* chosen = training != nullptr ? training->find("best_by") : nullptr;
    const auto found = std::ranges::find_if(columns, [&](const Column& column) {
        return chosen != nullptr ? *chosen == Value(column.heading())
                                 : column.kind == Column::Kind::Validation;
    });
    return found == columns.end() ? std::nullopt : std::optional<std::size_t>(found - columns.begin());
}

} // namespace

BestFigure bestFigureOf(const std::filesystem::path& run) {
    // So that a long run is not read again and again while it trains.
    constexpr int kRestPerReading = 100;
    const auto start = std::chrono::steady_clock::now();
    BestFigure best;
    try {
        MetricsReader reader(metricsFile(run));
        best.column = judgedColumn(run, reader.columns());
        const float sign = best.column && isShare(reader.columns()[*best.column]) ? -1 : 1;
        for (const MetricsBlock* block = nullptr; best.column && (block = reader.next()) != nullptr;) {
            for (std::int64_t step = block->firstStep; const float value : block->column(*best.column)) {
                if (std::isfinite(value) && (best.step == 0 || sign * value < sign * best.value)) {
                    best.step = step;
                    best.value = value;
                }
                ++step;
            }
        }
    } catch (const Error&) {
        return {}; // The run can still be opened, renamed and deleted.
    }
    best.goodUntil = start + kRestPerReading * (std::chrono::steady_clock::now() - start);
    return best;
}

QString bestText(const BestFigure& best, const std::vector<Column>& columns) {
    if (best.step == 0 || !best.column || *best.column >= columns.size()) {
        return {};
    }
    const Column& column = columns[*best.column];
    return (isShare(column) ? "accuracy" : qt(column.subject)) + ' ' + figureText(column, best.value) +
           qt(" at step " + grouped(best.step));
}

std::vector<ListedRun> scanRuns(const std::vector<std::filesystem::path>& folders,
                                std::vector<std::filesystem::path> runs,
                                const std::vector<ListedRun>& known) {
    std::error_code ignored;
    for (const std::filesystem::path& folder : folders) {
        for (std::filesystem::directory_iterator entry(folder, ignored), end; entry != end;
             entry.increment(ignored)) {
            // A run that is still being made is hidden.
            if (!entry->path().filename().string().starts_with('.')) {
                runs.push_back(entry->path());
            }
        }
    }
    std::map<std::filesystem::path, const ListedRun*> before;
    for (const ListedRun& run : known) {
        before[run.summary.folder] = &run;
    }
    std::map<std::filesystem::path, ListedRun> found;
    for (const std::filesystem::path& path : runs) {
        if (!exists(journalFile(path), ignored)) {
            continue;
        }
        const std::filesystem::path folder = weakly_canonical(path, ignored);
        const std::pair written(last_write_time(folder, ignored),
                                last_write_time(metricsFile(folder), ignored));
        const ListedRun* old = before[folder];
        if (old != nullptr && old->written == written && !old->summary.inUse) {
            found[folder] = *old;
            continue;
        }
        try {
            ListedRun run{summarizeRun(folder), latestIfReadable(folder), {}, written};
            const bool rests = old != nullptr && run.summary.inUse && std::chrono::steady_clock::now() < old->best.goodUntil;
            run.best = rests ? old->best : bestFigureOf(folder);
            run.summary.folder = folder;
            found[folder] = std::move(run);
        } catch (const Error&) {
            continue; // Not a run, or one that is just being made.
        }
    }
    std::vector<ListedRun> listed;
    listed.reserve(found.size());
    for (auto& [folder, run] : found) {
        listed.push_back(std::move(run));
    }
    std::ranges::stable_sort(listed, std::greater(),
                             [](const ListedRun& run) { return run.summary.created; });
    return listed;
}

std::vector<RunResult> resultsOf(const LatestMetrics& latest) {
    std::vector<RunResult> results;
    for (std::size_t index = 0; index < latest.columns.size(); ++index) {
        const Column& column = latest.columns[index];
        const double value = latest.values[index];
        const bool validated = column.kind == Column::Kind::Validation ||
                               column.kind == Column::Kind::ValidationAccuracy;
        const bool share = isShare(column);
        if ((validated || share || column.kind == Column::Kind::Loss) && !std::isnan(value)) {
            results.push_back({column,
                               qt(column.subject) + (share ? " accuracy" : "") +
                                   (validated ? ", validation" : ""),
                               figureText(column, value)});
        }
    }
    return results;
}

} // namespace thaw
