#pragma once

#include "core/record/recorded_rows.h"
#include "core/record/run_files.h"
#include "core/record/run_manifest.h"
#include "core/session/run_options.h"
#include "core/session/sequencer.h"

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
    /// `Weights` is a `Look` at nothing else, for which no model need be built.
    enum class Use { Weights, Look, Step };

    /// Throws if the path is no run. Without `make`, an engine's run can only be looked at.
    StoredRun(BackendMaker make, const std::filesystem::path& path, RunOptions options = {},
              Check check = Check::Whole);

    const std::filesystem::path& path() const { return m_path; }
    const RunManifest& manifest() const { return m_manifest; }
    const Experiment& experiment() const { return m_experiment; } ///< With the data paths given.
    /// If no checkpoint is intact, it has no file and no tensors, and is of the first step. Then
    /// `first`, `before` and `requireTrainable` throw.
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

    /// Throws if the run is a script's, is misread or has no checkpoint, and says how to go on.
    void requireTrainable() const;

    /// A sequencer at the checkpoint that expects the records `ahead`. Its kernels
    /// follow the run's, but where the options give others or the processor lacks them; then there
    /// is a warning. To step it needs the data, and throws NoRunData without.
    Sequencer sequencerAt(const LoadedCheckpoint& checkpoint, Use use,
                          std::vector<JournalRecord> ahead = {});

    /// The same for steps that must come out as the run took them, whatever kernels
    /// the options give.
    Sequencer ownSequencerAt(const LoadedCheckpoint& checkpoint,
                             std::vector<JournalRecord> ahead) const;

    /// Trains a sequencer up to `step`, records nothing, and takes no record of that step. Returns
    /// the records of scheduled commands that a crash had kept from the journal. Warns, or throws
    /// if commands may be lost, unless the steps come out as they were recorded.
    std::vector<JournalRecord> advance(Sequencer& sequencer, std::int64_t step);

    /// For the holder of its lock: stores what was migrated, mended or moved.
    void upgradeFolder() const;

    /// Warns if steps that were taken again did not come out as they were recorded.
    void warnOfDifference(const RecordedRows& rows);

private:
    void requireCheckpoints() const;
    void readFolder();
    void readJournal();
    void readExperiment();
    void migrate(Checkpoint& checkpoint) const;
    Sequencer sequencerWith(const std::string& kernels, const LoadedCheckpoint& checkpoint, Use use,
                            std::vector<JournalRecord> ahead) const;

    BackendMaker m_make;
    std::filesystem::path m_path;
    RunOptions m_options;
    Check m_check;
    std::optional<Error> m_noCheckpoint;
    RunManifest m_manifest;
    Experiment m_experiment;
    LoadedCheckpoint m_newest;
    JournalReader m_reader;
    std::vector<JournalRecord> m_journal;
    std::optional<JournalEnd> m_journalEnd;
    std::int64_t m_lastStep = 0;
    bool m_differs = false; ///< And that has been warned of.
    Names m_warnings;
};

/// The kernels that a run had from a checkpoint on, by the `records` after it. The last
/// are those that it would go on with.
Names kernelsAlong(const LoadedCheckpoint& checkpoint, const std::vector<JournalRecord>& records);

/// Lets the back end of a script learn the losses that its run has recorded.
void adoptRecordedColumns(Backend& backend, const std::filesystem::path& run);

} // namespace thaw
