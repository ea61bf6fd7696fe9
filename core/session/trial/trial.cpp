#include "core/session/trial/trial.h"

#include "core/base/files.h"
#include "core/base/machine.h"
#include "core/base/text.h"
#include "core/record/checksum.h"
#include "core/record/safe_output.h"
#include "core/session/run_start.h"
#include "core/session/stored_run.h"
#include "core/session/trial/live_trial.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>

namespace thaw {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view kAnotherTrial =
    "holds another trial, which is never overwritten; choose another folder";

std::optional<Value> readSealedFile(const fs::path& file) {
    try {
        return unsealLine(readFile(file, std::size_t{16} << 20), file.string());
    } catch (const Error&) {
        return std::nullopt;
    }
}

/// Branches of a small model use the cores better side by side.
int branchesAtOnce(const Outline& outline, const CpuSettings& cpu) {
    constexpr Index kSmallModel = Index{1} << 20;
    Index parameters = 0;
    for (const Outline::Variable& variable : outline.variables) {
        parameters += elementCount(variable.shape);
    }
    return parameters > kSmallModel ? 1 : cpu.threads > 0 ? cpu.threads : defaultThreads();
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
    void trainInEngine(Value asked, const Value& now);
    void train(std::span<const Branch> branches, const CpuSettings& cpu, int atOnce);
    void trainMissing();

    BackendMaker m_make;
    const TrialOrder& m_order;
    RunOptions m_options;
    std::optional<RunLock> m_lock;
    TrialResult m_result;
    std::int64_t m_seed = 0; ///< The run's own.
};

void Trial::claimFolder() {
    const fs::path& folder = m_order.folder;
    const Paths read = pathsReadByRun(m_order.start.run, m_options.dataPaths);
    requireSafeOutput(summaryFile(), read);
    std::error_code ignored;
    for (const fs::path& file : exists(planFile(), ignored) ? Paths() : entriesOf(folder)) {
        if (file != lockFile(folder) && !isPartialFile(file) &&
            (file != startFile() || !exists(lockFile(folder), ignored))) {
            fail({folder.string()}, "is not empty, and holds no trial; choose another folder");
        }
    }
    makeFolders(folder);
    permissions(folder, ~readersAllowed(read, folder) & Readers::all, fs::perm_options::remove,
                ignored);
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
    sequencer.beforeStep({StepOptions::Validation::ForRules});
    Backend& backend = sequencer.backend();
    m_options.data = backend.data();
    TrialResult plan = planTrial(backend, m_order.question, {m_order.start.run.string()});
    plan.records = start.newest().contents.records;
    chooseMetric(plan, backend);
    return Value::Table{{"plan", plan.toValue()},
                        {"seed", backend.steering().seed.value_or(backend.experiment().seed)}};
}

void Trial::train(std::span<const Branch> branches, const CpuSettings& cpu, int atOnce) {
    StoredRun start(m_make, startFile(), {cpu, m_options.dataPaths, {}, m_options.data});
    std::mutex starting;
    std::atomic<std::size_t> next = 0;
    std::atomic<bool> cancelled = false;
    std::vector<std::atomic<double>> shares(branches.size());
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
                const Progress own([&](std::string_view /*task*/, double share) {
                    shares[index].store(share, std::memory_order_relaxed);
                    return !cancelled;
                });
                const BranchOutcome outcome =
                    trainBranch(sequencerAtStart(), commands, m_result, own);
                shares[index] = 1;
                writeFile(fileOf(branch), sealedLine(outcome.toValue()));
            }
        } catch (const Cancelled&) { // NOLINT(bugprone-empty-catch): the cause is thrown elsewhere.
        } catch (...) {
            cancelled = true;
            throw;
        }
    };
    const std::int64_t count = std::ssize(m_result.rows) * m_order.question.seeds;
    const std::string task = fmt::format("Training {} branches", count);
    std::vector<std::future<void>> workers(std::clamp<std::size_t>(atOnce, 1, branches.size()));
    try {
        std::ranges::generate(workers, [&] { return std::async(std::launch::async, work); });
        for (std::future<void>& worker : workers) {
            do {
                double left = 0;
                for (const std::atomic<double>& share : shares) {
                    left += 1 - share;
                }
                m_options.progress.report(task, 1 - left / static_cast<double>(count));
            } while (worker.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready);
            worker.get();
        }
    } catch (...) {
        cancelled = true; // The futures wait for their threads.
        throw;
    }
}

void Trial::trainMissing() {
    std::vector<Branch> missing;
    for (int seed = 0; seed < m_order.question.seeds; ++seed) {
        for (std::size_t row = 0; row < m_result.rows.size(); ++row) {
            if (!readSealedFile(fileOf({row, seed}))) {
                missing.push_back({row, seed});
            }
        }
    }
    if (missing.empty()) {
        return;
    }
    CpuSettings cpu = m_options.cpu;
    int atOnce = 1;
    {
        StoredRun start(m_make, startFile(), m_options);
        const Sequencer sequencer = start.sequencerAt(start.newest(), StoredRun::Use::Step);
        m_options.data = sequencer.backend().data();
        atOnce = std::min(branchesAtOnce(sequencer.backend().outline(), cpu),
                          static_cast<int>(missing.size()));
        std::ranges::copy(start.warnings(), std::back_inserter(m_result.warnings));
    }
    cpu.threads = (cpu.threads > 0 ? cpu.threads : defaultThreads()) / atOnce;
    train(missing, cpu, atOnce);
}

void Trial::trainInEngine(Value asked, const Value& now) {
    std::error_code ignored;
    std::optional<Value> plan = readSealedFile(planFile());
    if (exists(planFile(), ignored) &&
        (!plan || plan->at("asked") != asked ||
         (plan->at("now") != now && exists(summaryFile(), ignored)))) {
        fail({m_order.folder.string()}, "{}", kAnotherTrial);
    }
    if (!plan) {
        plan = makePlan();
        plan->set("asked", std::move(asked));
        plan->set("now", now);
        writeFile(planFile(), sealedLine(*plan));
    }
    const Names warnings = m_result.warnings;
    m_result = TrialResult::from(plan->at("plan"));
    m_result.run = m_order.start.run;
    m_result.warnings = warnings;
    m_seed = plan->at("seed").asInteger(0);
    trainMissing();
    for (std::size_t row = 0; row < m_result.rows.size(); ++row) {
        for (int seed = 0; seed < m_order.question.seeds; ++seed) {
            m_result.rows[row].add(
                BranchOutcome::from(readSealedFile(fileOf({row, seed})).value_or(Value())));
        }
    }
    rankTrial(m_result);
}

TrialResult Trial::run() {
    const RunMoment& start = m_order.start;
    const bool lent =
        kindOfPath(start.run) == PathKind::Run && !abilitiesOf(runExperiment(start.run)).ownLoop;
    Value asked = m_order.question.toValue();
    Value now; // Tells whether the run has moved on.
    if (!lent) {
        const StoredRun parent(m_make, start.run, m_options);
        parent.requireTrainable();
        parent.requireStep(start.step.value_or(parent.lastStep()));
        asked.set("run", parent.manifest().id);
        asked.set("step", start.step.value_or(-1));
        if (!start.step) {
            now = Value::Array{parent.lastStep(), parent.journal().size()};
        }
    } else if (start.step) {
        fail({start.run.string()},
             "is the run of a script, whose trials start from where it is; "
             "send it 'restore = {}' first, and give no step",
             *start.step);
    }
    claimFolder();
    std::error_code ignored;
    try {
        if (!lent) {
            trainInEngine(std::move(asked), now);
        } else if (exists(planFile(), ignored)) {
            fail({m_order.folder.string()}, "{}", kAnotherTrial);
        } else {
            m_result = askForLiveTrial(start.run, m_order.question, m_options.progress);
            writeFile(planFile(), sealedLine(Value::Table{{"asked", asked}}));
        }
    } catch (...) {
        // What was refused leaves nothing.
        if (!exists(planFile(), ignored)) {
            for (const fs::path& file : {startFile(), lockFile(m_order.folder), m_order.folder}) {
                fs::remove(file, ignored);
            }
        }
        throw;
    }
    writeFile(summaryFile(), trialSummaryCsv(m_result));
    fs::remove(startFile(), ignored);
    return m_result;
}

} // namespace

TrialResult runTrial(BackendMaker make, const TrialOrder& order, const RunOptions& options) {
    return Trial(make, order, options).run();
}

double TrialCost::secondsOf(const TrialQuestion& question) const {
    const auto branches = static_cast<double>(question.candidates.size() + 1) * question.seeds;
    const auto steps = static_cast<double>(question.steps);
    return std::ceil(branches / atOnce) *
           (steps * secondsAStep + std::min<double>(question.points, steps) * secondsAValidation);
}

TrialCost measureTrialCost(BackendMaker make, const fs::path& run, RunOptions options) {
    using Clock = std::chrono::steady_clock;
    constexpr double kEnough = 0.3;
    const auto since = [](Clock::time_point start) {
        return std::chrono::duration<double>(Clock::now() - start).count();
    };
    TrialCost cost{.atOnce = branchesAtOnce(readRunStart(run).outline, options.cpu)};
    options.cpu.threads = cost.atOnce > 1 ? 1 : options.cpu.threads;
    StoredRun stored(make, run, options);
    Sequencer sequencer = stored.sequencerAt(stored.newest(), StoredRun::Use::Step);
    Backend& backend = sequencer.backend();
    backend.apply(Command("unfreeze", Names{"*"}));
    backend.step(); // The first makes the plan.
    Clock::time_point start = Clock::now();
    for (int steps = 1; steps <= 2 || since(start) < kEnough; ++steps) {
        options.progress.report({}, 0);
        backend.step();
        cost.secondsAStep = since(start) / steps;
    }
    start = Clock::now();
    try {
        backend.validate(Progress([&](std::string_view /*task*/, double share) {
            cost.secondsAValidation = since(start) / share;
            return since(start) < kEnough;
        }));
    } catch (const Cancelled&) { // NOLINT(bugprone-empty-catch): a part of it tells enough.
    }
    return cost;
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
