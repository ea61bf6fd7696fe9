#pragma once

#include "core/session/recorder.h"

namespace thaw {

/// A back end with its schedule, journal, metrics and checkpoints in a run folder, which it alone
/// writes. One thread uses it at a time; others read the folder, or send requests to its Driver.
///
/// Bad input throws Error. A WriteError, such as a full disk, leaves the session whole: what could
/// not be written is kept, and the same call may be made again once there is room.
class Session {
public:
    // Each function that makes a run wants a `folder` that is missing or empty. If the data or the
    // model is refused, nothing is left behind.

    /// Given `kept`, it starts with those weights whose name and shape fit.
    static std::unique_ptr<Session> create(BackendMaker make, const Experiment& experiment,
                                           const std::filesystem::path& folder,
                                           const RunOptions& options = {},
                                           const KeptWeights* kept = nullptr);

    /// A new run that begins where the sequencer is.
    static std::unique_ptr<Session> begin(Sequencer sequencer, const std::filesystem::path& folder);

    /// A new run that goes on from a checkpoint file. Its steps count on from the checkpoint's.
    static std::unique_ptr<Session> fromCheckpoint(BackendMaker make,
                                                   const std::filesystem::path& checkpoint,
                                                   const std::filesystem::path& folder,
                                                   const RunOptions& options = {});

    /// A new run that shares the first `step` steps of `run`, and waits before the commands there.
    /// It has the schedule that `run` had then. `run` is only read, and may be in use.
    static std::unique_ptr<Session> branch(BackendMaker make, const std::filesystem::path& run,
                                           std::int64_t step, const std::filesystem::path& folder,
                                           const RunOptions& options = {});

    /// A new run in which every step of `run` has been taken again.
    static std::unique_ptr<Session> replay(BackendMaker make, const std::filesystem::path& run,
                                           const std::filesystem::path& folder,
                                           const RunOptions& options = {});

    /// Opens a run for training. After a crash it first trains from the last good checkpoint up to
    /// the last thing recorded. Other kernels apply from there on, and are journalled;
    /// so they are in a branch.
    static std::unique_ptr<Session> resume(BackendMaker make, const std::filesystem::path& run,
                                           const RunOptions& options = {});

    /// Opens a script's run for training. A script cannot take steps again as it took them, so the
    /// run goes back: to `point`, or else to its latest checkpoint. What was done by hand since
    /// goes into the schedule at its steps, but for a stop, and the rules that fired since watch
    /// again. `prepare` may change the sequencer, or throw, before anything is written.
    static std::unique_ptr<Session> reopen(const std::filesystem::path& run,
                                           const ReturnPoint& point = {},
                                           const std::function<void(Sequencer&)>& prepare = {});

    /// Writes on in a run whose files agree with the sequencer. The journal ends at `journalBytes`,
    /// and the latest checkpoint is of `checkpointStep`.
    Session(const std::filesystem::path& run, Sequencer sequencer, std::unique_ptr<RunLock> lock,
            std::uint64_t journalBytes, std::int64_t checkpointStep, Names warnings);

    /// Calls `close`, and keeps quiet if that fails.
    ~Session();
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;

    const std::filesystem::path& folder() const { return m_folder; } ///< Absolute.

    /// The checkpoint whose tensors `reopen` has given to the back end, if it has.
    const std::filesystem::path& resumedFrom() const { return m_resumedFrom; }

    void setPolicy(const RecordingPolicy& policy) { writer().setPolicy(policy); }

    /// What the user should be told, such as a damaged checkpoint that was passed over. Each is
    /// given once.
    Names takeWarnings();
    void warn(std::string warning) { m_warnings.push_back(std::move(warning)); }

    /// For looking only: a step or a command that bypasses the session is not recorded.
    Backend& backend() { return m_sequencer.backend(); }
    const Sequencer& sequencer() const { return m_sequencer; }
    std::int64_t stepsDone() const { return m_sequencer.stepsDone(); }

    /// Absent: until stopped. To train on past the end, raise it or take it away.
    std::optional<std::int64_t> stepLimit() const { return m_sequencer.stepLimit(); }
    void setStepLimit(std::optional<std::int64_t> limit, const std::string& request = {});
    bool finished() const { return m_sequencer.finished(); }

    /// Before a step: applies the schedule's commands for it, which until then can be edited away.
    /// Returns false if one of them has stopped the run.
    bool beforeStep();

    /// After the back end has taken it: records its row, and validates, checkpoints and flushes if
    /// it is time to. `progress` hears of validation, which is left out if cancelled, unless a
    /// rule waits for it.
    void afterStep(const Progress& progress = {});

    /// A whole step, whatever the limit. After a Divergence the session is as before the step, and
    /// may be steered.
    void step(const Progress& progress = {});

    /// Records what the back end has added to the last step's row since.
    void amendRow();

    /// For a change of the back end's outline that adds no variable, layer or column.
    void noticeOutline() { writer().noticeOutline(); }

    // What is done by hand is on the disk before it takes effect; if the call throws, it has none.
    // `request` names the file that asked for it, and goes into the record.

    /// It comes after the schedule's commands for this step.
    void apply(const Command& command, const std::string& request = {});

    /// For a change that a script has made by itself. It is not synced, and applies nothing else.
    void applyOwn(const Command& command);

    /// The entries that have not been applied yet, in order.
    std::vector<ScheduleEntry> schedule() const;

    /// Replaces them. Throws if one lies in the past, names something that the model lacks, or is
    /// a rule that can never fire.
    void setSchedule(std::vector<ScheduleEntry> entries, const std::string& request = {});

    void addNote(const std::string& text, const std::string& request = {});

    /// The number of records in the journal, and so a cheap way to see that something happened.
    std::int64_t recordCount() const { return m_sequencer.records(); }

    std::int64_t lastCheckpointStep() const { return writer().lastCheckpointStep(); }

    /// It stays once the session is closed.
    const std::optional<BestStep>& best() const { return m_recorder ? m_recorder->best() : m_best; }

    /// The seconds that steps have spent on validation and checkpoints.
    double secondsAside() const {
        return m_sequencer.validationSeconds() + writer().checkpointSeconds();
    }

    /// Lets readers of the folder see all steps and commands. While steps are taken this also
    /// happens by itself, about every 30 ms.
    void flush() { writer().flush(); }

    /// Puts the same on the disk, with a best checkpoint that waits.
    void sync() { writer().sync(); }

    /// Writes an automatic checkpoint, unless there is one of this state.
    void secure() { writer().secure(); }

    /// Saves a checkpoint that is never thinned out, and returns its path.
    std::filesystem::path saveCheckpoint();

    /// Makes one due, for when it cannot be written at once.
    void wantCheckpoint(bool saved) { writer().want(saved); }

    /// Whether `writeDueCheckpoints` would ask the back end for its state.
    bool checkpointDue() const { return writer().checkpointDue(); }
    void writeDueCheckpoints() { writer().settle(true); }

    /// While no steps are taken: writes what is owed, and a timed checkpoint if one is due.
    void settle() { writer().settle(); }

    /// For `reopen` to come back to this step. All up to here is synced, and the checkpoint that is
    /// best now outlasts the next bookmark.
    std::string bookmark();

    /// Writes all that waits and, if `checkpoint`, an automatic one; and lets go of the run. If it
    /// throws, the session is still open.
    void close(bool checkpoint = true);

    /// Closes and removes a run that this session created, if no step was taken in it and nothing
    /// was done to it by hand. Returns whether it did.
    bool discardIfUntouched();

private:
    /// Throws once the session is closed.
    Recorder& writer() const;

    void commit(JournalRecord record, const std::string& request);
    /// A run that has finished is validated and saved, however it came to.
    void noticeEnd();
    void goOnWith(const std::string& asked, const std::string& recorded);
    void catchUp(std::int64_t step, const Progress& progress, RecordedRows* rows = nullptr);

    std::filesystem::path m_folder;
    std::filesystem::path m_resumedFrom;
    Sequencer m_sequencer;
    Names m_warnings;
    std::unique_ptr<Recorder> m_recorder;
    std::optional<BestStep> m_best;
    RecordedRows* m_replayed = nullptr; ///< While its steps are those of another run.
    bool m_untouched = false;
};

} // namespace thaw
