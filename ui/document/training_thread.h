#pragma once

#include "ui/document/run_state.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace thaw {

/// Takes the steps of a session, and runs jobs between them. It knows nothing of Qt.
class TrainingThread {
public:
    /// The session between two steps.
    struct Report {
        Status status;
        RunState state;
        bool training = false;
        std::uint64_t jobsDone = 0;
        Names warnings;
    };

    /// Why training stopped by itself.
    enum class Halt { Diverged, WriteFailed, Failed };

    /// Called on the training thread.
    struct Listener {
        std::function<void(Report)> reported;
        std::function<void(Halt, std::string)> halted;
        /// The share of a validation that is slow enough to be noticed, and nothing at its end.
        std::function<void(std::optional<double>)> validating;
    };

    struct Adoption {
        std::shared_ptr<Session> session;
        bool disposable = false; ///< The run is removed if it is left untouched.
        /// The schedule's commands for the present step wait, so that they can be edited away.
        bool holdSchedule = false;
    };

    explicit TrainingThread(Listener listener);
    /// Runs the jobs that wait, closes the session, and ends.
    ~TrainingThread();
    TrainingThread(const TrainingThread&) = delete;
    TrainingThread& operator=(const TrainingThread&) = delete;

    /// Jobs run in order and must not throw. Returns the `jobsDone` that covers this one.
    std::uint64_t post(std::function<void()> job);
    void cancelValidation();

    // The rest is for jobs alone.

    Session* session() const { return m_open.session.get(); }
    /// Closes the session. If that throws, it is still open.
    void release();
    /// Takes a session in place of the one before, and returns its first report.
    Report adopt(Adoption adoption);
    void setTraining(bool training);
    void setPace(double stepsPerSecond);
    void step();
    /// Flushes the run and sends a report.
    void publish();
    /// Has a report sent once the jobs that wait are done.
    void reportSoon() { m_reportWanted = true; }

private:
    using Clock = std::chrono::steady_clock;

    void loop();
    bool runJobs();
    void sleepUntil(std::optional<Clock::time_point> time);
    void trainAWhile();
    void follow();
    void guarded(const std::function<void()>& action);
    bool hearOfValidation(double share);
    void endValidation();
    Report report();
    void measureSpeed(Clock::time_point now);

    Listener m_listener;

    std::mutex m_mutex;
    std::condition_variable m_wake;
    std::deque<std::function<void()>> m_jobs;
    std::uint64_t m_jobsPosted = 0;
    bool m_ending = false;
    std::atomic<bool> m_wanted = false; ///< Jobs wait, or the end does. Read at every step.
    std::atomic<bool> m_validationCancelled = false;

    Adoption m_open;
    std::uint64_t m_jobsDone = 0;
    bool m_training = false;
    bool m_reportWanted = false;
    double m_pace = 0;
    std::int64_t m_stride = 1; ///< Steps between two looks at the clock.
    Clock::time_point m_nextStep;
    Clock::time_point m_nextReport;
    Clock::time_point m_speedSince;
    std::int64_t m_speedSinceStep = 0;
    double m_secondsAtWork = 0; ///< Since then, in steps alone.
    Progress m_validation;
    std::optional<Clock::time_point> m_nextValidationWord;
    Report m_last;

    std::thread m_thread; ///< Last, so that it starts with all else in place.
};

} // namespace thaw
