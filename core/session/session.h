#pragma once

#include "core/engine/train/trainer.h"
#include "core/session/journal.h"
#include "core/session/kept_split.h"
#include "core/session/run_export.h"

#include <filesystem>
#include <memory>
#include <optional>

namespace thaw {

class Course;
class RecordedRows;
class RunLock;

/// A trainer with its schedule, journal, metrics and checkpoints in a run folder. One thread uses
/// it at a time; others read the folder (JournalReader, the metrics, run_folder.h, run_export.h).
///
/// Bad input throws Error. A WriteError, such as a full disk, leaves the session whole: what could
/// not be written is kept, and the same call may be made again once there is room.
class Session {
public:
    /// Why a session can be looked at but not trained or steered.
    enum class Access { Writable, InUse, NoData, Unwritable };

    // Each function that makes a run wants a `folder` that is missing or empty. If the data or the
    // model is refused, nothing is left behind.

    static std::unique_ptr<Session> create(const Experiment& experiment,
                                           const std::filesystem::path& folder,
                                           const RunOptions& options = {});

    /// The same, but it starts with those of `weights` whose name and shape fit, and keeps their
    /// `split`, which `splitOf` gives.
    static std::unique_ptr<Session> createAdopting(const Experiment& experiment,
                                                   const TensorMap& weights,
                                                   const std::optional<KeptSplit>& split,
                                                   const std::filesystem::path& folder,
                                                   const RunOptions& options = {});

    /// A new run that goes on from a checkpoint file. Its steps count on from the checkpoint's.
    static std::unique_ptr<Session> fromCheckpoint(const std::filesystem::path& checkpoint,
                                                   const std::filesystem::path& folder,
                                                   const RunOptions& options = {});

    /// A new run that shares the first `step` steps of `run`, and waits before the commands there.
    /// It has the schedule that `run` had then. `run` is only read, and may be in use.
    static std::unique_ptr<Session> branch(const std::filesystem::path& run, std::int64_t step,
                                           const std::filesystem::path& folder,
                                           const RunOptions& options = {});

    /// A new run in which every step of `run` has been taken again.
    static std::unique_ptr<Session> replay(const std::filesystem::path& run,
                                           const std::filesystem::path& folder,
                                           const RunOptions& options = {});

    /// Opens a run for training. After a crash it first trains from the last good checkpoint up to
    /// the last thing recorded. Other threads or kernels apply from there on, and are journalled;
    /// so they are in a branch.
    static std::unique_ptr<Session> resume(const std::filesystem::path& run,
                                           const RunOptions& options = {});

    /// As `resume`, but a run that is in use, lacks its data or cannot be written is opened for
    /// looking: with the weights of its last checkpoint, and all its commands applied.
    static std::unique_ptr<Session> open(const std::filesystem::path& run,
                                         const RunOptions& options = {});

    /// Calls `close`, and keeps quiet if that fails.
    ~Session();
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;

    const std::filesystem::path& folder() const; ///< Absolute.
    Access access() const;
    const std::string& whyReadOnly() const; ///< Empty if it is writable.

    /// What the user should be told, such as a damaged checkpoint that was passed over or silent
    /// clips that were left out. Each is given once.
    Names takeWarnings();

    /// For a session that is not writable: takes in newer checkpoints and commands. Returns
    /// whether there were any. It is cheap when there are none.
    bool refresh();

    /// For looking only: a step or a command that bypasses the session is not recorded.
    Trainer& trainer();
    const Trainer& trainer() const;
    std::int64_t stepsDone() const;

    /// Absent: until stopped. To train on past the end, raise it or take it away.
    std::optional<std::int64_t> stepLimit() const;
    void setStepLimit(std::optional<std::int64_t> limit);
    bool finished() const;

    /// Applies the schedule's commands that are due, takes a step whatever the limit, validates,
    /// checkpoints and flushes if it is time to. `progress` hears of validation, which is left out
    /// if cancelled. After a Divergence the session is as before the step, and may be steered.
    void step(const Progress& progress = {});

    /// Applies the schedule's commands for this step now, so that the trainer's status shows them.
    /// Until then they can still be edited away.
    void applyDue();

    /// A command by hand, after the schedule's for this step. It is on the disk before it takes
    /// effect; if this throws, it has none.
    void apply(const Command& command);

    /// The entries that have not been applied yet, in order.
    std::vector<ScheduleEntry> schedule() const;

    /// Replaces them. Throws if one lies in the past or names something that the model lacks.
    void setSchedule(std::vector<ScheduleEntry> entries);

    void addNote(const std::string& text);

    /// The number of records in the journal, and so a cheap way to see that something happened.
    std::int64_t recordCount() const;

    /// The step of the latest checkpoint.
    std::optional<std::int64_t> lastCheckpointStep() const;

    /// The seconds that `step` has spent on validation and checkpoints.
    double secondsAside() const;

    /// Lets readers of the folder see all steps and commands. While steps are taken this also
    /// happens by itself, about every 30 ms.
    void flush();

    /// Saves a checkpoint that is never thinned out, and returns its path.
    std::filesystem::path saveCheckpoint();

    /// Writes a file once, on any thread, and needs the session no longer.
    using Export = std::function<Exported(const Progress&)>;

    /// These copy the present state, without training up to it as run_export.h may have to.
    Export weightsExport(const std::filesystem::path& file) const;
    Export checkpointExport(const std::filesystem::path& file) const;

    /// Writes all that waits and an automatic checkpoint, and lets go of the run. If it throws,
    /// the session is still open.
    void close();

    /// Closes and removes a run that this session created, if no step was taken in it and nothing
    /// was done to it by hand. Returns whether it did.
    bool discardIfUntouched();

private:
    struct Parts;
    explicit Session(std::unique_ptr<Parts> parts);

    static std::unique_ptr<Session> begin(Course course, const std::filesystem::path& folder);
    static std::unique_ptr<Session> writing(const std::filesystem::path& run, Course course,
                                            std::unique_ptr<RunLock> lock,
                                            std::uint64_t journalBytes, Names warnings,
                                            std::optional<std::int64_t> checkpointStep = {});
    void goOnWith(const CpuSettings& asked, const CpuSettings& recorded);
    void catchUp(std::int64_t step, const Progress& progress, RecordedRows* rows = nullptr);

    std::unique_ptr<Parts> m_parts;
};

} // namespace thaw
