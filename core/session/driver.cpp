#include "core/session/driver.h"

#include "core/base/files.h"
#include "core/base/machine.h"
#include "core/base/text.h"
#include "core/session/request_files.h"
#include "core/session/trial/live_trial.h"

#include <algorithm>

namespace thaw {

namespace {

constexpr double kLookEvery = 0.025;
constexpr double kSettleEvery = 15;
constexpr double kReportEvery = 0.1;
/// Drawing a report holds up one of the engine's threads, and with it the others.
constexpr double kReportFlatOutEvery = 0.25;

double exactSeconds() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
}

/// Whether a copy of its weights is too small to matter.
bool isSmall(const Outline& outline) {
    Index count = 0;
    for (const Outline::Variable& variable : outline.variables) {
        count += elementCount(variable.shape);
    }
    return count <= Index{1} << 21;
}

bool trainsTheSame(const Steering& a, const Steering& b) {
    const auto same = [](const Steering::Objective& one, const Steering::Objective& other) {
        return one.enabled == other.enabled && one.listed == other.listed;
    };
    return a.frozen == b.frozen && a.rotation.turns().members == b.rotation.turns().members &&
           std::ranges::equal(a.objectives, b.objectives, same);
}

double processBytes(std::string_view key) {
    return 1024 * numberIn("/proc/self/status", key).value_or(0);
}

} // namespace

Driver::Driver(Session& session, bool training, Listener listener)
    : m_session(session), m_listener(std::move(listener)),
      m_movement(m_listener || isSmall(session.backend().outline())),
      m_costed(session.backend().steering()), m_costedStep(session.stepsDone()) {
    if (std::optional<Report> before = readReport(session.folder(), session.backend().outline());
        before && before->status.stepsDone == session.stepsDone()) {
        m_last.status = std::move(before->status);
    }
    setTraining(training);
}

double Driver::look() {
    std::vector<std::pair<std::string, Reply>> replies;
    if (coarseSeconds() >= m_nextLook) {
        for (const TakenRequest& taken : takeRequests(m_session.folder())) {
            m_movement = true; // Somebody is watching.
            m_watchedTime =
                taken.request.kind == Request::Kind::Report ? coarseSeconds() : m_watchedTime;
            if (!taken.damage.empty()) {
                m_session.warn(fmt::format("A request was passed over: {}.", taken.damage));
            }
            replies.emplace_back(taken.id, taken.damage.empty() ? serve(taken.request, taken.id)
                                                                : Reply{taken.damage});
        }
        m_nextLook = coarseSeconds() + kLookEvery;
    }
    try {
        // So that the report shows what the next step will do, and a stop is seen.
        if (!m_holding && !m_session.finished()) {
            m_session.beforeStep();
        }
        if (!training() && coarseSeconds() >= m_nextSettle) {
            m_nextSettle = coarseSeconds() + kSettleEvery;
            m_session.settle();
        }
    } catch (const WriteError&) { // NOLINT(bugprone-empty-catch): the next step meets it again.
    }
    if (training() && m_session.finished()) {
        setTraining(false);
    }
    const bool changed = m_session.stepsDone() != m_last.state.stepsDone ||
                         m_session.recordCount() != m_last.state.recordCount;
    if (m_reportWanted || (changed && (!training() || exactSeconds() >= m_nextReport))) {
        report();
    }
    for (const auto& [id, reply] : replies) {
        answerRequest(m_session.folder(), id, reply);
    }
    m_flatOut = training() && m_last.state.pace == 0;
    const double wait = waitForStep();
    m_holding = m_holding && wait > 0;
    return wait;
}

double Driver::waitForStep() {
    if (m_singleSteps > 0) {
        --m_singleSteps;
        return 0;
    }
    if (!training()) {
        return kLookEvery;
    }
    if (m_flatOut) {
        return 0;
    }
    const double now = exactSeconds();
    if (now < m_nextStep) {
        m_waitingSince = m_waitingSince.value_or(now);
        return std::min(m_nextStep - now, kLookEvery);
    }
    m_secondsWaited += now - std::exchange(m_waitingSince, std::nullopt).value_or(now);
    // A little lateness is made up for, so that the pace holds on average.
    m_nextStep = std::max(m_nextStep, now - 0.05) + 1 / m_last.state.pace;
    return 0;
}

Reply Driver::serve(const Request& request, const std::string& id) {
    m_reportWanted = true;
    m_flatOut = false;
    Reply reply{.step = m_session.stepsDone()};
    try {
        perform(request, id, reply);
    } catch (const std::exception& error) {
        reply.error = error.what();
    }
    return reply;
}

void Driver::perform(const Request& request, const std::string& id, Reply& reply) {
    using enum Request::Kind;
    const Value& argument = request.argument;
    switch (request.kind) {
    case Command:
        return m_session.apply(thaw::Command(argument), id);
    case Edit:
        return editSchedule(argument, id);
    case Limit:
        return m_session.setStepLimit(
            argument.isBool() ? std::nullopt : std::optional(argument.asInteger(0)), id);
    case Note:
        return m_session.addNote(argument.asString(), id);
    case Pause:
    case Continue:
        return setTraining(request.kind == Continue);
    case Step:
        setTraining(false);
        ++m_singleSteps;
        return;
    case Pace:
        m_last.state.pace = argument.asNumber(0);
        return setTraining(training());
    case Save:
        reply.file = m_session.saveCheckpoint();
        return;
    case Secure:
        return m_session.secure();
    case Probe:
    case Trial:
        reply.answer = serveQuestion(m_session, request);
        return setTraining(training());
    default:
        return;
    }
}

void Driver::editSchedule(const Value& edit, const std::string& id) {
    std::vector<ScheduleEntry> entries = m_session.schedule();
    const std::vector<ScheduleEntry> removed = entriesFrom(edit.at("removed"));
    const std::vector<ScheduleEntry> added = entriesFrom(edit.at("added"));
    const Value* hints = edit.find("behind");
    const std::vector<std::int64_t> behind =
        hints != nullptr ? hints->asIntegers(0) : std::vector<std::int64_t>();
    // What replaces an entry takes its place among those of the same step, or among the rules.
    auto place = entries.end();
    std::optional<Condition> orphaned;
    for (std::size_t i = 0; i < removed.size(); ++i) {
        const ScheduleEntry& entry = removed[i];
        const bool hinted = i < behind.size() && behind[i] < std::ssize(entries) &&
                            entries.end()[-1 - behind[i]] == entry;
        const auto found =
            hinted ? entries.end() - 1 - behind[i] : std::ranges::find(entries, entry);
        if (found == entries.end()) {
            fail({}, "the {} has been applied meanwhile",
                 entry.isRule() ? "rule" : "entry for step " + grouped(entry.at));
        }
        // What was to fire with a rule that goes takes over its condition.
        orphaned = found != place ? std::nullopt : orphaned;
        orphaned = entry.isRule() && !entry.follows() ? entry.when : orphaned;
        place = entries.erase(found);
        if (orphaned && place != entries.end() && place->follows() &&
            std::ranges::none_of(added, &ScheduleEntry::isRule) &&
            (i + 1 == removed.size() || removed[i + 1] != *place)) {
            place->when = *orphaned;
        }
    }
    if (!added.empty() && added.back().isRule() && !removed.empty() && !removed.back().isRule()) {
        place = entries.end();
    }
    entries.insert(place, added.begin(), added.end());
    for (ScheduleEntry& entry : entries) {
        // Training goes on while the user chooses, so a step may just have passed.
        entry.at = std::max(entry.at, m_session.stepsDone());
    }
    m_session.setSchedule(std::move(entries), id);
}

void Driver::setTraining(bool training) {
    m_last.state.training = training;
    m_last.state.stepsPerSecond = 0;
    m_reportWanted = true;
    m_nextStep = exactSeconds();
    restartClock();
}

void Driver::restartClock() {
    m_speedSince = exactSeconds();
    m_speedSinceStep = m_session.stepsDone();
    m_asideSince = m_session.secondsAside();
    m_secondsWaited = 0;
    m_waitingSince.reset();
}

void Driver::measureSpeed() {
    RunState& state = m_last.state;
    const double elapsed = exactSeconds() - m_speedSince;
    const auto steps = static_cast<double>(m_session.stepsDone() - m_speedSinceStep);
    if (!training() || steps == 0 || m_waitingSince ||
        elapsed < (state.stepsPerSecond == 0 ? 0.3 : 1)) {
        return;
    }
    const double aside =
        m_session.secondsAside() - std::exchange(m_asideSince, m_session.secondsAside());
    state.stepsPerSecond = steps / elapsed;
    state.secondsAStep = std::max(elapsed - aside - std::exchange(m_secondsWaited, 0), 0.0) / steps;
    m_speedSince += elapsed;
    m_speedSinceStep = m_session.stepsDone();
}

void Driver::measureCosts() {
    RunState& state = m_last.state;
    Backend& backend = m_session.backend();
    std::int64_t peak = backend.takePeakBytes();
    if (peak == 0) {
        // The process's own peak is left as it is, so it only tells something when it rises.
        const double before = std::exchange(m_processPeak, processBytes("VmHWM:"));
        peak = static_cast<std::int64_t>(
            before > 0 && m_processPeak > before ? m_processPeak : processBytes("VmRSS:"));
    }
    const bool stepped = std::exchange(m_costedStep, backend.stepsDone()) != backend.stepsDone();
    if (trainsTheSame(m_costed, backend.steering())) {
        state.peakBytes = std::max(state.peakBytes, stepped ? peak : 0);
        return;
    }
    m_costed = backend.steering();
    // Clicks that follow each other closely count as one change.
    if (state.secondsAStep > 0) {
        state.secondsAStepBefore = state.secondsAStep;
        state.peakBytesBefore = state.peakBytes;
    }
    state.secondsAStep = 0;
    state.peakBytes = 0;
    restartClock();
}

void Driver::report() {
    try {
        m_session.flush();
    } catch (const WriteError&) { // NOLINT(bugprone-empty-catch): the next step meets it again.
    }
    const double start = exactSeconds();
    measureCosts();
    measureSpeed();
    Status status = m_session.backend().status(m_movement);
    // What the last step measured does not vanish at a click while paused, or at a resume.
    if (status.stepsDone == m_last.status.stepsDone) {
        status.keepMeasures(m_last.status);
    }
    m_last.status = std::move(status);
    RunState& state = m_last.state;
    state.stepsDone = m_session.stepsDone();
    state.stepLimit = m_session.stepLimit();
    state.savedStep = m_session.lastCheckpointStep();
    state.recordCount = m_session.recordCount();
    const Watch* watch = m_session.sequencer().schedule().watch();
    state.watching = watch != nullptr ? watch->nearness() : "";
    state.best = m_session.best();
    state.lends = m_session.backend().abilities().lends;
    publishReport(m_session.folder(), m_last, m_session.backend().outline());
    if (m_listener) {
        state.schedule = m_session.schedule();
        m_listener(m_last);
    }
    // Reports of a large model come less often, so that they take at most this part of the time.
    const double share = m_listener ? 0.025 : 0.004;
    const double now = exactSeconds();
    m_nextReport =
        now + std::max(state.pace > 0 ? kReportEvery : kReportFlatOutEvery, (now - start) / share);
    m_reportWanted = false;
}

} // namespace thaw
