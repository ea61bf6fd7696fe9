#pragma once

#include "core/session/backend.h"
#include "core/session/run_options.h"
#include "core/session/schedule.h"

#include <deque>

namespace thaw {

class RecordedRows;

/// Weights to start from, and the split that they keep.
struct KeptWeights {
    TensorMap tensors;
    std::optional<KeptSplit> split;
};

/// Where the loop of a script's own trainer takes up its work.
struct ReturnPoint {
    std::optional<std::int64_t> step;
    std::string bookmark; ///< If the trainer's checkpoint has one, it decides.
};

/// What a caller wants of a step beside the usual.
struct StepOptions {
    /// A validation that a rule waits for is always made.
    enum class Validation { WhenDue, ForRules, Now };

    Validation validation = Validation::WhenDue;
    /// Hears of validation, which is left out if cancelled, unless a rule waits for it.
    const Progress* progress = nullptr;
    RecordedRows* recorded = nullptr; ///< Of a step that is taken again: rules see those values.
    std::vector<JournalRecord>* applied = nullptr; ///< Gets the schedule's commands as records.
};

/// What happens around a step: it gives a back end its commands in their order, has it validate,
/// and shows its rows to the rules, apart from any folder. It has the schedule, the
/// step limit, a place in the journal, and the records that still lie ahead. All change to it is a
/// record that it takes or a row that a rule sees, so a live run, a resume and a replay cannot
/// differ.
class Sequencer {
public:
    /// At an experiment's start, or at the checkpoint that it names. Of `kept` it takes the weights
    /// that fit, in place of that checkpoint.
    static Sequencer start(BackendMaker make, Experiment experiment, const RunOptions& options,
                           const KeptWeights* kept = nullptr);

    /// The same for a back end that has been made.
    explicit Sequencer(std::unique_ptr<Backend> backend);

    /// At a checkpoint of the back end's experiment, which came from `place`.
    Sequencer(std::unique_ptr<Backend> backend, const Checkpoint& checkpoint, const Place& place);

    /// The same schedule, limit and place in the journal, on another back end at this step.
    Sequencer fork(std::unique_ptr<Backend> backend) const;

    void restore(const Checkpoint& checkpoint, const Place& place);
    Checkpoint checkpoint() const; ///< Good until the sequencer changes.

    /// All of that but the tensors and the experiment, as text.
    std::string bookmark() const;

    /// For a back end whose steps compute nothing: takes the state of the bookmark, or else passes
    /// the steps up to there, with their commands.
    void goTo(const ReturnPoint& point, const StepOptions& options = {});

    /// Writes a `state_dict`, with the split that its weights keep.
    void writeWeights(const std::filesystem::path& file, const Progress& progress = {}) const;

    Backend& backend() { return *m_backend; }
    const Backend& backend() const { return *m_backend; }
    std::int64_t stepsDone() const { return m_backend->stepsDone(); }
    const Schedule& schedule() const { return m_schedule; }
    const std::optional<std::int64_t>& stepLimit() const { return m_stepLimit; }
    bool finished() const { return m_stepLimit && stepsDone() >= *m_stepLimit; }

    /// Applies the commands that are due. Returns false if one of them has ended the run; to train
    /// on past the end, ask again.
    bool beforeStep(const StepOptions& options = {});

    /// Once the back end has taken the step: validates if it is time to, and shows the row to the
    /// rule that is watching.
    void afterStep(const StepOptions& options = {});

    /// Those two, with the back end's step in between. Returns whether that was taken.
    bool step(const StepOptions& options = {}) {
        if (!beforeStep(options)) {
            return false;
        }
        m_backend->step();
        afterStep(options);
        return true;
    }

    /// Applies a command by hand, after those that are due.
    void give(const Command& command, const StepOptions& options = {});

    /// Validates if a record has ended the run at the present step, which was not known to be its
    /// last. Returns whether the row may have gained by that.
    bool validateIfCutShort();

    /// Why validations were left out. Each is given once.
    Names takeWarnings() { return std::exchange(m_warnings, {}); }
    double validationSeconds() const { return m_validationSeconds; }

    std::int64_t records() const { return m_records; }

    /// Makes the present state the start of a new journal.
    void forgetJournal();

    /// A record with the next number, the present step and the time.
    JournalRecord nextRecord(JournalRecord::Kind kind) const;

    /// Makes a record take effect now.
    void take(const JournalRecord& record);

    /// Records to take when their steps come.
    void expect(const std::vector<JournalRecord>& records);
    const std::deque<JournalRecord>& expected() const { return m_expected; }

    /// Takes the expected records of the present step.
    void takeExpected();

    /// Shows the last step's row to the rule that is watching, which takes one value a step. For
    /// a step that was taken again, the value that was `recorded` counts.
    void watchRow(RecordedRows* recorded = nullptr) {
        if (m_schedule.watch() != nullptr) {
            showRow(*m_schedule.watch(), recorded);
        }
    }

    /// Whether a rule waits for this step's validation.
    bool ruleNeedsValidation() const;

    /// Whether `applyDue` has anything to do.
    bool anyDue(std::int64_t stepsDone) const {
        return m_expected.empty() ? m_schedule.due(stepsDone) != nullptr
                                  : m_expected.front().step <= stepsDone;
    }

    /// Takes the expected records of the present step, and once none are left the schedule's
    /// commands that are due. Returns the new records of the latter.
    std::vector<JournalRecord> applyDue();

private:
    Sequencer() = default;

    Checkpoint checkpointOf(StreamedState state) const;
    Paths sources() const;
    void validate(const Progress* progress);
    void showRow(Watch& watch, RecordedRows* recorded);

    std::unique_ptr<Backend> m_backend;
    mutable std::string m_experimentText; ///< Made for the first checkpoint.
    Paths m_sources;                      ///< Of the checkpoint that it has restored.
    Schedule m_schedule;
    std::optional<std::int64_t> m_stepLimit;
    std::int64_t m_cutShortAt = -1;
    std::int64_t m_validatedStep = -1;
    double m_validationSeconds = 0;
    Names m_warnings;
    bool m_misread = false;
    std::int64_t m_records = 0;
    std::int64_t m_lastRecordStep = -1;
    std::deque<JournalRecord> m_expected;

    /// Where the watched metric was found, among how many columns.
    struct {
        std::string metric;
        std::size_t columns = 0;
        std::size_t index = 0;
        Column column;
        bool maximize = false;
    } m_watched;
};

/// Calls `step` until the sequencer has done `last` steps, and reports some twenty times a second.
void stepUpTo(std::int64_t last, const Sequencer& sequencer, const Progress& progress,
              const std::function<void()>& step);

} // namespace thaw
