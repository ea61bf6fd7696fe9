#pragma once

#include "core/record/checkpoint_folder.h"
#include "core/session/request.h"
#include "core/session/sequencer.h"

namespace thaw {

/// A run that is only looked at, which changes none of its files. It has the weights of the latest
/// checkpoint, with all the journal's commands applied, and follows whoever writes the run.
class RunView {
public:
    /// Throws if the path is no run. It does without `make`, and without checkpoints.
    RunView(BackendMaker make, const std::filesystem::path& run, const RunOptions& options = {});

    const std::filesystem::path& folder() const { return m_folder; } ///< Absolute.
    Sequencer& sequencer() { return *m_sequencer; }
    Names takeWarnings() { return std::exchange(m_warnings, {}); }

    /// Why this process could not train the run on. Empty if it could.
    const std::string& whyUntrainable() const { return m_whyUntrainable; }
    bool lacksData() const { return m_lacksData; }

    /// Takes in newer checkpoints and commands, and returns whether there were any. It is cheap
    /// when there are none.
    bool refresh();

    /// Whether the run has gone back to a checkpoint since, so that this view is out of date.
    bool overtaken() const;

    /// Refreshes, and gives what the run's trainer last published, as far as that still holds.
    Report report();

private:
    std::filesystem::path m_folder;
    std::optional<Sequencer> m_sequencer;
    Names m_warnings;
    std::string m_whyUntrainable;
    bool m_lacksData = false;
    JournalReader m_follower;
    std::uint64_t m_journalNode;
    Check m_check;
    std::vector<JournalRecord> m_followed; ///< The records after `m_shown`.
    CheckpointEntry m_shown;               ///< The latest checkpoint that was looked at.
};

} // namespace thaw
