#include "core/session/script_run.h"

#include "core/base/text.h"
#include "core/record/run_files.h"

#include <thread>

namespace thaw {

namespace fs = std::filesystem;

ScriptRun::~ScriptRun() {
    try {
        close(false);
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): as after a crash.
    }
}

void ScriptRun::finishStep(const ScriptStep& step) {
    if (const Named named = m_validated ? Named::All : Named::Losses; named > m_checked) {
        m_checked = named;
        Names names;
        for (const auto& loss : step.losses) {
            names.push_back(loss.first);
        }
        for (const auto& [name, place] : std::exchange(m_promised, {})) {
            if (std::ranges::count(names, name) == 0) {
                fail(place,
                     "\"{}\" is no loss of the script's first step, or objective{} (name a loss "
                     "that comes later in \"losses\")",
                     name, didYouMean(name, names));
            }
        }
        backend().addNames(names);
        checkMetrics(m_session->schedule(), backend().columns(), backend().experiment(), named);
    }
    if (step.frozen) {
        followFlags(*step.frozen);
    } else if (m_flags.due(m_session->stepsDone())) {
        takeOwnFlags(backend().steering().frozen);
    }
    m_openingCommands.clear();
    backend().measureStep(step);
    backend().step();
    m_session->afterStep();
    noticeBest();
    saveIfRestoredLater();
}

void ScriptRun::addValidation(const NamedValues& values) {
    backend().setValidation(values);
    m_validated = true;
    if (m_session->stepsDone() > 0) { // Before that there is no row.
        m_session->amendRow();
        noticeBest();
    }
}

void ScriptRun::send(const Command& command) {
    if (const auto given = std::ranges::find(m_openingCommands, command);
        given != m_openingCommands.end()) {
        m_openingCommands.erase(given);
    } else {
        m_session->apply(command);
    }
}

void ScriptRun::noticeBest() {
    const std::optional<BestStep>& best = m_session->best();
    m_urgent = m_urgent || (m_checkpoints && best && best->step == m_session->stepsDone());
}

void ScriptRun::followFlags(const VariableSet& frozen) {
    const Steering& steering = backend().steering();
    if (frozen.size() != steering.frozen.size()) {
        fail({}, "expected a flag for each of {} variables", steering.frozen.size());
    }
    VariableSet next = steering.frozen;
    for (std::size_t i = 0; i < next.size(); ++i) {
        if (!steering.commanded[i]) {
            next[i] =
                frozen[i] || (next[i] && !backend().outline().variables[i].whyUntrainable.empty());
        }
    }
    if (next != steering.frozen || m_flags.due(m_session->stepsDone())) {
        takeOwnFlags(next);
    }
}

void ScriptRun::takeOwnFlags(VariableSet next) {
    const Steering& steering = backend().steering();
    for (const Command& command :
         m_flags.commandsFor(steering.frozen, next, steering.commanded, m_session->stepsDone(),
                             backend().outline())) {
        m_session->applyOwn(command);
    }
    backend().takeFlags(std::move(next));
}

void ScriptRun::applyDue() {
    if (!m_session->finished()) {
        m_session->beforeStep();
    }
    if (std::exchange(m_recordsReported, m_session->recordCount()) != m_session->recordCount()) {
        m_driver->report();
    }
}

double ScriptRun::attend() {
    if (!m_session->finished()) {
        m_session->beforeStep();
    }
    const double wait = m_driver->attend();
    return m_session->finished() ? 0 : wait;
}

fs::path ScriptRun::wantCheckpoint(bool saved) {
    m_session->wantCheckpoint(saved);
    m_urgent = true;
    return checkpointFile(m_session->folder(), {m_session->stepsDone(), saved});
}

void ScriptRun::writeCheckpoints() {
    m_urgent = false;
    m_session->writeDueCheckpoints();
}

void ScriptRun::secure() {
    if (m_checkpoints) {
        wantCheckpoint(false);
    }
    writeCheckpoints();
    m_session->sync();
}

void ScriptRun::saveIfRestoredLater() {
    if (std::exchange(m_recordsSeen, m_session->recordCount()) != m_session->recordCount()) {
        m_restoredSteps.clear();
        for (const ScheduleEntry& entry : m_session->sequencer().schedule().entries()) {
            if (entry.command.key() == "restore" && entry.command.argument().isInteger()) {
                m_restoredSteps.insert(entry.command.argument().asInteger());
            }
        }
    }
    if (m_restoredSteps.contains(m_session->stepsDone())) {
        wantCheckpoint(true);
    }
}

fs::path ScriptRun::checkpointOf(const Value& moment) {
    const Place place{m_session->folder().string()};
    const std::optional<BestStep>& best = m_session->best();
    if (!moment.isInteger() && !best) {
        fail(place, "has no best step to restore, since it has recorded no validation");
    }
    const std::int64_t step = moment.isInteger() ? moment.asInteger() : best->step;
    m_session->sync(); // Writes a best checkpoint that waits.
    std::vector<CheckpointEntry> entries = listCheckpoints(m_session->folder());
    // Of one step, the automatic one may be from after a restore.
    std::ranges::stable_sort(entries, std::greater(), [&](CheckpointEntry entry) {
        return std::pair(entry.best && !moment.isInteger(), entry.saved || entry.best);
    });
    std::set<std::int64_t> steps;
    for (const CheckpointEntry entry : entries) {
        fs::path file = checkpointFile(m_session->folder(), entry);
        if (entry.step != step) {
            steps.insert(entry.step);
        } else if (!readCheckpoint(file).state.tensors.empty()) {
            return file;
        }
    }
    Names others;
    std::ranges::transform(steps, std::back_inserter(others),
                           [](std::int64_t other) { return std::to_string(other); });
    fail(place, "has no checkpoint of step {} to restore{}", step,
         !m_checkpoints   ? ", since the script has turned checkpoints off"
         : others.empty() ? ""
                          : ", but of " + listNames(others, 20));
}

std::optional<fs::path> ScriptRun::takeRestore() {
    try {
        const std::optional<Value> moment = backend().takeRestore();
        return moment ? std::optional(checkpointOf(*moment)) : std::nullopt;
    } catch (const Error& error) {
        m_session->addNote(fmt::format("Nothing was restored: the run {}.", error.cause()));
        m_session->warn(fmt::format("Nothing was restored: {}.", error.what()));
        return std::nullopt;
    }
}

bool ScriptRun::watched() const {
    constexpr double kLongestSilence = 10;
    return m_driver->secondsSinceRequest() < kLongestSilence;
}

bool ScriptRun::pauseAt(const std::string& problem) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50)); // Until the driver looks again.
    m_driver->attend();
    if (!watched()) {
        return false;
    }
    backend().setNotFinite(problem, m_checkpoints && m_session->best());
    m_driver->serve({Request::Kind::Pause});
    m_session->warn(fmt::format("{}, and the run has paused at step {}. The window can restore an "
                                "earlier step.",
                                problem, grouped(m_session->stepsDone())));
    return true;
}

bool ScriptRun::stoppedByHand() {
    if (!m_session->finished()) {
        return false;
    }
    m_session->sync();
    const std::vector<JournalRecord> records =
        JournalReader(journalFile(m_session->folder())).read();
    const auto last = std::find_if(records.rbegin(), records.rend(), [](const JournalRecord& one) {
        return one.kind == JournalRecord::Kind::StepLimit ||
               (one.kind == JournalRecord::Kind::Applied && one.command.key() == "stop");
    });
    return last != records.rend() && last->byHand;
}

Names ScriptRun::takeWarnings() {
    constexpr std::size_t kMostOfAKind = 5;
    Names warnings = m_session->takeWarnings();
    if (std::exchange(m_findingsSeen, backend().findingsRevision()) !=
        backend().findingsRevision()) {
        for (const Finding& finding : backend().findings()) {
            std::set<std::string>& told = m_told[finding.kind];
            if (finding.kind != Finding::Kind::NotFinite && told.size() < kMostOfAKind &&
                told.insert(finding.message).second) {
                warnings.push_back(finding.message);
            }
        }
    }
    return warnings;
}

std::vector<JournalRecord> ScriptRun::takeCommands() {
    if (m_recordsTaken == m_session->recordCount()) {
        return {};
    }
    try {
        m_session->flush();
    } catch (const WriteError&) {
        return {};
    }
    std::vector<JournalRecord> records = m_journal->read();
    std::erase_if(records, [&](const JournalRecord& record) {
        return record.kind != JournalRecord::Kind::Applied || record.number < m_recordsTaken;
    });
    m_recordsTaken = m_session->recordCount();
    return records;
}

void ScriptRun::close(bool checkpoint) {
    if (m_driver) {
        const Watch* watch = m_session->sequencer().schedule().watch();
        if (watch != nullptr && watch->condition().metric.starts_with("validation/") &&
            std::ranges::none_of(backend().columns(), isValidated) && checkpoint) {
            m_session->warn(fmt::format("The rule on \"{}\" could not fire, since the script "
                                        "never called run.validation.",
                                        watch->condition().metric));
        }
        const std::unique_ptr<Driver> driver = std::move(m_driver);
        driver->serve({Request::Kind::Pause});
        driver->report();
        try {
            m_session->close(checkpoint && m_checkpoints);
        } catch (...) {
            m_session->close(false);
            throw;
        }
    }
}

} // namespace thaw
