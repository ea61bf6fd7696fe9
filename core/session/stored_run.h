#pragma once

#include "core/session/course.h"
#include "core/session/recorded_rows.h"
#include "core/session/run_files.h"
#include "core/session/run_manifest.h"
#include "core/session/run_options.h"

namespace thaw {

struct LoadedCheckpoint {
    std::filesystem::path file;
    Checkpoint contents;

    std::int64_t step() const { return contents.state.stepsDone; }
};

/// What a run's folder held at one moment, with what is damaged passed over and named. A lone
/// checkpoint file counts as a run of no length. It writes nothing.
class StoredRun {
public:
    /// Throws if the path is no run, or if no checkpoint of it is intact.
    explicit StoredRun(const std::filesystem::path& path, RunOptions options = {});

    const std::filesystem::path& path() const { return m_path; }
    const RunManifest& manifest() const { return m_manifest; }
    const Experiment& experiment() const { return m_experiment; } ///< With the data paths given.
    const LoadedCheckpoint& newest() const { return m_newest; }
    const std::vector<JournalRecord>& journal() const { return m_journal; }
    const JournalReader& journalReader() const { return m_reader; } ///< Where `journal` ends.
    Names& warnings() { return m_warnings; }

    /// The last step of which anything is recorded.
    std::int64_t lastStep() const { return m_lastStep; }

    /// Throws unless the run has been at this step.
    void requireStep(std::int64_t step) const;

    LoadedCheckpoint first() const;

    /// The latest intact checkpoint from which `step` can be reached. Unless `steered` is
    /// allowed, none of the commands at `step` have taken effect in it.
    LoadedCheckpoint before(std::int64_t step, bool steered = false);

    /// The records that follow a checkpoint: those before the step `until`, or else all. Throws
    /// if one of them may be lost.
    std::vector<JournalRecord> recordsAfter(const LoadedCheckpoint& checkpoint,
                                            std::optional<std::int64_t> until = {}) const;

    /// Throws if the run rested on a misread, and says how to go on from its weights.
    void requireTrainable() const;

    /// Throws, with the reason, if the data is missing or has changed.
    std::shared_ptr<const Data> loadData() const;

    /// A course at the checkpoint that expects the records `ahead`. Its threads and kernels follow
    /// the run's, but where the options give others or the processor lacks them; then there is a
    /// warning. Without `data` it cannot step.
    Course courseAt(const LoadedCheckpoint& checkpoint, std::shared_ptr<const Data> data,
                    std::vector<JournalRecord> ahead = {});

    /// The same for steps that must come out as the run took them, whatever threads and kernels
    /// the options give.
    Course ownCourseAt(const LoadedCheckpoint& checkpoint, std::shared_ptr<const Data> data,
                       std::vector<JournalRecord> ahead) const;

    /// Trains a course up to `step`, records nothing, and takes no record of that step. Returns
    /// the records of scheduled commands that a crash had kept from the journal. Warns, or throws
    /// if commands may be lost, unless the steps come out as they were recorded.
    std::vector<JournalRecord> advance(Course& course, std::int64_t step);

    /// Warns if steps that were taken again did not come out as they were recorded.
    void warnOfDifference(const RecordedRows& rows);

private:
    void readFolder();
    void readJournal();
    void readExperiment();
    void migrate(Checkpoint& checkpoint) const;
    Course courseWith(const CpuSettings& asked, const LoadedCheckpoint& checkpoint,
                      std::shared_ptr<const Data> data, std::vector<JournalRecord> ahead) const;

    std::filesystem::path m_path;
    RunOptions m_options;
    RunManifest m_manifest;
    Experiment m_experiment;
    LoadedCheckpoint m_newest;
    JournalReader m_reader;
    std::vector<JournalRecord> m_journal;
    std::optional<JournalEnd> m_journalEnd;
    std::int64_t m_lastStep = 0;
    Names m_warnings;
};

/// The threads and kernels that a run had from a checkpoint on, by the `records` after it. The last
/// are those that it would go on with.
std::vector<CpuSettings> enginesAlong(const LoadedCheckpoint& checkpoint,
                                      const std::vector<JournalRecord>& records);

/// Lets a loop over steps report some twenty times a second, at next to no cost in between.
class StepReporter {
public:
    StepReporter(const Progress& progress, std::int64_t first, std::int64_t last);

    /// Throws Cancelled as Progress does.
    void reached(std::int64_t step);

private:
    const Progress& m_progress;
    std::string m_task;
    std::int64_t m_first;
    std::int64_t m_last;
    double m_nextTime = 0;
};

} // namespace thaw
