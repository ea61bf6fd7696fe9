#include "core/session/run_host.h"

#include "core/base/files.h"
#include "core/record/run_folder.h"
#include "core/session/run_export.h"
#include "core/session/trial/live_trial.h"

namespace thaw {

namespace fs = std::filesystem;

namespace {

Reply failureOf(const std::exception& error) {
    return {.error = error.what(), .cancelled = dynamic_cast<const Cancelled*>(&error) != nullptr};
}

} // namespace

RunHost::RunHost(BackendMaker make, std::unique_ptr<Session> session, CpuSettings cpu)
    : m_make(make), m_cpu(std::move(cpu)), m_disposable(true), m_session(std::move(session)) {}

RunHost::RunHost(BackendMaker make, const fs::path& run, const RunOptions& options)
    : m_make(make), m_cpu(options.cpu), m_view(std::make_unique<RunView>(make, run, options)) {}

RunHost::~RunHost() {
    try {
        close();
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): as after a crash.
    }
}

Backend& RunHost::backend() {
    return m_view ? m_view->sequencer().backend() : m_session->backend();
}

RunFacts RunHost::facts() {
    const RunSummary summary = summarizeRun(m_view ? m_view->folder() : m_session->folder());
    return {backend().experiment(),
            backend().outline(),
            backend().abilities(),
            backend().data(),
            summary.folder,
            summary.name,
            summary.firstStep,
            backend().cpu(),
            m_view ? m_view->whyUntrainable() : "",
            m_view && m_view->lacksData()};
}

void RunHost::listen(Listener listener, bool holdSchedule) {
    m_listener = std::move(listener);
    m_losses = backend().outline().losses.size();
    if (m_session) {
        drive(holdSchedule);
    }
    work([] { return true; });
}

void RunHost::drive(bool holdSchedule) {
    m_driver = std::make_unique<Driver>(*m_session, false, [this](const Report& report) {
        m_listener.reported(report, m_session->takeWarnings());
    });
    m_driver->serve({Request::Kind::Pace, m_pace});
    if (holdSchedule) {
        m_driver->holdSchedule();
    }
}

void RunHost::takeOver() {
    if (!m_view->whyUntrainable().empty()) {
        fail({}, "{}", m_view->whyUntrainable());
    }
    // The view goes first, as there may be no room for two models.
    const fs::path run = m_view->folder();
    const RunOptions options{m_cpu, {}, m_listener.resuming, backend().data()};
    m_replayed.reset();
    m_view.reset();
    try {
        m_session = Session::resume(m_make, run, options);
    } catch (...) {
        m_view = std::make_unique<RunView>(m_make, run, RunOptions{m_cpu, {}, {}, options.data});
        throw;
    }
    drive(true);
}

void RunHost::serve(const Request& request, const Answer& answer) {
    using enum Request::Kind;
    try {
        if (!m_view && !m_session) {
            fail({}, "the run is no longer open");
        }
        const bool elsewhere = m_view && RunLock::held(m_view->folder());
        if (request.onlyLooks() && elsewhere && lagsBehind(request)) {
            pass({Secure}, [this, request, answer](const Reply&) { answer(look(request)); });
        } else if (request.onlyLooks() || (request.kind == Probe && m_view && !elsewhere)) {
            answer(look(request));
        } else if (elsewhere && request.kind != Report) {
            pass(request, answer);
        } else {
            m_pace = request.kind == Pace ? request.argument.asNumber(0) : m_pace;
            if (m_view && request.changesRun()) {
                takeOver();
            }
            m_answers.emplace_back(m_driver ? m_driver->serve(request) : Reply{.unattended = true},
                                   answer);
        }
    } catch (const std::exception& error) {
        m_answers.emplace_back(failureOf(error), answer);
    }
}

void RunHost::pass(const Request& request, const Answer& answer) {
    m_sent.emplace_back(SentRequest(m_view->folder(), request), answer);
}

bool RunHost::lagsBehind(const Request& request) {
    // One that is training is not held up for a look, which says what step it is of.
    return !request.step && m_followed && !m_followed->first.training &&
           backend().stepsDone() < m_followed->first.stepsDone;
}

Backend& RunHost::backendAt(std::optional<std::int64_t> step) {
    const fs::path& run = m_view ? m_view->folder() : m_session->folder();
    if (m_view && !step && !RunLock::held(run) && backend().abilities().rewinds) {
        step = summarizeRun(run).stepsDone; // After a crash it is past the latest checkpoint.
    }
    if (!step || step == backend().stepsDone()) {
        return backend();
    }
    if (!m_replayed || m_replayed->stepsDone() != step) {
        m_replayed.reset();
        if (m_session) {
            m_session->secure();
        }
        m_replayed =
            sequencerAt(m_make, {run, step}, {m_cpu, {}, m_listener.progress, backend().data()});
    }
    return m_replayed->backend();
}

Reply RunHost::look(const Request& request) {
    using enum Request::Kind;
    auto start = std::chrono::steady_clock::now();
    const Value& argument = request.argument;
    Reply reply;
    try {
        Backend& looked = backendAt(request.step);
        start = std::chrono::steady_clock::now();
        reply.step = looked.stepsDone();
        if (request.kind == Weights) {
            reply.tensors = looked.weights(argument.asString());
        } else if (request.kind == Gradients && looked.abilities().probes) {
            reply.tensors = looked.probeGradients(argument.asString());
        } else if (request.kind == Evaluate) {
            reply.tensors = looked.evaluate(request.tensors, argument.asNames());
        } else if (request.kind == Probe) {
            reply.answer = probeAnswer(looked, argument.asNames());
        }
    } catch (const std::exception& error) {
        reply = failureOf(error);
    }
    reply.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return reply;
}

void RunHost::giveAnswers() {
    for (auto& [reply, answer] : std::exchange(m_answers, {})) {
        answer(std::move(reply));
    }
}

double RunHost::work(const std::function<bool()>& interrupted) {
    constexpr double kIdle = 60;
    const auto halt = [this](Halt why, const std::exception& error) {
        m_listener.halted(why, error.what());
        giveAnswers();
        return m_driver && m_driver->serve({Request::Kind::Pause}).error.empty() ? 0 : kIdle;
    };
    try {
        return m_driver ? train(interrupted) : m_view ? follow() : (giveAnswers(), kIdle);
    } catch (const Divergence& error) {
        return halt(Halt::Diverged, error);
    } catch (const WriteError& error) {
        return halt(Halt::WriteFailed, error);
    } catch (const std::exception& error) {
        return halt(Halt::Failed, error);
    }
}

double RunHost::train(const std::function<bool()>& interrupted) {
    // Steps that were asked for one by one come before whatever was asked after them.
    while (!m_driver->training() || !interrupted()) {
        const double wait = m_driver->attend();
        if (!m_answers.empty()) {
            giveAnswers();
        }
        if (wait > 0) {
            return wait;
        }
        m_session->step(m_listener.progress);
    }
    return 0;
}

double RunHost::follow() {
    constexpr double kPollEvery = 0.01;
    constexpr double kFollowEvery = 0.2;
    // In order, so that a later command is never shown without an earlier one.
    for (std::optional<Reply> reply; !m_sent.empty() && (reply = m_sent.front().first.poll());
         m_sent.pop_front()) {
        m_answers.emplace_back(std::move(*reply), std::move(m_sent.front().second));
    }
    // Whoever trains a run changes its folder, so one that lies still costs next to nothing.
    std::error_code ignored;
    const auto changed = last_write_time(m_view->folder(), ignored);
    const bool still = m_followed && !m_followed->first.writtenElsewhere &&
                       changed == m_folderTime && !RunLock::held(m_view->folder());
    if (const double start = coarseSeconds();
        (start >= m_nextFollow && !still) || !m_answers.empty()) {
        m_folderTime = changed;
        const bool overtaken = m_view->overtaken();
        if (overtaken) {
            m_view = std::make_unique<RunView>(m_make, m_view->folder(), RunOptions{m_cpu});
        }
        Report report = m_view->report();
        report.state.pace = report.state.writtenElsewhere ? report.state.pace : m_pace;
        if (const std::size_t losses = backend().outline().losses.size();
            std::exchange(m_losses, losses) != losses || overtaken) {
            m_listener.changed(facts());
            m_followed.reset();
        }
        if (std::pair now(report.state, report.status.steering);
            now != m_followed || !m_answers.empty() || report.state.training) {
            m_followed = std::move(now);
            m_listener.reported(report, m_view->takeWarnings());
        }
        m_nextFollow = coarseSeconds() + std::max(kFollowEvery, 10 * (coarseSeconds() - start));
        giveAnswers();
    }
    // A script that knows of a window pauses at a gradient that is not finite.
    if (m_followed && m_followed->first.writtenElsewhere && !backend().abilities().ownLoop &&
        m_sent.empty() && coarseSeconds() >= m_nextGreeting) {
        constexpr double kGreetEvery = 3;
        m_nextGreeting = coarseSeconds() + kGreetEvery;
        try {
            pass({Request::Kind::Report}, [](const Reply&) {});
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): one who may not steer only looks.
        }
    }
    return m_sent.empty() ? kFollowEvery : kPollEvery;
}

void RunHost::close() {
    if (m_session && !(m_disposable && m_session->discardIfUntouched())) {
        if (m_driver) {
            m_driver->serve({Request::Kind::Pause});
            m_driver->report();
        }
        m_session->close();
    }
    m_driver.reset();
    m_session.reset();
}

} // namespace thaw
