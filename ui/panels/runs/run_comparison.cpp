#include "ui/panels/runs/run_comparison.h"

#include "core/base/text.h"
#include "core/formats/toml.h"
#include "core/record/journal.h"
#include "ui/kit/text.h"
#include "ui/models/run_names.h"
#include "ui/panels/runs/run_listing.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace thaw {

namespace {

constexpr qsizetype kLongestCell = 300;
constexpr std::int64_t kAveragedSteps = 20; // One batch says little.
constexpr std::size_t kMostCommandRows = 1000;

QString settingText(const Value& value) {
    const QString text = qt(value.isString() ? value.asString() : inlineToml(value));
    return text.size() > kLongestCell ? text.left(kLongestCell) + "…" : text;
}

/// Rows in the order in which their labels are first met, with a value for each run that has one.
template <typename Content>
class RowGatherer {
public:
    using Cells = std::vector<std::optional<Content>>;

    explicit RowGatherer(std::size_t runs) : m_runs(runs) {}

    void set(const QString& label, std::size_t run, Content content) {
        const auto [place, added] = m_places.emplace(label, m_rows.size());
        if (added) {
            m_rows.emplace_back(label, Cells(m_runs));
        }
        m_rows[place->second].second[run] = std::move(content);
    }

    template <typename Text>
    std::vector<RunComparison::Row> rows(bool differingOnly, const QString& absent,
                                         Text text) const {
        std::vector<RunComparison::Row> table;
        for (const auto& [label, cells] : m_rows) {
            if (differingOnly && std::ranges::count(cells, cells.front()) == std::ssize(cells)) {
                continue;
            }
            table.push_back({label});
            for (const auto& cell : cells) {
                table.back().cells << (cell ? text(*cell) : absent);
            }
        }
        return table;
    }

private:
    std::size_t m_runs;
    std::map<QString, std::size_t> m_places;
    std::vector<std::pair<QString, Cells>> m_rows;
};

/// Layers, losses and objectives go by their names, so that one more shifts none of the others.
void gatherSettings(const Value& value, const QString& key, std::size_t run,
                    RowGatherer<Value>& rows) {
    const auto named = [](const Value& item) {
        const Value* name = item.isTable() ? item.find("name") : nullptr;
        return name != nullptr && name->isString();
    };
    if (value.isTable()) {
        for (const auto& [name, part] : value.asTable()) {
            // What a script calls a name among its own settings is one of them.
            if ((name != "name" || key.startsWith("settings")) &&
                !(key.isEmpty() && name == "schedule")) {
                gatherSettings(part, key.isEmpty() ? qt(name) : key + '.' + qt(name), run, rows);
            }
        }
    } else if (value.isArray() && !value.asArray().empty() &&
               std::ranges::all_of(value.asArray(), named)) {
        for (const Value& item : value.asArray()) {
            gatherSettings(item, key + '.' + qt(item.at("name").asString()), run, rows);
        }
    } else {
        rows.set(key, run, value);
    }
}

std::vector<RunComparison::Row> differingCommands(const std::vector<RunSummary>& runs) {
    std::map<std::int64_t, std::vector<std::vector<Command>>> byStep;
    for (std::size_t run = 0; run < runs.size(); ++run) {
        for (JournalRecord& record : JournalReader(journalFile(runs[run].folder)).read()) {
            if (record.kind == JournalRecord::Kind::Applied) {
                byStep[record.step].resize(runs.size());
                byStep[record.step][run].push_back(std::move(record.command));
            }
        }
    }
    std::erase_if(byStep, [](const auto& step) {
        return std::ranges::count(step.second, step.second.front()) == std::ssize(step.second);
    });
    std::vector<RunComparison::Row> rows;
    for (const auto& [step, commands] : byStep) {
        if (rows.size() == kMostCommandRows) {
            rows.push_back(
                {qt("and at " + grouped(std::ssize(byStep) - std::ssize(rows)) + " more steps")});
            break;
        }
        rows.push_back({qt("at step " + grouped(step))});
        for (std::size_t run = 0; run < runs.size(); ++run) {
            QStringList texts;
            for (const Command& command : commands[run]) {
                texts << qt(describe(command));
            }
            const char* without = step > runs[run].stepsDone ? "(not reached)" : "(none)";
            rows.back().cells << (texts.isEmpty() ? without : texts.join("; "));
        }
    }
    return rows;
}

/// The values of a run's losses and measures by step: all that are validated, and the last few
/// others.
struct ComparedSeries {
    std::vector<Column> columns;
    std::vector<std::map<std::int64_t, float>> values;
};

ComparedSeries seriesUpTo(const std::filesystem::path& run, std::int64_t last) {
    MetricsReader reader(metricsFile(run));
    ComparedSeries series{reader.columns(), decltype(series.values)(reader.columns().size())};
    for (const MetricsBlock* block = reader.next(); block != nullptr && block->firstStep <= last;
         block = reader.next()) {
        for (std::size_t index = 0; index < series.columns.size(); ++index) {
            const Column& column = series.columns[index];
            const std::int64_t from = isValidated(column) ? 0 : last - kAveragedSteps + 1;
            for (std::int64_t step = std::max(block->firstStep, from);
                 isResult(column) && step <= std::min(block->lastStep(), last); ++step) {
                const float value =
                    block->at(static_cast<std::size_t>(step - block->firstStep), index);
                if (!std::isnan(value)) {
                    series.values[index][step] = value;
                }
            }
        }
    }
    return series;
}

/// Validation is that of the latest step at which all were validated, if there is one.
std::vector<RunComparison::Row> resultsAt(const std::vector<std::filesystem::path>& runs,
                                          std::int64_t last) {
    std::vector<ComparedSeries> all;
    std::map<std::int64_t, std::set<std::size_t>> validated;
    for (const std::filesystem::path& run : runs) {
        const ComparedSeries& series = all.emplace_back(seriesUpTo(run, last));
        for (std::size_t index = 0; index < series.columns.size(); ++index) {
            for (const auto& [step, value] : series.values[index]) {
                if (isValidated(series.columns[index])) {
                    validated[step].insert(all.size());
                }
            }
        }
    }
    std::erase_if(validated, [&](const auto& step) { return step.second.size() < runs.size(); });
    const std::int64_t shared = validated.empty() ? last : validated.rbegin()->first;
    RowGatherer<QString> rows(runs.size());
    for (const bool validation : {true, false}) {
        for (std::size_t run = 0; run < runs.size(); ++run) {
            for (std::size_t index = 0; index < all[run].columns.size(); ++index) {
                const Column& column = all[run].columns[index];
                const std::map<std::int64_t, float>& values = all[run].values[index];
                const auto end = values.upper_bound(validation ? shared : last);
                if (isValidated(column) != validation || end == values.begin()) {
                    continue;
                }
                const auto [step, value] = *std::prev(end);
                double sum = 0;
                std::ranges::for_each(values, [&](const auto& one) { sum += one.second; });
                const RunResult result =
                    resultOf(column, validation ? value : sum / static_cast<double>(values.size()));
                rows.set(result.label + (validation ? "" : ", training"), run,
                         result.value +
                             (validation && step != last ? qt(" at step " + grouped(step)) : ""));
            }
        }
    }
    return rows.rows(false, "(none)", std::identity());
}

} // namespace

RunComparison compareRuns(const std::vector<std::filesystem::path>& runs) {
    RunComparison comparison;
    std::vector<RunSummary> summaries;
    RowGatherer<QString> ends(runs.size());
    RowGatherer<Value> settings(runs.size());
    Names names;
    for (std::size_t run = 0; run < runs.size(); ++run) {
        const RunSummary& summary = summaries.emplace_back(summarizeRun(runs[run]));
        names.push_back(summary.name);
        comparison.sharedStep =
            std::min(run == 0 ? summary.stepsDone : comparison.sharedStep, summary.stepsDone);
        ends.set("steps", run, qt(grouped(summary.stepsDone)));
        if (const QString best = bestText(runs[run]); !best.isEmpty()) {
            ends.set("best validation", run, best);
        }
        gatherSettings(runExperiment(runs[run]).document, {}, run, settings);
    }
    comparison.names = qtList(distinctRunNames(names, runs));
    comparison.results = resultsAt(runs, comparison.sharedStep);
    comparison.ends = ends.rows(false, "(none)", std::identity());
    comparison.settings = settings.rows(true, "(not set)", settingText);
    comparison.commands = differingCommands(summaries);
    return comparison;
}

} // namespace thaw
