#pragma once

#include "core/record/checkpoint_folder.h"
#include "core/record/metrics_writer.h"
#include "core/record/run_lock.h"
#include "core/session/best_keeper.h"

#include <array>

namespace thaw {

/// When a run writes checkpoints by itself, and what it does if it cannot write.
struct RecordingPolicy {
    bool timed = true; ///< Now and then, and when the run finishes.
    /// Between those. Absent: as often as costs a hundredth of the time, but from 15 seconds to
    /// half an hour. An experiment's `checkpoint_every` comes first.
    std::optional<double> seconds;
    bool best = true;
    /// The back end's state is whole only at moments that the caller knows, so those checkpoints
    /// wait for `writeDueCheckpoints`. That of a best step lapses with the next step.
    bool onCall = false;
    /// A WriteError becomes a warning, and the run goes on. Only a save or a request still fails.
    bool patient = false;
};

/// Writes what a sequencer does into a run's folder, and decides when. A WriteError loses nothing:
/// what could not be written is owed, and `settle` tries again.
class Recorder {
public:
    /// The run's latest checkpoint is of `checkpointStep`. Metrics past the sequencer's step are
    /// dropped. It adds to `warnings`.
    Recorder(std::filesystem::path run, std::unique_ptr<RunLock> lock, const Sequencer& sequencer,
             std::uint64_t journalBytes, std::int64_t checkpointStep, Names& warnings);

    void setPolicy(const RecordingPolicy& policy);

    JournalWriter& journal() { return m_journal; }
    std::int64_t lastCheckpointStep() const { return m_checkpointStep; }
    double checkpointSeconds() const { return m_checkpointSeconds; }
    const std::optional<BestStep>& best() const { return m_keeper.best(); }
    void spareBest() { m_keeper.spare(); }
    bool owes() const { return m_owes; }

    /// Puts a record on the disk. If it throws, the record is not in the journal.
    void commit(const JournalRecord& record);

    /// Takes the metrics of the step just done, and flushes and checkpoints if it is time to.
    void stepDone();

    /// Takes what has been added to that row since.
    void amendRow();

    /// Has the outline stored again with the next flush.
    void noticeOutline() { m_outlineStale = true; }

    /// The run has finished at this step.
    void noticeEnd();

    /// Makes a checkpoint due, until it has been written.
    void want(bool saved) { m_wanted = saved || m_wanted.value_or(false); }
    bool checkpointDue() const;

    /// Flushes, and writes the checkpoints that are due, unless they wait to be `called` for.
    void settle(bool called = false);

    void flush();

    /// Syncs, and writes the best step's checkpoint if a copy of it waits.
    void sync();

    /// Writes an automatic checkpoint, unless there is one of this state.
    void secure();
    std::filesystem::path save();

    /// The last writes of a run that is being closed.
    void finish(bool checkpoint);

private:
    template <typename Write>
    void attempt(Write write);
    void followBackend();
    bool timeForCheckpoint() const;
    bool bestDue() const { return m_policy.best && m_keeper.due(); }
    bool bestMustBeWritten(bool called);
    void keepBest(bool captured);
    std::filesystem::path write(bool saved);
    void startTimer(double took);

    std::filesystem::path m_run;
    std::unique_ptr<RunLock> m_lock;
    const Sequencer& m_sequencer;
    Names& m_warnings;
    RecordingPolicy m_policy;
    Abilities m_abilities;
    JournalWriter m_journal;
    MetricsWriter m_metrics;
    BestKeeper m_keeper;
    std::array<std::size_t, 2> m_outlineSize; ///< Its variables and layers.
    bool m_outlineStale = true;
    std::optional<std::int64_t> m_checkpointEvery;
    std::int64_t m_firstStep;
    std::int64_t m_checkpointStep;
    std::int64_t m_nextCheckpointStep;
    double m_nextCheckpointTime = 0;
    std::optional<bool> m_wanted; ///< Whether it is to be a saved one.
    double m_nextFlushTime = 0;
    double m_checkpointSeconds = 0;
    bool m_owes = false;
    bool m_troubled = false; ///< The user has been told that the folder cannot be written.
    double m_retryTime = 0;  ///< Of a checkpoint, since then.
};

} // namespace thaw
