#include "core/session/trial.h"

#include "core/base/files.h"
#include "core/base/machine.h"
#include "core/base/text.h"
#include "core/record/checksum.h"
#include "core/record/safe_output.h"
#include "core/session/session.h"
#include "core/session/stored_run.h"
#include "core/session/trial_branch.h"

#include <algorithm>
#include <future>
#include <mutex>

namespace thaw {

namespace fs = std::filesystem;

namespace {

std::optional<Value> readSealedFile(const fs::path& file) {
    try {
        return unsealLine(readFile(file, std::size_t{16} << 20), file.string());
    } catch (const Error&) {
        return std::nullopt;
    }
}

/// A trial's folder. "trial.json" has what was asked and what follows from it, and each branch that
/// is finished has a file. Until all are, the state that they start from is there too.
class Trial {
public:
    Trial(BackendMaker make, const TrialOrder& order, RunOptions options)
        : m_make(make), m_order(order), m_options(std::move(options)) {}

    TrialResult run();

private:
    struct Branch {
        std::size_t row;
        int seed;
    };

    fs::path planFile() const { return m_order.folder / "trial.json"; }
    fs::path startFile() const { return m_order.folder / "start.safetensors"; }
    fs::path summaryFile() const { return m_order.folder / "summary.csv"; }
    fs::path fileOf(Branch branch) const {
        return m_order.folder / fmt::format("branch-{}-seed-{}.json", branch.row, branch.seed);
    }

    void claimFolder();
    Value makePlan();
    void followPlan(const Value& plan);
    void train(std::span<const Branch> branches, const CpuSettings& cpu, int atOnce);
    void trainMissing();

    BackendMaker m_make;
    const TrialOrder& m_order;
    RunOptions m_options;
    std::optional<RunLock> m_lock;
    TrialResult m_result;
    BranchCourse m_course;
    std::int64_t m_seed = 0; ///< The run's own.
    Index m_parameters = 0;
    BranchTally m_tally;
};

void Trial::claimFolder() {
    const fs::path& folder = m_order.folder;
    requireSafeOutput(summaryFile(), pathsReadByRun(m_order.start.run, m_options.dataPaths));
    std::error_code ignored;
    for (const fs::path& file : exists(planFile(), ignored) ? Paths() : entriesOf(folder)) {
        if (file != lockFile(folder) && !isPartialFile(file) &&
            (file != startFile() || !exists(lockFile(folder), ignored))) {
            fail({folder.string()}, "is not empty, and holds no trial; choose another folder");
        }
    }
    makeFolders(folder);
    try {
        m_lock.emplace(folder);
    } catch (const RunInUse&) {
        fail({folder.string()}, "another process is working on this trial");
    }
}

Value Trial::makePlan() {
    m_result.warnings = exportCheckpoint(m_make, m_order.start, startFile(), m_options).warnings;
    StoredRun start(m_make, startFile(), m_options);
    Sequencer sequencer = start.sequencerAt(start.newest(), StoredRun::Use::Step);
    sequencer.applyDue();
    Backend& backend = sequencer.backend();
    const Outline& outline = backend.outline();
    m_options.data = backend.data();
    const Names candidates = m_order.candidates.empty()
                                 ? thawCandidates(outline, backend.status(false))
                                 : m_order.candidates;
    if (candidates.empty()) {
        fail({m_order.start.run.string()},
             "has nothing frozen at step {} that a loss could teach; name what to try, as in "
             "--try 'learning_rate = 0.01'",
             grouped(sequencer.stepsDone()));
    }
    for (const std::string& text : candidates) {
        const Place place{.within = "the candidate '" + text + "'"};
        if (apply(backend.steering(), outline, Command::parse(text), place).stopped) {
            fail(place, "a branch that stops has nothing to compare");
        }
    }
    const std::vector<Column>& columns = backend.columns();
    const std::size_t column =
        bestColumn(columns, backend.experiment())
            .value_or(std::ranges::find(columns, Column::Kind::Objective, &Column::kind) -
                      columns.begin());
    Index parameters = 0;
    for (const Outline::Variable& variable : outline.variables) {
        parameters += elementCount(variable.shape);
    }
    return Value::Table{{"step", sequencer.stepsDone()},
                        {"records", start.newest().contents.records},
                        {"candidates", candidates},
                        {"column", column},
                        {"metric", columns[column].heading()},
                        {"maximize", isAccuracy(columns[column], backend.experiment())},
                        {"seed", backend.steering().seed.value_or(backend.experiment().seed)},
                        {"parameters", parameters}};
}

void Trial::followPlan(const Value& plan) {
    m_result.run = m_order.start.run;
    m_result.firstStep = plan.at("step").asInteger(0, Value::kMost / 2);
    m_result.records = plan.at("records").asInteger(0);
    m_result.metric = plan.at("metric").asString();
    m_result.maximize = plan.at("maximize").asBool();
    m_result.rows = {{.name = "control"}};
    for (const std::string& text : plan.at("candidates").asNames()) {
        m_result.rows.push_back({text, Command::parse(text)});
    }
    const std::int64_t points = std::min<std::int64_t>(m_order.points, m_order.steps);
    for (std::int64_t point = 1; point <= points; ++point) {
        m_result.steps.push_back(m_result.firstStep + m_order.steps * point / points);
    }
    m_course = {static_cast<std::size_t>(plan.at("column").asInteger(0)), m_result.steps};
    m_seed = plan.at("seed").asInteger(0);
    m_parameters = plan.at("parameters").asInteger(0);
}

void Trial::train(std::span<const Branch> branches, const CpuSettings& cpu, int atOnce) {
    StoredRun start(m_make, startFile(), {cpu, m_options.dataPaths, {}, m_options.data});
    std::mutex starting;
    std::atomic<std::size_t> next = 0;
    const auto sequencerAtStart = [&] {
        const std::scoped_lock lock(starting);
        return start.sequencerAt(start.newest(), StoredRun::Use::Step);
    };
    const auto work = [&] {
        try {
            for (std::size_t index = next++; index < branches.size(); index = next++) {
                const Branch branch = branches[index];
                std::vector<Command> commands;
                if (branch.seed > 0) {
                    commands.emplace_back("reseed", m_seed % (Value::kMost / 2) + branch.seed);
                }
                if (const std::optional<Command>& command = m_result.rows[branch.row].command) {
                    commands.push_back(*command);
                }
                const BranchOutcome outcome =
                    trainBranch(sequencerAtStart(), commands, m_course, m_tally);
                writeFile(fileOf(branch), sealedLine(outcome.toValue()));
            }
        } catch (const Cancelled&) { // NOLINT(bugprone-empty-catch): the cause is thrown elsewhere.
        } catch (...) {
            m_tally.cancelled = true;
            throw;
        }
    };
    const std::int64_t count = std::ssize(m_result.rows) * m_order.seeds;
    const std::string task = fmt::format("Training {} branches", count);
    std::vector<std::future<void>> workers(std::clamp<std::size_t>(atOnce, 1, branches.size()));
    try {
        std::ranges::generate(workers, [&] { return std::async(std::launch::async, work); });
        for (std::future<void>& worker : workers) {
            do {
                m_options.progress.report(task, static_cast<double>(m_tally.stepsDone) /
                                                    static_cast<double>(count) /
                                                    static_cast<double>(m_order.steps));
            } while (worker.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready);
            worker.get();
        }
    } catch (...) {
        m_tally.cancelled = true; // The futures wait for their threads.
        throw;
    }
}

void Trial::trainMissing() {
    constexpr Index kSmallModel = Index{1} << 20;
    std::vector<Branch> missing;
    for (int seed = 0; seed < m_order.seeds; ++seed) {
        for (std::size_t row = 0; row < m_result.rows.size(); ++row) {
            if (readSealedFile(fileOf({row, seed}))) {
                m_tally.stepsDone += m_order.steps;
            } else {
                missing.push_back({row, seed});
            }
        }
    }
    if (missing.empty()) {
        return;
    }
    {
        StoredRun start(m_make, startFile(), m_options);
        m_options.data = start.sequencerAt(start.newest(), StoredRun::Use::Step).backend().data();
        std::ranges::copy(start.warnings(), std::back_inserter(m_result.warnings));
    }
    // Branches of a small model use the cores better side by side.
    CpuSettings cpu = m_options.cpu;
    const int cores = cpu.threads > 0 ? cpu.threads : defaultThreads();
    const auto atOnce =
        m_parameters <= kSmallModel ? std::min<Index>(cores, std::ssize(missing)) : 1;
    cpu.threads = cores / static_cast<int>(atOnce);
    train(missing, cpu, static_cast<int>(atOnce));
}

TrialResult Trial::run() {
    Value asked(Value::Table{{"steps", m_order.steps},
                             {"seeds", m_order.seeds},
                             {"candidates", m_order.candidates},
                             {"points", m_order.points}});
    Value now; // Tells whether the run has moved on.
    {
        const StoredRun parent(m_make, m_order.start.run, m_options);
        parent.requireTrainable();
        parent.requireStep(m_order.start.step.value_or(parent.lastStep()));
        asked.set("run", parent.manifest().id);
        asked.set("step", m_order.start.step.value_or(-1));
        if (!m_order.start.step) {
            now = Value::Array{parent.lastStep(), parent.journal().size()};
        }
    }
    claimFolder();
    std::error_code ignored;
    std::optional<Value> plan = readSealedFile(planFile());
    if (exists(planFile(), ignored) &&
        (!plan || plan->at("asked") != asked ||
         (plan->at("now") != now && exists(summaryFile(), ignored)))) {
        fail({m_order.folder.string()}, "holds another trial, which is never overwritten; choose "
                                        "another folder");
    }
    if (!plan) {
        try {
            plan = makePlan();
        } catch (...) {
            for (const fs::path& file : {startFile(), lockFile(m_order.folder), m_order.folder}) {
                fs::remove(file, ignored);
            }
            throw;
        }
        plan->set("asked", asked);
        plan->set("now", now);
        writeFile(planFile(), sealedLine(*plan));
    }
    followPlan(*plan);
    trainMissing();
    for (std::size_t index = 0; index < m_result.rows.size(); ++index) {
        TrialRow& row = m_result.rows[index];
        for (int seed = 0; seed < m_order.seeds; ++seed) {
            const BranchOutcome outcome =
                BranchOutcome::from(readSealedFile(fileOf({index, seed})).value_or(Value()));
            row.values.push_back(outcome.value);
            row.curves.push_back(outcome.curve);
            row.trainedParameters = outcome.trainedParameters;
            row.msPerStep += outcome.msPerStep / m_order.seeds;
        }
    }
    rankTrial(m_result);
    writeFile(summaryFile(), trialSummaryCsv(m_result));
    fs::remove(startFile(), ignored);
    return m_result;
}

} // namespace

TrialResult runTrial(BackendMaker make, const TrialOrder& order, const RunOptions& options) {
    for (const std::string& text : order.candidates) {
        try {
            Command::parse(text);
        } catch (const Error& error) {
            fail({.within = "the candidate '" + text + "'"}, "{}", error.cause());
        }
    }
    return Trial(make, order, options).run();
}

void keepTrialBranch(BackendMaker make, const TrialResult& result, const TrialRow& row,
                     const fs::path& folder, const RunOptions& options) {
    const auto session = Session::branch(make, result.run, result.firstStep, folder, options);
    renameRun(folder, fmt::format("{}, trial: {}", session->backend().experiment().name,
                                  row.command ? describe(*row.command, Tense::Order) : row.name));
    for (const JournalRecord& record : JournalReader(journalFile(result.run)).read()) {
        if (record.step != result.firstStep || record.number >= result.records) {
            continue;
        }
        if (record.kind == JournalRecord::Kind::ScheduleEdit) {
            Schedule schedule = session->sequencer().schedule();
            schedule.follow(record);
            session->setSchedule({schedule.entries().begin(), schedule.entries().end()});
        } else if (record.kind == JournalRecord::Kind::Applied && record.byHand) {
            session->apply(record.command);
        } else if (record.kind == JournalRecord::Kind::Applied) {
            session->beforeStep();
        }
    }
    if (row.command) {
        session->apply(*row.command);
    }
    stepUpTo(result.steps.back(), session->sequencer(), options.progress, [&] {
        session->setStepLimit(result.steps.back());
        session->step();
    });
    session->close();
}

} // namespace thaw
