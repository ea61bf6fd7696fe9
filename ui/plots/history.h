#pragma once

#include "core/record/journal.h"

#include <map>
#include <set>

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

/// What commands have set of one layer's flags. Any variable but the bias counts as the weight.
struct LayerFlags {
    std::optional<bool> weightFrozen;
    std::optional<bool> biasFrozen;
};

/// The steps between two commands.
struct Stretch {
    std::int64_t after = 0; ///< The steps done before it.
    Change change = Change::Rates;
    bool rotates = false;
    std::set<std::string> disabled; ///< Losses and objectives.
    std::map<std::string, double> weights;
    std::vector<LayerFlags> layers;

    double weightOf(const std::string& loss) const;
};

/// All that the plots know of a run's commands and its experiment. It never throws.
class History {
public:
    History() = default;
    History(const std::filesystem::path& run, Names losses, Names layers);

    /// Takes in new records from before step `limit`. Returns the step of the first new command.
    std::optional<std::int64_t> read(std::int64_t limit);

    const std::vector<RunEvent>& events() const { return m_events; }
    const std::vector<Stretch>& stretches() const { return m_stretches; }

    /// The index of the stretch that the row of `step` belongs to.
    std::size_t stretchOf(std::int64_t step) const;

    /// Whether the loss gives no gradient: it is disabled, weighs nothing, or is in no objective
    /// that is enabled.
    bool isOff(const std::string& loss, const Stretch& stretch) const;

    /// Whether the loss measures the weights, so that it says little until it is weighted.
    bool isPenalty(const std::string& loss) const { return m_penalties.contains(loss); }
    bool inDecibels(const std::string& loss) const { return m_decibels.contains(loss); }

private:
    void apply(const std::string& key, const Value& value, Stretch& stretch) const;
    void setFrozen(const Names& names, bool frozen, Stretch& stretch) const;
    void setEnabled(const std::string& name, bool enabled, Stretch& stretch) const;

    std::optional<JournalReader> m_journal;
    Names m_losses;
    Names m_layers;
    std::map<std::string, Names> m_objectives; ///< With their losses.
    std::set<std::string> m_penalties;
    std::set<std::string> m_decibels;
    std::vector<RunEvent> m_events;
    std::vector<Stretch> m_stretches{1};
};

} // namespace thaw
