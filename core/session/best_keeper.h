#pragma once

#include "core/record/best_step.h"
#include "core/session/sequencer.h"

#include <array>

namespace thaw {

/// Follows a run's best step, and keeps its checkpoint at little cost. A small state is copied,
/// and written with the run's next checkpoint. A large one is written at once. Where steps can be
/// taken again, that happens only so often that it takes a tenth of the time: a best step in
/// between is a few steps from the one before.
class BestKeeper {
public:
    BestKeeper(std::filesystem::path run, const Sequencer& sequencer);

    const std::optional<BestStep>& best() const { return m_best; }

    /// Call when the back end's columns have changed.
    void findColumn();

    /// Takes in the last step's row.
    void notice();

    /// Whether the present state is the best, and has not been kept yet.
    bool due() const { return m_due == m_sequencer.stepsDone(); }

    /// The run may come back to the present step, and then needs the checkpoint that is best now.
    void spare() { m_spared = {m_best ? m_best->step : -1, m_spared[0]}; }

    /// Copies the state that is due, or returns false if it is too large for that.
    bool setAside();

    /// Writes the copy that waits, and the state that is due if it may be `captured`. The journal
    /// and the metrics must be synced.
    void write(bool captured);

private:
    std::filesystem::path m_run;
    const Sequencer& m_sequencer;
    std::optional<BestStep> m_best;
    std::optional<std::size_t> m_column;
    bool m_maximize = false;
    std::int64_t m_due = -1;
    std::array<std::int64_t, 2> m_spared{-1, -1}; ///< A trainer's last checkpoint may be torn.
    std::optional<Checkpoint> m_waiting;
    std::map<std::string, std::string> m_copy; ///< What `m_waiting` refers to.
    bool m_large = false;
    double m_nextWriteTime = 0;
};

} // namespace thaw
