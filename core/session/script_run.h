#pragma once

#include "core/session/driver.h"
#include "core/session/metric_checks.h"
#include "core/session/script_backend.h"
#include "core/session/script_flags.h"

#include <set>

namespace thaw {

/// The run of a user's own script, whose loop takes the steps. The Python package binds this.
///
/// Only the script knows when its state is whole. So but for the first and the last, and those that
/// a request asks for, checkpoints wait for `writeCheckpoints`.
class ScriptRun {
public:
    struct Options {
        std::optional<std::filesystem::path> out; ///< Absent: in the user's folder of runs.
        std::string name;
        Value outline; ///< See script_outline.h.
        std::optional<std::filesystem::path> schedule;
        bool resume = false; ///< Goes on with the run at `out`, if there is one.
        bool checkpoints = true;
        std::optional<double> checkpointSeconds;
        Value settings;
        ReturnPoint point; ///< If the script has its state already.
        /// The outline at the end of the script's last fit, if this is another.
        std::optional<Value> left;
    };

    ScriptRun(const Options& options, std::unique_ptr<ScriptHost> host);

    /// Writes no checkpoint, as the script may be anywhere in a step.
    ~ScriptRun();
    ScriptRun(const ScriptRun&) = delete;
    ScriptRun& operator=(const ScriptRun&) = delete;

    Session& session() { return *m_session; }
    ScriptBackend& backend() { return static_cast<ScriptBackend&>(m_session->backend()); }
    Driver& driver() { return *m_driver; }

    bool resumed() const { return m_resumed; }

    /// A checkpoint of the step at which the run was opened, if it has one with tensors.
    const std::optional<std::filesystem::path>& startingState() const { return m_startingState; }

    void finishStep(const ScriptStep& step);
    void addValidation(const NamedValues& values);

    /// A resumed script gives those commands again with which it began the run. They are passed
    /// over.
    void send(const Command& command);

    /// Takes the script's own flags, for the variables that no command has selected.
    void followFlags(const VariableSet& frozen);

    /// Applies the commands that are due, and reports if anything has been done to the run.
    void applyDue();

    /// As a Driver's, but 0 too once the run is finished. The commands that are due are applied.
    double attend();

    /// Returns the file that a saved one will have.
    std::filesystem::path wantCheckpoint(bool saved);

    /// A `timed` one can wait for a better moment.
    bool checkpointDue(bool timed) const {
        return (timed || m_urgent) && m_session->checkpointDue();
    }

    void writeCheckpoints();
    void secure();

    /// The checkpoint that a command has asked to go back to, once.
    std::optional<std::filesystem::path> takeRestore();

    /// Pauses, if a window is watching, and returns whether one is.
    bool pauseAt(const std::string& problem);
    bool watched() const;

    /// Whether the run has been stopped, and by no entry of its schedule.
    bool stoppedByHand();

    /// The session's warnings, and each finding when it first holds.
    Names takeWarnings();

    /// The commands applied since the last call.
    std::vector<JournalRecord> takeCommands();

    void close(bool checkpoint);

private:
    void create(const Options& options, const std::filesystem::path& folder);
    void reopen(const Options& options, const std::filesystem::path& folder);
    void begin(const Options& options);
    void promiseLosses(ScriptBackend& script, const std::vector<ScheduleEntry>& entries);
    void followScript(const Value& before, const Options& options);
    void followScheduleFile(const Experiment& given);
    void takeOwnFlags(VariableSet next);
    std::filesystem::path checkpointOf(const Value& moment);
    void noticeBest();
    void saveIfRestoredLater();

    std::unique_ptr<ScriptHost> m_host;
    std::unique_ptr<Session> m_session;
    std::unique_ptr<Driver> m_driver;
    bool m_resumed = false;
    bool m_checkpoints = true;
    bool m_urgent = false;
    std::optional<std::filesystem::path> m_startingState;
    /// Losses that the schedule names, by where it does. The first step must have them.
    std::map<std::string, Place> m_promised;
    Named m_checked = Named::Nothing; ///< How far the rules' metrics have been checked.
    bool m_validated = false;
    std::vector<Command> m_openingCommands; ///< Until the first step after a resume.
    FlagJournal m_flags;
    std::set<std::int64_t> m_restoredSteps; ///< That the schedule goes back to.
    std::int64_t m_recordsReported = 0;
    std::int64_t m_recordsSeen = -1;
    std::int64_t m_findingsSeen = -1;
    std::map<Finding::Kind, std::set<std::string>> m_told;
    std::optional<JournalReader> m_journal;
    std::int64_t m_recordsTaken = 0;
};

} // namespace thaw
