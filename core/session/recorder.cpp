#include "core/session/recorder.h"

#include "core/base/coarse_clock.h"
#include "core/base/files.h"
#include "core/record/run_files.h"
#include "core/session/run_start.h"

namespace thaw {

namespace {

constexpr double kFlushSeconds = 0.03;

// Without `checkpoint_every`: how much work a crash may cost, unless checkpoints are so slow that
// they would take more than their share of the time.
constexpr double kCheckpointSeconds = 15;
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

} // namespace

Recorder::Recorder(std::filesystem::path run, std::unique_ptr<RunLock> lock,
                   const Sequencer& sequencer, std::uint64_t journalBytes,
                   std::int64_t checkpointStep)
    : m_run(std::move(run)), m_lock(std::move(lock)), m_sequencer(sequencer),
      m_journal(journalFile(m_run), journalBytes),
      m_metrics(std::make_unique<MetricsWriter>(metricsFile(m_run), sequencer.backend().columns(),
                                                sequencer.stepsDone())),
      m_keeper(m_run, sequencer),
      m_checkpointEvery(sequencer.backend().experiment().training.checkpointEvery),
      m_checkpointStep(checkpointStep),
      m_nextCheckpointStep(nextMultiple(sequencer.stepsDone(), m_checkpointEvery)),
      m_nextCheckpointTime(coarseSeconds() + kCheckpointSeconds) {
    writeRunStart(m_run, sequencer.backend());
    removePartialFiles(m_run);
    removePartialFiles(checkpointFolder(m_run));
}

MetricsWriter& Recorder::metrics() {
    // A script names its losses as it goes.
    if (const auto& columns = m_sequencer.backend().columns();
        columns.size() != m_metrics->columns().size()) {
        writeRunStart(m_run, m_sequencer.backend());
        m_metrics->flush();
        m_metrics =
            std::make_unique<MetricsWriter>(metricsFile(m_run), columns, m_metrics->stepsDone());
    }
    return *m_metrics;
}

void Recorder::amendRow() {
    metrics().amend(m_sequencer.backend().row());
    m_owesBest = m_keeper.notice() || m_owesBest;
    // A script that resumes from this step's checkpoint will not add these values again.
    if (m_owesBest || m_checkpointStep == m_sequencer.stepsDone()) {
        m_owes = true;
        flush();
        if (m_owesBest) {
            keepBest();
        }
        m_owes = false;
    }
}

void Recorder::keepBest() {
    const double start = coarseSeconds();
    sync();
    m_keeper.write();
    m_owesBest = false;
    m_checkpointSeconds += coarseSeconds() - start;
}

void Recorder::sync() {
    m_journal.sync();
    m_metrics->sync();
}

void Recorder::stepDone(std::int64_t step) {
    m_owes = true;
    MetricsWriter& rows = metrics();
    m_owesBest = m_keeper.notice();
    rows.append(m_sequencer.backend().row());
    if (m_owesBest || step >= m_nextCheckpointStep || coarseSeconds() >= m_nextFlushTime) {
        settle();
    }
    m_owes = false;
}

void Recorder::settle() {
    flush();
    if (m_owesBest) {
        keepBest();
    }
    if (m_checkpointEvery ? m_sequencer.stepsDone() >= m_nextCheckpointStep
                          : coarseSeconds() >= m_nextCheckpointTime) {
        write({m_sequencer.stepsDone()});
    }
    m_nextFlushTime = coarseSeconds() + kFlushSeconds;
    m_owes = false;
}

void Recorder::flush() {
    m_journal.flush();
    m_metrics->flush();
}

void Recorder::secure() {
    if (m_sequencer.stepsDone() == m_checkpointStep) {
        keepBest();
    } else {
        write({m_sequencer.stepsDone()});
    }
}

std::filesystem::path Recorder::write(CheckpointEntry entry) {
    const auto start = std::chrono::steady_clock::now();
    // No checkpoint may be ahead of the journal or the metrics, even after a power cut.
    sync();
    m_keeper.write();
    std::filesystem::path file = checkpointFile(m_run, entry);
    writeCheckpoint(file, m_sequencer.checkpoint());
    thinCheckpoints(m_run);
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;

    m_checkpointSeconds += took.count();
    m_checkpointStep = entry.step;
    m_nextCheckpointStep = nextMultiple(entry.step, m_checkpointEvery);
    m_nextCheckpointTime =
        coarseSeconds() + std::max(kCheckpointSeconds, took.count() / kCheckpointShare);
    return file;
}

} // namespace thaw
