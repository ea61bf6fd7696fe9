#pragma once

#include "core/record/journal.h"
#include "core/steer/steering.h"

namespace thaw {

/// A command or a note, as the plots mark it.
struct RunEvent {
    std::int64_t step = 0;
    std::string text;
    Names labels; ///< Ever shorter: "Froze body.top", "Froze top", "Froze".
    bool note = false;

    bool operator==(const RunEvent&) const = default;
};

/// How much the commands at a step change what series mean. Each includes those before it.
enum class Change {
    Rates,    ///< Every series means what it did.
    Training, ///< A gradient norm may be of other variables.
    Losses,   ///< Objectives, weighted losses and gradients are of another function.
};

/// The steps between two commands.
struct Stretch {
    std::int64_t after = 0; ///< The steps done before it.
    Change change = Change::Rates;
    bool rotates = false;
    std::vector<bool> off;       ///< By loss: it gives no gradient.
    std::vector<double> weights; ///< By loss.
    VariableSet frozen;          ///< For each layer its bias, and then all its other variables.
};

/// All that the plots know of a run's commands and its experiment. It applies the journal to an
/// outline that has no more than the columns tell. It never throws.
class History {
public:
    History() = default;
    /// `frozen` are layers that the run began with frozen.
    History(const std::filesystem::path& run, const Names& losses, const Names& objectives,
            const Names& layers, const Names& frozen);

    /// Takes in new records from before step `limit`. Returns the step of the first new command.
    std::optional<std::int64_t> read(std::int64_t limit);

    const std::vector<RunEvent>& events() const { return m_events; }
    const std::vector<Stretch>& stretches() const { return m_stretches; }

    /// The index of the stretch that the row of `step` belongs to.
    std::size_t stretchOf(std::int64_t step) const;

    /// Where a stretch has the loss.
    std::size_t indexOf(const std::string& loss) const { return m_outline.lossNamed(loss); }

    /// Whether the loss measures the weights, so that it says little until it is weighted.
    bool isPenalty(const std::string& loss) const;
    bool inDecibels(const std::string& loss) const;

private:
    void learnNames(const Value& names);
    void take(const JournalRecord& record);
    void describeLastStretch();

    std::optional<JournalReader> m_journal;
    Outline m_outline;
    Steering m_steering;
    std::vector<RunEvent> m_events;
    std::vector<Stretch> m_stretches{1};
};

} // namespace thaw
