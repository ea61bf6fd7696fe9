#include "ui/panels/runs/run_listing.h"

#include "core/base/text.h"
#include "core/record/best_step.h"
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

QString figureText(double value, bool share) {
    return share ? numberText(100 * value) + "%" : numberText(value);
}

} // namespace

QString bestText(const std::filesystem::path& run) {
    try {
        const std::optional<BestStep> best = findBestStep(run, runExperiment(run));
        if (!best) {
            return {};
        }
        const QString metric = qt(best->metric);
        const bool share = metric.section('/', 0, 0).endsWith("accuracy");
        return (share ? "accuracy" : metric.section('/', 1)) + ' ' +
               figureText(best->value, share) + qt(" at step " + grouped(best->step));
    } catch (const Error&) {
        return {};
    }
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
            // A long run is not read again and again while it trains.
            constexpr int kRestPerReading = 100;
            const auto start = std::chrono::steady_clock::now();
            const bool rests = old != nullptr && run.summary.inUse && start < old->bestGoodUntil;
            run.best = rests ? old->best : bestText(folder);
            run.bestGoodUntil =
                rests ? old->bestGoodUntil
                      : start + kRestPerReading * (std::chrono::steady_clock::now() - start);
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

bool isValidated(const Column& column) {
    return column.kind == Column::Kind::Validation ||
           column.kind == Column::Kind::ValidationAccuracy;
}

bool isResult(const Column& column) {
    using enum Column::Kind;
    return isValidated(column) || column.kind == Loss || column.kind == Accuracy ||
           column.kind == Metric;
}

RunResult resultOf(const Column& column, double value) {
    const bool share =
        column.kind == Column::Kind::Accuracy || column.kind == Column::Kind::ValidationAccuracy;
    return {column,
            qt(column.subject) + (share ? " accuracy" : "") +
                (isValidated(column) ? ", validation" : ""),
            figureText(value, share)};
}

std::vector<RunResult> resultsOf(const LatestMetrics& latest) {
    std::vector<RunResult> results;
    for (std::size_t index = 0; index < latest.columns.size(); ++index) {
        if (isResult(latest.columns[index]) && !std::isnan(latest.values[index])) {
            results.push_back(resultOf(latest.columns[index], latest.values[index]));
        }
    }
    return results;
}

} // namespace thaw
