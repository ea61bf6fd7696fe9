#pragma once

#include "core/record/checkpoint_folder.h"
#include "core/record/metrics_writer.h"
#include "core/record/run_lock.h"
#include "core/session/best_keeper.h"

namespace thaw {

/// Writes what a sequencer does into a run's folder, and decides when. A WriteError loses nothing:
/// what could not be written is owed, and `settle` tries again.
class Recorder {
public:
    /// The run's latest checkpoint is of `checkpointStep`. Metrics past the sequencer's step are
    /// dropped.
    Recorder(std::filesystem::path run, std::unique_ptr<RunLock> lock, const Sequencer& sequencer,
             std::uint64_t journalBytes, std::int64_t checkpointStep);

    JournalWriter& journal() { return m_journal; }
    std::int64_t lastCheckpointStep() const { return m_checkpointStep; }
    double checkpointSeconds() const { return m_checkpointSeconds; }
    const std::optional<BestStep>& best() const { return m_keeper.best(); }
    bool owes() const { return m_owes; }

    /// Takes the metrics of the step just done, and flushes and checkpoints if it is time to.
    void stepDone(std::int64_t step);

    /// Takes what has been added to that row since.
    void amendRow();

    /// Flushes, and writes an automatic checkpoint if one is due.
    void settle();

    void flush();
    void sync();

    /// Syncs, and writes the best step's checkpoint if that waits.
    void keepBest();

    /// Writes an automatic checkpoint, unless there is one of this step.
    void secure();

    std::filesystem::path write(CheckpointEntry entry);

private:
    MetricsWriter& metrics();

    std::filesystem::path m_run;
    std::unique_ptr<RunLock> m_lock;
    const Sequencer& m_sequencer;
    JournalWriter m_journal;
    std::unique_ptr<MetricsWriter> m_metrics;
    BestKeeper m_keeper;
    bool m_owesBest = false;
    std::optional<std::int64_t> m_checkpointEvery;
    std::int64_t m_checkpointStep;
    std::int64_t m_nextCheckpointStep;
    double m_nextCheckpointTime;
    double m_nextFlushTime = 0;
    double m_checkpointSeconds = 0;
    bool m_owes = false;
};

/// The first multiple of `every` after `step`; a step that never comes if there is no `every`.
inline std::int64_t nextMultiple(std::int64_t step, std::optional<std::int64_t> every) {
    return every ? (step / *every + 1) * *every : Value::kMost;
}

} // namespace thaw
