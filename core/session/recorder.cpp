#include "core/session/recorder.h"

#include "core/base/coarse_clock.h"
#include "core/base/text.h"
#include "core/record/checkpoint_store.h"
#include "core/record/run_files.h"
#include "core/record/run_manifest.h"
#include "core/session/run_start.h"

namespace thaw {

namespace {

constexpr double kFlushSeconds = 0.03;

// How much work a crash may cost by default, and what share of the time checkpoints may take.
constexpr double kLeastCheckpointSeconds = 15;
constexpr double kMostCheckpointSeconds = 30 * 60;
constexpr double kCheckpointShare = 0.01;

/// Removes what a killed process left half written.
void removePartialFiles(const std::filesystem::path& folder) {
    for (const std::filesystem::path& file : entriesOf(folder)) {
        if (isPartialFile(file)) {
            std::error_code ignored;
            remove(file, ignored);
        }
    }
}

/// The first multiple of `every` after `step`; a step that never comes if there is no `every`.
std::int64_t nextMultiple(std::int64_t step, std::optional<std::int64_t> every) {
    return every ? (step / *every + 1) * *every : Value::kMost;
}

std::array<std::size_t, 2> sizeOfOutline(const Outline& outline) {
    return {outline.variables.size(), outline.layers.size()};
}

} // namespace

Recorder::Recorder(std::filesystem::path run, std::unique_ptr<RunLock> lock,
                   const Sequencer& sequencer, std::uint64_t journalBytes,
                   std::int64_t checkpointStep, Names& warnings)
    : m_run(std::move(run)), m_lock(std::move(lock)), m_sequencer(sequencer), m_warnings(warnings),
      m_abilities(abilitiesOf(sequencer.backend().experiment())),
      m_journal(journalFile(m_run), journalBytes),
      m_metrics(metricsFile(m_run), sequencer.backend().columns(), sequencer.stepsDone()),
      m_keeper(m_run, sequencer), m_outlineSize(sizeOfOutline(sequencer.backend().outline())),
      m_checkpointEvery(sequencer.backend().experiment().training.checkpointEvery),
      m_firstStep(readManifest(m_run).firstStep), m_checkpointStep(checkpointStep),
      m_nextCheckpointStep(nextMultiple(sequencer.stepsDone(), m_checkpointEvery)) {
    removePartialFiles(m_run);
    removePartialFiles(checkpointFolder(m_run));
    startTimer(0);
    flush();
}

void Recorder::setPolicy(const RecordingPolicy& policy) {
    m_policy = policy;
    startTimer(0);
}

void Recorder::startTimer(double took) {
    m_nextCheckpointTime =
        coarseSeconds() + m_policy.seconds.value_or(std::clamp(
                              took / kCheckpointShare, kLeastCheckpointSeconds,
                              kMostCheckpointSeconds - std::min(took, kMostCheckpointSeconds / 2)));
}

template <typename Write>
void Recorder::attempt(Write write) {
    constexpr double kRetryShare = 0.05;
    const double start = coarseSeconds();
    try {
        write();
    } catch (const WriteError& error) {
        m_owes = true;
        if (!m_policy.patient) {
            throw;
        }
        if (start >= m_retryTime) {
            m_retryTime = start + std::clamp((coarseSeconds() - start) / kRetryShare, 1.0,
                                             kMostCheckpointSeconds);
        }
        if (!std::exchange(m_troubled, true)) {
            m_warnings.push_back(fmt::format(
                "{}. Training goes on, and the run is written once {}. Until then a resume would "
                "start from step {}.",
                error.what(), error.diskFull() ? "there is room" : "that is mended",
                grouped(m_checkpointStep)));
        }
    }
}

void Recorder::commit(const JournalRecord& record) {
    try {
        flush();
        m_journal.commit(record);
    } catch (const WriteError&) {
        // Whoever sent a request could not be told that it has been obeyed.
        if (!m_policy.patient || !record.request.empty()) {
            throw;
        }
        m_journal.add(record);
        settle();
    }
}

void Recorder::followBackend() {
    if (m_abilities.knowsColumns) {
        return;
    }
    const Backend& backend = m_sequencer.backend();
    if (!std::ranges::equal(backend.columns(), m_metrics.columns())) {
        m_metrics.setColumns(backend.columns());
        m_keeper.findColumn();
        m_outlineStale = true;
    }
    const auto size = sizeOfOutline(backend.outline());
    m_outlineStale = std::exchange(m_outlineSize, size) != size || m_outlineStale;
}

bool Recorder::bestMustBeWritten(bool called) {
    return bestDue() && (called || !m_policy.onCall) && !m_keeper.setAside();
}

void Recorder::stepDone() {
    followBackend();
    m_keeper.notice();
    attempt([&] { m_metrics.append(m_sequencer.backend().row()); });
    if (bestMustBeWritten(false) || m_sequencer.stepsDone() >= m_nextCheckpointStep ||
        coarseSeconds() >= m_nextFlushTime ||
        (m_policy.seconds && !m_policy.onCall && timeForCheckpoint())) {
        settle();
    }
}

void Recorder::amendRow() {
    followBackend();
    m_metrics.amend(m_sequencer.backend().row());
    m_keeper.notice();
    // A script that resumes from this step's checkpoint will not add these values again.
    if (bestMustBeWritten(false) || m_checkpointStep == m_sequencer.stepsDone()) {
        settle();
    }
}

void Recorder::noticeEnd() {
    if (m_policy.timed && m_checkpointStep != m_sequencer.stepsDone()) {
        want(false);
        settle();
    }
}

bool Recorder::timeForCheckpoint() const {
    const std::int64_t step = m_sequencer.stepsDone();
    return m_wanted || (m_policy.timed && step != m_checkpointStep &&
                        (m_checkpointEvery ? step >= m_nextCheckpointStep
                                           : coarseSeconds() >= m_nextCheckpointTime));
}

bool Recorder::checkpointDue() const {
    return (bestDue() || timeForCheckpoint()) && coarseSeconds() >= m_retryTime;
}

void Recorder::settle(bool called) {
    const bool best = bestMustBeWritten(called);
    m_owes = false;
    m_nextFlushTime = coarseSeconds() + kFlushSeconds;
    attempt([&] {
        flush();
        if (!called && (m_policy.onCall || coarseSeconds() < m_retryTime)) {
            return;
        }
        if (timeForCheckpoint()) {
            write(m_wanted.value_or(false));
        } else if (best) {
            keepBest(true);
        }
    });
    // After a failure, only a checkpoint shows that there is room again.
    if (m_troubled && m_policy.timed) {
        want(false);
    }
}

void Recorder::flush() {
    if (m_lock->lost()) {
        m_metrics.letGo();
        throw WriteError(m_run, EBUSY);
    }
    followBackend();
    if (m_outlineStale) {
        writeRunStart(m_run, m_sequencer.backend());
        m_outlineStale = false;
    }
    m_journal.flush();
    m_metrics.flush();
}

void Recorder::keepBest(bool captured) {
    const double start = coarseSeconds();
    // No checkpoint may be ahead of the journal or the metrics, even after a power cut.
    flush();
    m_journal.sync();
    m_metrics.sync();
    m_keeper.write(captured && m_policy.best);
    m_checkpointSeconds += coarseSeconds() - start;
}

void Recorder::sync() {
    attempt([&] { keepBest(false); });
}

void Recorder::secure() {
    // A script may have changed its state since, as by a scheduler's step.
    const std::int64_t step = m_sequencer.stepsDone();
    if (m_wanted || (step != m_firstStep && (step != m_checkpointStep || !m_abilities.ownLoop))) {
        write(m_wanted.value_or(false));
    } else {
        keepBest(true);
    }
}

std::filesystem::path Recorder::save() {
    return write(true);
}

void Recorder::finish(bool checkpoint) {
    try {
        checkpoint ? secure() : keepBest(false);
    } catch (const WriteError& error) {
        if (!m_policy.patient) {
            throw;
        }
        m_warnings.push_back(fmt::format("{}. The run's last checkpoint is that of step {}.",
                                         error.what(), grouped(m_checkpointStep)));
    }
}

std::filesystem::path Recorder::write(bool saved) {
    const double begun = coarseSeconds();
    keepBest(true);
    const double start = coarseSeconds();
    const std::int64_t step = m_sequencer.stepsDone();
    // The first checkpoint stays as the run began.
    std::filesystem::path file = checkpointFile(m_run, {step});
    if (saved || step != m_firstStep) {
        file = storeCheckpoint(m_run, {step, saved}, m_sequencer.checkpoint());
    }
    if (saved && !m_abilities.ownLoop && step != m_firstStep) {
        discardCheckpoint(m_run, {step}); // A resume would take it for the later one.
    }
    m_checkpointSeconds += coarseSeconds() - start;
    m_checkpointStep = step;
    m_nextCheckpointStep = nextMultiple(step, m_checkpointEvery);
    m_wanted.reset();
    startTimer(coarseSeconds() - begun);
    m_retryTime = 0;
    if (std::exchange(m_troubled, false)) {
        m_warnings.push_back(
            fmt::format("The run can be written again, and is saved at step {}.", grouped(step)));
    }
    return file;
}

} // namespace thaw
