#include "core/session/recorder.h"

#include "core/base/files.h"
#include "core/session/coarse_clock.h"
#include "core/session/run_files.h"

namespace thaw {

namespace {

constexpr double kFlushSeconds = 0.03;

// Without `checkpoint_every`: how much work a crash may cost, unless checkpoints are so slow that
// they would take more than their share of the time.
constexpr double kCheckpointSeconds = 15;
constexpr double kCheckpointShare = 0.02;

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

Recorder::Recorder(std::filesystem::path run, std::unique_ptr<RunLock> lock, const Course& course,
                   std::uint64_t journalBytes, std::int64_t checkpointStep)
    : m_run(std::move(run)), m_lock(std::move(lock)), m_course(course),
      m_journal(journalFile(m_run), journalBytes),
      m_metrics(metricsFile(m_run), course.trainer().columns(), course.stepsDone()),
      m_checkpointEvery(course.trainer().experiment().training.checkpointEvery),
      m_checkpointStep(checkpointStep),
      m_nextCheckpointStep(nextMultiple(course.stepsDone(), m_checkpointEvery)),
      m_nextCheckpointTime(coarseSeconds() + kCheckpointSeconds) {
    removePartialFiles(m_run);
    removePartialFiles(checkpointFolder(m_run));
}

void Recorder::stepDone(std::int64_t step) {
    m_owes = true;
    m_metrics.append(m_course.trainer().row());
    if (step >= m_nextCheckpointStep || coarseSeconds() >= m_nextFlushTime) {
        settle();
    }
    m_owes = false;
}

void Recorder::settle() {
    flush();
    if (m_checkpointEvery ? m_course.stepsDone() >= m_nextCheckpointStep
                          : coarseSeconds() >= m_nextCheckpointTime) {
        write({m_course.stepsDone()});
    }
    m_nextFlushTime = coarseSeconds() + kFlushSeconds;
    m_owes = false;
}

void Recorder::flush() {
    m_journal.flush();
    m_metrics.flush();
}

void Recorder::secure() {
    if (m_course.stepsDone() == m_checkpointStep) {
        m_journal.sync();
    } else {
        write({m_course.stepsDone()});
    }
}

std::filesystem::path Recorder::write(CheckpointEntry entry) {
    const auto start = std::chrono::steady_clock::now();
    // No checkpoint may be ahead of the journal or the metrics, even after a power cut.
    m_journal.sync();
    m_metrics.sync();
    std::filesystem::path file = checkpointFile(m_run, entry);
    writeCheckpoint(file, m_course.checkpoint());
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
