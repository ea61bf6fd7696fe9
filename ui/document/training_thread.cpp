#include "ui/document/training_thread.h"

#include "core/base/files.h"
#include "core/session/run_folder.h"
#include "ui/document/recorded_step.h"

namespace thaw {
namespace {

using namespace std::chrono_literals;

constexpr auto kReportEvery = 100ms;
/// Drawing a report holds up one of the engine's threads, and with it the others.
constexpr auto kReportFlatOutEvery = 250ms;
constexpr auto kFollowEvery = 500ms;
/// Reports of a very large model come less often, so that they take at most this part of the time.
constexpr int kReportShare = 40;
constexpr std::int64_t kLongestStride = 1024;

} // namespace

TrainingThread::TrainingThread(Listener listener)
    : m_listener(std::move(listener)),
      m_validation([this](std::string_view, double share) { return hearOfValidation(share); }),
      m_thread([this] { loop(); }) {}

TrainingThread::~TrainingThread() {
    cancelValidation();
    {
        const std::lock_guard lock(m_mutex);
        m_ending = true;
        m_wanted = true;
    }
    m_wake.notify_one();
    m_thread.join();
}

std::uint64_t TrainingThread::post(std::function<void()> job) {
    const std::lock_guard lock(m_mutex);
    m_jobs.push_back(std::move(job));
    m_wanted = true;
    m_wake.notify_one();
    return ++m_jobsPosted;
}

void TrainingThread::cancelValidation() {
    m_validationCancelled = true;
}

void TrainingThread::release() {
    m_training = false;
    if (session() != nullptr && !(m_open.disposable && session()->discardIfUntouched())) {
        session()->close();
    }
    m_open = {};
}

TrainingThread::Report TrainingThread::adopt(Adoption adoption) {
    m_open = std::move(adoption);
    m_validationCancelled = false;
    m_last = {};
    m_last.state.writtenElsewhere = session()->access() == Session::Access::InUse;
    return report();
}

void TrainingThread::setTraining(bool training) {
    m_training = training;
    m_validationCancelled = false;
    m_nextStep = m_speedSince = Clock::now();
    m_speedSinceStep = session()->stepsDone();
    m_secondsAtWork = 0;
    m_last.state.stepsPerSecond = 0;
    reportSoon();
}

void TrainingThread::setPace(double stepsPerSecond) {
    m_pace = stepsPerSecond;
    if (m_training) {
        setTraining(true);
    }
}

void TrainingThread::step() {
    m_open.holdSchedule = false;
    guarded([this] { session()->step(m_validation); });
    endValidation();
    reportSoon();
}

void TrainingThread::loop() {
    while (runJobs()) {
        if (m_training && session()->finished()) {
            m_training = false;
            reportSoon();
        }
        if (m_reportWanted && session() != nullptr) {
            publish();
        }
        if (m_training) {
            guarded([this] { trainAWhile(); });
            endValidation();
        } else if (session() != nullptr && m_last.state.writtenElsewhere) {
            sleepUntil(m_nextReport + kFollowEvery);
            follow();
        } else {
            sleepUntil(std::nullopt);
        }
    }
    guarded([this] { release(); });
    m_open = {};
}

bool TrainingThread::runJobs() {
    if (!m_wanted) {
        return true;
    }
    std::unique_lock lock(m_mutex);
    const auto jobs = std::exchange(m_jobs, {});
    const bool ending = m_ending;
    m_wanted = false;
    lock.unlock();
    for (const auto& job : jobs) {
        ++m_jobsDone;
        job();
    }
    return !ending;
}

void TrainingThread::sleepUntil(std::optional<Clock::time_point> time) {
    std::unique_lock lock(m_mutex);
    const auto wanted = [this] { return m_wanted.load(); };
    if (time) {
        m_wake.wait_until(lock, *time, wanted);
    } else {
        m_wake.wait(lock, wanted);
    }
}

void TrainingThread::trainAWhile() {
    const Clock::time_point start = Clock::now();
    if (m_pace > 0 && start < m_nextStep) {
        sleepUntil(m_nextStep);
        return;
    }
    m_open.holdSchedule = false;
    Session& open = *session();
    const std::int64_t steps = m_pace > 0 ? 1 : m_stride;
    const double aside = open.secondsAside();
    std::int64_t taken = 0;
    do {
        open.step(m_validation);
    } while (++taken < steps && !m_wanted.load(std::memory_order_relaxed) && !open.finished() &&
             !m_nextValidationWord);

    const Clock::time_point now = Clock::now();
    m_secondsAtWork +=
        std::chrono::duration<double>(now - start).count() - (open.secondsAside() - aside);
    m_stride = now - start < 1ms ? std::min(2 * taken, kLongestStride) : (taken + 1) / 2;
    if (m_pace > 0) {
        // A little lateness is made up for, so that the pace holds on average.
        const std::chrono::duration<double> interval(1 / m_pace);
        m_nextStep = std::max(m_nextStep, now - 50ms) +
                     std::chrono::duration_cast<Clock::duration>(interval);
    }
    if (now >= m_nextReport) {
        measureSpeed(now);
        reportSoon();
    }
}

void TrainingThread::measureSpeed(Clock::time_point now) {
    const std::chrono::duration<double> elapsed = now - m_speedSince;
    double& speed = m_last.state.stepsPerSecond;
    if (elapsed < (speed == 0 ? 300ms : 1000ms)) {
        return;
    }
    const std::int64_t done = session()->stepsDone();
    const auto steps = static_cast<double>(done - m_speedSinceStep);
    speed = steps / elapsed.count();
    m_last.state.secondsAStep = std::exchange(m_secondsAtWork, 0) / steps;
    m_speedSince = now;
    m_speedSinceStep = done;
}

void TrainingThread::follow() {
    if (Clock::now() < m_nextReport + kFollowEvery) {
        return;
    }
    try {
        const RunSummary summary = summarizeRun(session()->folder());
        m_last.state.writtenElsewhere = summary.inUse;
        m_last.state.stepsDone = summary.stepsDone;
        session()->refresh();
    } catch (const std::exception& error) {
        m_last.state.writtenElsewhere = false;
        m_listener.halted(Halt::Failed, error.what());
    }
    reportSoon();
}

void TrainingThread::guarded(const std::function<void()>& action) {
    const auto halt = [this](Halt why, const std::exception& error) {
        m_training = false;
        reportSoon();
        m_listener.halted(why, error.what());
    };
    try {
        action();
    } catch (const Divergence& error) {
        halt(Halt::Diverged, error);
    } catch (const WriteError& error) {
        halt(Halt::WriteFailed, error);
    } catch (const std::exception& error) {
        halt(Halt::Failed, error);
    }
}

bool TrainingThread::hearOfValidation(double share) {
    const Clock::time_point now = Clock::now();
    if (!m_nextValidationWord) {
        m_nextValidationWord = now + 2 * kReportEvery;
    } else if (now >= *m_nextValidationWord) {
        m_nextValidationWord = now + kReportEvery;
        m_listener.validating(share);
    }
    return !m_validationCancelled;
}

void TrainingThread::endValidation() {
    if (std::exchange(m_nextValidationWord, std::nullopt)) {
        m_validationCancelled = false;
        m_listener.validating(std::nullopt);
    }
}

TrainingThread::Report TrainingThread::report() {
    Session& open = *session();
    const bool writable = open.access() == Session::Access::Writable;
    if (writable) {
        guarded([&] {
            if (!m_open.holdSchedule && !open.finished()) {
                open.applyDue();
            }
            open.flush();
        });
    }
    const Clock::time_point start = Clock::now();
    Report fresh{open.trainer().status(), m_last.state, m_training, m_jobsDone,
                 open.takeWarnings()};
    const Clock::time_point now = Clock::now();
    const auto every = m_pace > 0 ? kReportEvery : kReportFlatOutEvery;
    m_nextReport = now + std::max<Clock::duration>(every, (now - start) * kReportShare);

    // Movement is that of the latest steps, and does not vanish at a click while paused.
    if (!m_last.status.variables.empty() && fresh.status.stepsDone == m_last.status.stepsDone) {
        for (std::size_t index = 0; index < fresh.status.variables.size(); ++index) {
            Status::Variable& variable = fresh.status.variables[index];
            variable.moved = variable.frozen ? 0 : m_last.status.variables[index].moved;
        }
    }
    RunState& state = fresh.state;
    if (std::ranges::none_of(fresh.status.losses, [](auto& loss) { return bool(loss.value); })) {
        recallLatestStep(open, fresh.status, state.recorded);
    } else {
        state.recorded = {};
    }
    state.stepsDone = std::max(open.stepsDone(), writable ? 0 : state.stepsDone);
    state.stepLimit = open.stepLimit();
    state.savedStep = open.lastCheckpointStep();
    state.recordCount = open.recordCount();
    state.schedule = open.schedule();
    m_last = fresh;
    m_reportWanted = false;
    return fresh;
}

void TrainingThread::publish() {
    m_listener.reported(report());
}

} // namespace thaw
