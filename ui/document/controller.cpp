#include "ui/document/controller.h"

#include "core/data/data.h"
#include "core/session/trial/live_trial.h"
#include "ui/kit/text.h"

namespace thaw {
namespace {

/// The journal only grows, so undoing a command sends others.
class SteeringStep : public QUndoCommand {
public:
    SteeringStep(Command command, std::vector<Command> inverse,
                 std::function<void(const Command&)> send)
        : QUndoCommand("“" + plainCaption(qt(describe(command))) + "”"),
          m_command(std::move(command)), m_inverse(std::move(inverse)), m_send(std::move(send)) {}

    void redo() override { m_send(m_command); }
    void undo() override { std::ranges::for_each(m_inverse, m_send); }

private:
    Command m_command;
    std::vector<Command> m_inverse;
    std::function<void(const Command&)> m_send;
};

} // namespace

RunMoment securedMoment(const Asker& ask, const std::filesystem::path& run,
                        std::optional<std::int64_t> step) {
    try {
        const Reply reply = ask({Request::Kind::Secure});
        return {run, step || reply.unattended ? step : reply.step};
    } catch (const Error&) {
        return {run, step}; // As on a full disk. What was recorded still leads there.
    }
}

Controller::Controller(std::filesystem::path runsFolder, CpuSettings cpu, QObject* parent)
    : QObject(parent), m_opener(*this, std::move(runsFolder), std::move(cpu)) {
    connect(&m_thread, &RunThread::reported, this, &Controller::take);
    connect(&m_thread, &RunThread::busy, &m_tasks, &Tasks::showOther);
    connect(&m_thread, &RunThread::closeFailed, this, [this](const QString& message) {
        m_afterReplacing.pop_front();
        emit closeFailed(message);
    });
    connect(&m_thread, &RunThread::halted, this, [this](RunHost::Halt why, const QString& message) {
        if (why == RunHost::Halt::Diverged) {
            emit diverged(message);
        } else if (why == RunHost::Halt::WriteFailed) {
            emit writeFailed(message);
        } else {
            emit failed(tr("The run cannot go on"), message);
        }
    });
    connect(&m_tasks, &Tasks::otherCancelled, &m_thread, &RunThread::cancelWork);
    connect(&m_tasks, &Tasks::failed, this, &Controller::failed);
    connect(&m_tasks, &Tasks::cancelled, this, [this] { emit notice(tr("Cancelled")); });
}

QString Controller::whyNoEngine() const {
    if (!run().abilities.ownLoop) {
        return tr("This needs Thaw's own engine, and a script (%1) computes this run")
            .arg(qt(outline().framework));
    }
    return run().abilities.rewinds ? QString() : qt(run().whyUntrainable);
}

QString Controller::whyNoTrial() const {
    if (!hasRun()) {
        return tr("No run is open");
    }
    if (run().abilities.ownLoop) {
        return whyNoEngine();
    }
    return m_state.lends && m_state.writtenElsewhere ? QString()
                                                     : tr("For this, %1").arg(qt(kHowToLend));
}

QString Controller::whyNoRestore() const {
    return !hasRun()                   ? tr("No run is open")
           : run().abilities.ownLoop   ? tr("Thaw's own engine goes back by a branch")
           : !m_state.writtenElsewhere ? tr("Only a script that is running can be taken back")
                                       : QString();
}

void Controller::replaceRun(std::shared_ptr<RunHost> host, bool holdSchedule,
                            std::function<void()> then) {
    m_afterReplacing.push_back(std::move(then));
    m_thread.replace(++m_lastNumber, std::move(host), holdSchedule);
}

void Controller::take(int number, const RunThread::News& news) {
    const bool replaced = std::exchange(m_number, number) != number;
    const bool ended = !news.facts && news.report.state.finished() && !m_report.state.finished();
    // What was said of the data is not said again at each Apply.
    const Names told = news.facts && run().data ? run().data->notes() : Names();
    m_report = news.report;
    if (news.facts) {
        m_run = std::make_shared<RunFacts>(*news.facts);
        m_journal.clear();
        m_status = m_report.status;
        m_state = m_report.state;
    }
    m_journal.insert(m_journal.end(), news.records.begin(), news.records.end());
    std::function<void()> then;
    if (replaced) {
        then = std::move(m_afterReplacing.front());
        m_afterReplacing.pop_front();
        m_unanswered.clear();
        m_undo.clear();
    }
    if (news.facts) {
        emit runChanged();
        emit trainingChanged();
    }
    show();
    for (const std::string& warning : news.warnings) {
        if (std::ranges::count(told, warning) == 0) {
            emit warned(qt(warning));
        }
    }
    if (const std::string word = worseAtEnd(m_state.best, m_state.stepsDone);
        ended && !word.empty()) {
        emit warned(qt(word) + (run().abilities.ownLoop
                                    ? tr(". Export, Predict, Evaluate and Branch offer that step.")
                                    : tr(". Export offers that step.")));
    }
    if (then) {
        then();
    }
}

void Controller::show() {
    using enum Request::Kind;
    const std::pair before(m_state.training, m_state.pace);
    m_status = m_report.status;
    m_state = m_report.state;
    for (const auto& [ticket, request] : m_unanswered) {
        if (request.kind == Command) {
            try {
                m_status.anticipate(
                    apply(m_status.steering, outline(), thaw::Command(request.argument)));
            } catch (const Error&) { // NOLINT(bugprone-empty-catch): the session refuses it too.
            }
        } else if (request.kind == Continue || request.kind == Pause || request.kind == Step) {
            m_state.training = request.kind == Continue;
        } else if (request.kind == Pace) {
            m_state.pace = request.argument.asNumber();
        }
    }
    if (before != std::pair(m_state.training, m_state.pace)) {
        emit trainingChanged();
    }
    emit statusChanged();
}

void Controller::ask(Request request, const QString& failure,
                     std::function<void(const Reply&)> done) {
    if (!hasRun() || (request.changesRun() && !canSteer())) {
        return;
    }
    const std::int64_t ticket = ++m_requests;
    auto* watcher = new QFutureWatcher<Reply>(this);
    connect(watcher, &QFutureWatcherBase::finished, this,
            [this, watcher, ticket, failure, then = std::move(done)] {
                watcher->deleteLater();
                if (m_unanswered.erase(ticket) == 0 || watcher->isCanceled()) {
                    return;
                }
                show();
                if (const Reply reply = watcher->result(); reply.cancelled) {
                    emit notice(tr("Cancelled"));
                } else if (!reply.error.empty()) {
                    emit failed(failure, qt(reply.error));
                } else if (then) {
                    then(reply);
                }
            });
    m_unanswered.emplace(ticket, request);
    watcher->setFuture(m_thread.ask(m_number, std::move(request)));
    show();
}

Asker Controller::asker() {
    return [&thread = m_thread, number = m_number](Request request) {
        QFuture<Reply> future = thread.ask(number, std::move(request));
        future.waitForFinished();
        if (future.isCanceled()) {
            throw Cancelled();
        }
        Reply reply = future.takeResult();
        if (reply.cancelled) {
            throw Cancelled();
        }
        if (!reply.error.empty()) {
            throw Error({}, reply.error);
        }
        return reply;
    };
}

void Controller::send(const Command& command) {
    const QString failure = tr("The command was not applied");
    const auto sendOne = [this, failure](const Command& one) { ask(Request::of(one), failure); };
    if (!canSteer()) {
        return;
    }
    try {
        const Steering& before = status().steering;
        std::vector<Command> inverse =
            commandsBetween(apply(before, outline(), command), before, outline());
        inverse.empty() ? sendOne(command)
                        : m_undo.push(new SteeringStep(command, std::move(inverse), sendOne));
    } catch (const Error& error) {
        emit failed(failure, qt(error.what()));
    }
}

void Controller::setTraining(bool training) {
    if (training != isTraining()) {
        ask({training ? Request::Kind::Continue : Request::Kind::Pause},
            training ? tr("The run cannot go on") : tr("The run was not paused"));
    }
}

void Controller::pauseOwnRun() {
    if (!m_state.writtenElsewhere) {
        setTraining(false);
    }
}

void Controller::stepOnce() {
    ask({Request::Kind::Step}, tr("No step was taken"));
}

void Controller::setPace(double stepsPerSecond) {
    ask({Request::Kind::Pace, stepsPerSecond}, tr("The pace was not changed"));
}

void Controller::setStepLimit(std::optional<std::int64_t> limit) {
    ask({Request::Kind::Limit, limit ? Value(*limit) : Value(false)},
        tr("The last step was not changed"));
}

void Controller::editSchedule(const std::vector<ScheduleEntry>& removed,
                              const std::vector<ScheduleEntry>& added,
                              const std::vector<std::int64_t>& behind) {
    ask({Request::Kind::Edit, Value::Table{{"removed", toValue(removed)},
                                           {"added", toValue(added)},
                                           {"behind", behind}}},
        tr("The schedule was not changed"));
}

void Controller::addNote(const QString& text) {
    ask({Request::Kind::Note, text.toStdString()}, tr("The note was not saved"));
}

void Controller::saveCheckpoint() {
    ask({Request::Kind::Save}, tr("The checkpoint was not saved"),
        [this](const Reply& reply) { emit notice(tr("Saved %1").arg(shortPath(reply.file))); });
}

void Controller::restore(std::optional<std::int64_t> step) {
    send(Command("restore", step ? Value(*step) : Value("best")));
}

void Controller::probe(const Names& names,
                       std::function<void(const std::vector<ProbeNorms>&)> done) {
    ask({Request::Kind::Probe, names}, tr("The probe failed"),
        [this, then = std::move(done)](const Reply& reply) {
            // A run that nobody trains sends no report.
            const std::vector<ProbeNorms> norms = probeNormsFrom(reply.answer);
            std::vector<Status::Variable>& shown = m_report.status.variables;
            for (std::size_t i = 0; i < std::min(norms.size(), shown.size()); ++i) {
                if (norms[i].gradient >= 0 && shown[i].role != Role::Training) {
                    shown[i].probeNorm = norms[i].gradient;
                    shown[i].probeStep = reply.step;
                }
            }
            show();
            if (then) {
                then(norms);
            }
        });
}

} // namespace thaw
