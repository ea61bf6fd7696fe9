#pragma once

#include "core/record/journal.h"
#include "core/steer/steering.h"
#include "ui/models/short_names.h"

namespace thaw {

/// A command or a note, as the plots mark it.
struct RunEvent {
    std::int64_t step = 0;
    std::string text;
    std::string label; ///< In fewer words.
    bool note = false;

    bool operator==(const RunEvent&) const = default;
};

/// How much the commands at a step change what series mean. Each includes those before it.
enum class Change {
    Rates,    ///< Every series means what it did.
    Training, ///< A gradient norm may be of other variables.
    Losses,   ///< Objectives, weighted losses and gradients are of another function.
    Weights,  ///< The model has gone back to an earlier state.
};

/// The steps between two commands.
struct Stretch {
    std::int64_t after = 0; ///< The steps done before it.
    Change change = Change::Rates;
    bool rotates = false;
    std::vector<bool> off;       ///< By loss: it gives no gradient.
    std::vector<double> weights; ///< By loss.
    VariableSet frozen;
};

/// The steering of a run from step to step: its journal, applied to what it began with.
class History {
public:
    History() = default;
    /// Throws if the run has no outline, and none can be worked out.
    explicit History(const std::filesystem::path& run);

    /// Takes in new records from before step `limit`. Returns the step of the first new command.
    std::optional<std::int64_t> read(std::int64_t limit);

    const Outline& outline() const { return m_outline; }
    const ShortNames& shortNames() const { return m_names; }
    const std::vector<RunEvent>& events() const { return m_events; }
    const std::vector<Stretch>& stretches() const { return m_stretches; }

    /// The commands that neither the schedule nor a rule gave, with their steps, but for seeds.
    const std::vector<std::pair<std::int64_t, Command>>& byHand() const { return m_byHand; }

    /// The index of the stretch that the row of `step` belongs to.
    std::size_t stretchOf(std::int64_t step) const;

    bool isOff(const std::string& loss, const Stretch& stretch) const;

    /// Of a loss that measures the weights, so that it says little until it is weighted.
    std::optional<double> penaltyWeight(const std::string& loss, const Stretch& stretch) const;
    bool isPenalty(const std::string& loss) const;
    bool inDecibels(const std::string& loss) const;

private:
    std::size_t indexOf(const std::string& loss) const;
    void take(const JournalRecord& record);
    void describeLastStretch();

    std::optional<JournalReader> m_journal;
    Outline m_outline;
    ShortNames m_names;
    Steering m_steering;
    std::vector<RunEvent> m_events;
    std::vector<std::pair<std::int64_t, Command>> m_byHand;
    std::vector<Stretch> m_stretches{1};
};

} // namespace thaw
