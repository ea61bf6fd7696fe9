#include "core/session/run_status.h"

#include "core/base/braces.h"
#include "core/base/text.h"
#include "core/formats/cell_text.h"
#include "core/formats/json.h"
#include "core/record/metrics_reader.h"
#include "core/record/run_folder.h"
#include "core/session/metric_checks.h"
#include "core/session/request_files.h"
#include "core/session/schedule.h"
#include "core/steer/blocks.h"

#include <charconv>
#include <cmath>

namespace thaw {

namespace fs = std::filesystem;

namespace {

void readFigures(const fs::path& run, RunStatus& status) {
    using enum Column::Kind;
    MetricsReader reader(metricsFile(run));
    reader.skipToTail();
    while (const MetricsBlock* block = reader.next()) {
        status.row.clear();
        for (std::size_t i = 0; i < reader.columns().size(); ++i) {
            if (const float value = block->column(i).back(); std::isfinite(value)) {
                status.row.emplace_back(reader.columns()[i].heading(), value);
            }
        }
    }
    const LatestMetrics latest = latestMetrics(metricsFile(run));
    for (std::size_t i = 0; i < latest.columns.size(); ++i) {
        const Column& column = latest.columns[i];
        const bool shown =
            isValidated(column) ||
            std::ranges::count(std::array{Loss, Accuracy, Metric, LearningRate, Epoch},
                               column.kind) > 0;
        if (shown && std::isfinite(latest.values[i])) {
            status.latest.emplace_back(column.heading(), latest.values[i]);
        }
    }
}

/// What the journal tells, for a run whose trainer has left no report of its last step.
Report reportFromJournal(const RunStart& start, const std::vector<JournalRecord>& journal) {
    Report report{{.steering = start.steering}};
    Steering& steering = report.status.steering;
    for (const JournalRecord& record : journal) {
        try {
            if (record.kind == JournalRecord::Kind::Applied) {
                steering = apply(steering, start.outline, record.command);
            }
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): an older run may not tell enough.
        }
    }
    for (int variable = 0; variable < std::ssize(start.outline.variables); ++variable) {
        // Whose turn it is, the journal does not tell.
        const Role role = roleOf(steering, variable, true);
        report.status.variables.push_back({role == Role::Waiting ? Role::Training : role});
    }
    return report;
}

std::string phaseOf(const RunState& state) {
    if (state.finished()) {
        return "finished";
    }
    if (!state.writtenElsewhere) {
        return "nobody is training it";
    }
    return !state.training ? "paused"
           : state.stepsPerSecond > 0
               ? fmt::format("training, {} steps a second",
                             state.stepsPerSecond >= 100
                                 ? grouped(std::llround(state.stepsPerSecond))
                                 : fmt::format("{:.3g}", state.stepsPerSecond))
               : "training";
}

/// A row for each block, or for each run of blocks in one state.
std::vector<Names> treeRows(const RunStatus& status) {
    struct Tally {
        Names blocks;
        std::map<Role, Index> parameters;
        double squares = 0;
    };
    const Outline& outline = status.outline;
    const Names blocks = blocksOf(outline);
    const std::vector<int> blockOf = blockOfEachVariable(outline, blocks);
    std::vector<Tally> each(blocks.size());
    for (std::size_t i = 0; i < blockOf.size(); ++i) {
        const Status::Variable& variable = status.report.status.variables[i];
        each[blockOf[i]].parameters[variable.role] += elementCount(outline.variables[i].shape);
        each[blockOf[i]].squares += std::pow(variable.gradientNorm.value_or(0), 2);
    }
    constexpr std::size_t kMostApart = 12;
    std::vector<Tally> runs;
    for (std::size_t i = 0; i < each.size(); ++i) {
        if (each.size() <= kMostApart || i == 0 || each[i].parameters != each[i - 1].parameters ||
            parentName(blocks[i]) != parentName(blocks[i - 1])) {
            runs.emplace_back();
        }
        runs.back().blocks.push_back(blocks[i]);
        runs.back().squares += each[i].squares;
        for (const auto& [role, count] : each[i].parameters) {
            runs.back().parameters[role] += count;
        }
    }
    constexpr std::array kWords{"training", "frozen", "waiting", "in no objective", "no gradient"};
    std::vector<Names> rows{{"Part", "Parameters", "State", "Gradient norm"}};
    for (const Tally& run : runs) {
        Index all = 0;
        Names states;
        for (const auto& [role, count] : run.parameters) {
            all += count;
            states.push_back((run.parameters.size() > 1 ? shortCount(count) + ' ' : "") +
                             kWords.at(static_cast<std::size_t>(role)));
        }
        rows.push_back({fmt::format("{}", fmt::join(compactNames(run.blocks), ", ")), grouped(all),
                        fmt::format("{}", fmt::join(states, ", ")),
                        run.squares > 0 ? fmt::format("{:.3g}", std::sqrt(run.squares)) : ""});
    }
    return rows;
}

/// A line, with a table under it or none.
struct StatusSection {
    std::string line;
    std::vector<Names> rows;
};

std::vector<StatusSection> sectionsOf(const RunStatus& status) {
    const RunState& state = status.report.state;
    std::vector<StatusSection> sections{
        {fmt::format("{}: step {}{}, {}", status.name, grouped(state.stepsDone),
                     state.stepLimit ? " of " + grouped(*state.stepLimit) : "", phaseOf(state))}};
    for (const auto& [heading, value] : status.latest) {
        sections[0].rows.push_back({heading, fmt::format("{:.6g}", value)});
    }
    if (state.best) {
        sections.push_back({fmt::format("The best {} was {:.6g}, at step {}", state.best->metric,
                                        state.best->value, grouped(state.best->step))});
    }
    Index all = 0;
    Index training = 0;
    for (std::size_t i = 0; i < status.outline.variables.size(); ++i) {
        const Index count = elementCount(status.outline.variables[i].shape);
        const Role role = status.report.status.variables[i].role;
        all += count;
        training += role == Role::Training || role == Role::Waiting ? count : 0;
    }
    sections.push_back({fmt::format("{} of {} parameters train", grouped(training), grouped(all)),
                        treeRows(status)});
    for (const Finding& finding : status.report.status.findings) {
        sections.push_back({finding.message});
    }
    if (const auto next = std::ranges::find(state.schedule, false, &ScheduleEntry::isRule);
        next != state.schedule.end()) {
        sections.push_back({fmt::format("Next, at step {}: {}", grouped(next->at),
                                        describe(next->command, Tense::Order))});
    }
    if (const auto rule = std::ranges::find_if(state.schedule, &ScheduleEntry::isRule);
        rule != state.schedule.end()) {
        sections.push_back({fmt::format(
            "Next rule, when {}: {}{}", describe(rule->when), describe(rule->command, Tense::Order),
            state.watching.empty() ? "" : " (" + state.watching + ")")});
    }
    return sections;
}

std::string htmlEscaped(const std::string& text) {
    std::string escaped;
    for (const char c : text) {
        escaped += c == '<'   ? "&lt;"
                   : c == '&' ? "&amp;"
                   : c == '$' ? "<span>$</span>"
                              : std::string(1, c);
    }
    return escaped;
}

/// With the digits that the metrics' CSV has: 0.003, and not 0.003000000026.
Value shortest(float number) {
    const std::string text = fmt::format("{}", number);
    double wide = number;
    std::from_chars(text.data(), text.data() + text.size(), wide);
    return wide;
}

Value tableOf(const RunStatus::Figures& figures) {
    Value::Table table;
    for (const auto& [heading, value] : figures) {
        table.emplace_back(heading, shortest(value));
    }
    return table;
}

} // namespace

RunStatus runStatus(const fs::path& run, const Outline& outline, Report report) {
    const RunSummary summary = summarizeRun(run);
    RunStatus status{summary.name, outline, std::move(report)};
    RunState& state = status.report.state;
    state.writtenElsewhere = summary.inUse;
    state.training = state.training && summary.inUse;
    const bool current = state.stepsDone >= summary.stepsDone; // Reports lag behind the metrics.
    state.stepsDone = std::max(state.stepsDone, summary.stepsDone);
    const Experiment experiment = runExperiment(run);
    Schedule schedule(experiment.schedule, summary.firstStep);
    state.stepLimit = experiment.training.steps;
    for (const JournalRecord& record : JournalReader(journalFile(run)).read()) {
        schedule.follow(record);
        if (record.kind == JournalRecord::Kind::StepLimit) {
            state.stepLimit = record.stepLimit;
        } else if (record.kind == JournalRecord::Kind::Applied &&
                   record.command == Command("stop", true)) {
            state.stepLimit = record.step;
        }
    }
    state.schedule.assign(schedule.entries().begin(), schedule.entries().end());
    state.best = current && state.best ? state.best : findBestStep(run, experiment);
    try {
        readFigures(run, status);
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): the rest is worth telling.
    }
    return status;
}

RunStatus readRunStatus(const fs::path& run, Inspect inspect) {
    const RunSummary summary = summarizeRun(run);
    const RunStart start = readRunStart(run, inspect);
    const std::vector<JournalRecord> journal = JournalReader(journalFile(run)).read();
    const std::optional<Report> published = readReport(run, start.outline);
    const bool holds =
        published && (summary.inUse || published->state.recordCount == std::ssize(journal));
    Report report = holds ? *published : reportFromJournal(start, journal);
    if (!summary.inUse && report.state.stepsDone != summary.stepsDone) {
        report.state = {}; // It was killed, some steps after its last report.
    }
    return runStatus(run, start.outline, std::move(report));
}

std::string alignedRows(const std::vector<Names>& rows) {
    constexpr std::size_t kWidest = 48; // One long cell does not push all the other rows aside.
    std::vector<std::size_t> widths;
    for (const Names& row : rows) {
        widths.resize(std::max(widths.size(), row.size()));
        for (std::size_t i = 0; i < row.size(); ++i) {
            widths[i] = std::max(widths[i], std::min(terminalColumns(row[i]), kWidest));
        }
    }
    std::string text;
    for (const Names& row : rows) {
        for (std::size_t i = 0; i < row.size(); ++i) {
            text += "  " + row[i];
            text.append(widths[i] - std::min(widths[i], terminalColumns(row[i])), ' ');
        }
        text.erase(text.find_last_not_of(' ') + 1);
        text += '\n';
    }
    return text;
}

std::string statusText(const RunStatus& status) {
    std::string text;
    for (const StatusSection& section : sectionsOf(status)) {
        text += section.line + '\n' + alignedRows(section.rows);
    }
    return text;
}

std::string statusHtml(const RunStatus& status) {
    std::string html;
    for (const StatusSection& section : sectionsOf(status)) {
        html +=
            fmt::format(html.empty() ? fmt::runtime("<p><b>{}</b></p>") : fmt::runtime("<p>{}</p>"),
                        htmlEscaped(section.line));
        html += section.rows.empty() ? "" : "<table>";
        for (const Names& row : section.rows) {
            const char* tag = row.size() > 2 && &row == section.rows.data() ? "th" : "td";
            html += "<tr>";
            for (const std::string& cell : row) {
                html +=
                    fmt::format("<{0} style=\"text-align:left\">{1}</{0}>", tag, htmlEscaped(cell));
            }
            html += "</tr>";
        }
        html += section.rows.empty() ? "" : "</table>";
    }
    return html;
}

std::string statusJson(const RunStatus& status) {
    const RunState& state = status.report.state;
    Value table(
        Value::Table{{"name", status.name},
                     {"step", state.stepsDone},
                     {"training", state.writtenElsewhere},
                     {"paused", state.writtenElsewhere && !state.training},
                     {"finished", state.finished()},
                     {"frozen", status.outline.namesOf(status.report.status.steering.frozen)},
                     {"row", tableOf(status.row)},
                     {"latest", tableOf(status.latest)},
                     {"schedule", toValue(state.schedule)},
                     {"watching", state.watching}});
    if (state.stepLimit) {
        table.set("last_step", *state.stepLimit);
    }
    if (const std::optional<BestStep>& best = state.best) {
        table.set("best", Value::Table{{"metric", best->metric},
                                       {"step", best->step},
                                       {"value", shortest(best->value)}});
    }
    return jsonText(table);
}

} // namespace thaw
