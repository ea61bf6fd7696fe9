#include "ui/panels/runs/run_comparison.h"

#include "core/base/text.h"
#include "core/formats/toml.h"
#include "core/record/journal.h"
#include "ui/kit/text.h"
#include "ui/panels/runs/run_listing.h"

#include <algorithm>
#include <map>

namespace thaw {

namespace {

constexpr qsizetype kLongestCell = 300;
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
            if (name != "name" && !(key.isEmpty() && name == "schedule")) {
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

} // namespace

RunComparison compareRuns(const std::vector<std::filesystem::path>& runs) {
    RunComparison comparison;
    std::vector<RunSummary> summaries;
    RowGatherer<QString> results(runs.size());
    RowGatherer<Value> settings(runs.size());
    for (std::size_t run = 0; run < runs.size(); ++run) {
        const RunSummary& summary = summaries.emplace_back(summarizeRun(runs[run]));
        comparison.names << qt(summary.name);
        results.set("steps", run, qt(grouped(summary.stepsDone)));
        const LatestMetrics latest = latestMetrics(metricsFile(runs[run]));
        if (const QString best = bestText(runs[run]); !best.isEmpty()) {
            results.set("best validation", run, best);
        }
        for (const RunResult& result : resultsOf(latest)) {
            results.set(result.label, run, result.value);
        }
        gatherSettings(runExperiment(runs[run]).document, {}, run, settings);
    }
    comparison.results = results.rows(false, "(none)", std::identity());
    comparison.settings = settings.rows(true, "(not set)", settingText);
    comparison.commands = differingCommands(summaries);
    return comparison;
}

} // namespace thaw
