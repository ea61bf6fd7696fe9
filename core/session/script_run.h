#pragma once

#include "core/session/driver.h"
#include "core/session/metric_checks.h"
#include "core/session/script_backend.h"

#include <set>

namespace thaw {

/// The run of a user's own script, whose loop takes the steps. The Python package binds this.
class ScriptRun {
public:
    struct Options {
        std::optional<std::filesystem::path> out; ///< Absent: in the user's folder of runs.
        std::string name;
        Value outline; ///< See ScriptBackend.
        std::optional<std::filesystem::path> schedule;
        bool resume = false; ///< From the latest checkpoint, if there is a run at `out`.
    };

    ScriptRun(const Options& options, const ScriptBackend::Capture& capture);

    /// Writes no checkpoint, as the script may be anywhere in a step.
    ~ScriptRun();
    ScriptRun(const ScriptRun&) = delete;
    ScriptRun& operator=(const ScriptRun&) = delete;

    Session& session() { return *m_session; }
    ScriptBackend& backend() { return static_cast<ScriptBackend&>(m_session->backend()); }

    /// What a resume has restored, once.
    std::optional<ScriptState> takeRestored() { return std::exchange(m_restored, std::nullopt); }

    /// Records a step. See ScriptBackend for the arguments.
    void finishStep(const std::vector<std::pair<std::string, double>>& losses,
                    std::span<const double> objectives,
                    const std::vector<std::vector<double>>& norms);

    void addValidation(const std::vector<std::pair<std::string, double>>& values);

    /// As a Driver's, but 0 too once the run is finished. The commands that are due are applied.
    double attend();

    /// The session's warnings, and each finding when it first holds.
    Names takeWarnings();

    void close(bool checkpoint);

private:
    void create(const Options& options, const std::filesystem::path& folder,
                const ScriptBackend::Capture& capture);
    void resume(const Options& options, const std::filesystem::path& folder);

    std::unique_ptr<Session> m_session;
    std::unique_ptr<Driver> m_driver;
    std::optional<ScriptState> m_restored;
    /// Losses that the schedule names, by where it does. The first step must have them.
    std::map<std::string, Place> m_promised;
    Named m_checked = Named::Nothing; ///< How far the rules' metrics have been checked.
    bool m_validated = false;
    std::set<std::string> m_told;
    std::vector<float> m_losses;
};

} // namespace thaw
