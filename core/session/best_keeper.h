#pragma once

#include "core/record/best_step.h"
#include "core/session/sequencer.h"

namespace thaw {

/// Follows a run's best step, and keeps its checkpoint at little cost. A small state is copied,
/// and written with the run's next checkpoint. A large one is written at once, but only so often
/// that this takes a tenth of the time: a best step in between is a few steps from the one before.
class BestKeeper {
public:
    BestKeeper(std::filesystem::path run, const Sequencer& sequencer);

    const std::optional<BestStep>& best() const { return m_best; }

    /// Takes in the last step's row. Returns true if `write` must be called before the next step.
    bool notice();

    /// Writes the checkpoint that waits, if one does. The journal and the metrics must be synced.
    void write();

private:
    std::filesystem::path m_run;
    const Sequencer& m_sequencer;
    std::optional<BestStep> m_best;
    std::size_t m_columnCount = 0;
    std::optional<std::size_t> m_column;
    bool m_maximize = false;
    std::optional<Checkpoint> m_waiting;
    TensorMap m_copy;          ///< What `m_waiting` refers to.
    std::int64_t m_large = -1; ///< The step of a large state that is to be written.
    double m_nextWriteTime = 0;
};

/// Writes a run's best checkpoint, and removes the one that it replaces.
void writeBestCheckpoint(const std::filesystem::path& run, const Checkpoint& checkpoint);

} // namespace thaw
