#pragma once

#include "core/base/coarse_clock.h"
#include "core/session/request.h"
#include "core/session/session.h"

namespace thaw {

/// What happens between a session's steps, whoever takes them: `thaw train`, the window or a
/// script. It serves requests, pauses, keeps the pace, and publishes reports. It never waits
/// itself:
///
///     while (!session.finished()) {
///         const double wait = driver.attend();
///         wait > 0 ? sleep(wait) : session.step();
///     }
class Driver {
public:
    using Listener = std::function<void(const Report&)>;

    /// A `listener` gets every report too.
    Driver(Session& session, bool training, Listener listener = {});

    /// Returns 0 if a step is to be taken now, and else the seconds after which to ask again.
    double attend() {
        // All but a few calls in a second end here, at the cost of reading a clock.
        return m_flatOut && coarseSeconds() < m_nextLook && !m_session.finished() ? 0 : look();
    }

    /// For one that changes the run or its pace. It never throws, and the next `attend` reports.
    Reply serve(const Request& request, const std::string& id = {});

    /// Until the first step, the schedule's commands for it wait, so that they can be edited away.
    void holdSchedule() { m_holding = true; }

    /// Flushes the run, and publishes a report now.
    void report();

    bool training() const { return m_last.state.training; }

    /// Since a window in another process last asked for a report.
    double secondsSinceRequest() const { return coarseSeconds() - m_watchedTime; }

private:
    double look();
    double waitForStep();
    void perform(const Request& request, const std::string& id, Reply& reply);
    void editSchedule(const Value& edit, const std::string& id);
    void setTraining(bool training);
    void restartClock();
    void measureSpeed();
    void measureCosts();

    Session& m_session;
    Listener m_listener;
    Report m_last;
    bool m_flatOut = false; ///< It trains without a pace, and no report is wanted.
    bool m_reportWanted = true;
    bool m_holding = false;
    bool m_movement; ///< Whether reports measure it.
    std::int64_t m_singleSteps = 0;
    double m_watchedTime = -Value::kHuge;
    double m_nextLook = 0;
    double m_nextReport = 0;
    double m_nextStep = 0;
    double m_nextSettle = 0;
    Steering m_costed; ///< What the report's time and memory are of.
    std::int64_t m_costedStep = 0;
    double m_processPeak = 0;

    double m_speedSince = 0;
    std::int64_t m_speedSinceStep = 0;
    double m_asideSince = 0;
    double m_secondsWaited = 0; ///< Since then, for the pace.
    std::optional<double> m_waitingSince;
};

} // namespace thaw
