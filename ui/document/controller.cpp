#include "core/base/text.h"
#include "core/record/run_folder.h"
#include "ui/document/controller_parts.h"
#include "ui/kit/text.h"

namespace thaw {
namespace {

/// The journal only grows, so undoing a command sends others.
class SteeringStep : public QUndoCommand {
public:
    SteeringStep(Command command, std::vector<Command> inverse,
                 std::function<void(const Command&)> apply)
        : QUndoCommand("“" + plainCaption(qt(describe(command))) + "”"),
          m_command(std::move(command)), m_inverse(std::move(inverse)), m_apply(std::move(apply)) {}

    void redo() override { m_apply(m_command); }
    void undo() override { std::ranges::for_each(m_inverse, m_apply); }

private:
    Command m_command;
    std::vector<Command> m_inverse;
    std::function<void(const Command&)> m_apply;
};

} // namespace

Controller::Parts::Parts(Controller& controller, std::filesystem::path runs, CpuSettings settings)
    : self(controller), runsFolder(runs.empty() ? standardRunsFolder() : std::move(runs)),
      cpu(std::move(settings)), thread(listener()),
      tasks(mailbox, [this] { emit self.taskChanged(); }) {}

TrainingThread::Listener Controller::Parts::listener() {
    return {[this](TrainingThread::Report report) {
                mailbox.post([this, sent = std::move(report)]() mutable { take(std::move(sent)); });
            },
            [this](TrainingThread::Halt why, const std::string& message) {
                mailbox.post([this, why, message] { tellOfHalt(why, qt(message)); });
            },
            [this](std::optional<double> share) {
                mailbox.post([this, share] {
                    if (std::exchange(validation, share) != share) {
                        emit self.taskChanged();
                    }
                });
            }};
}

std::uint64_t Controller::Parts::post(std::function<void(Session&)> work, Reply reply) {
    const std::uint64_t ticket = ++tickets;
    replies.emplace(ticket, std::move(reply));
    return thread.post([this, ticket, meant = shownRun, job = std::move(work)]() mutable {
        if (meant != threadRun) {
            return;
        }
        std::optional<std::string> error;
        try {
            std::exchange(job, {})(*thread.session());
        } catch (const std::exception& problem) {
            error = problem.what();
        }
        mailbox.post([this, ticket, error] { answer(ticket, error); });
    });
}

std::uint64_t Controller::Parts::change(const QString& failure, std::function<void(Session&)> work,
                                        std::function<void()> done) {
    if (!self.canSteer()) {
        return 0;
    }
    return post(
        [this, job = std::move(work)](Session& session) {
            thread.reportSoon();
            job(session);
        },
        {&self, std::move(done),
         [this, failure](const QString& message) { emit self.failed(failure, message); }});
}

void Controller::Parts::answer(std::uint64_t ticket, const std::optional<std::string>& error) {
    const auto found = replies.extract(ticket);
    if (found.empty() || found.mapped().context.isNull()) {
        return;
    }
    const Reply& reply = found.mapped();
    if (error && reply.onError) {
        reply.onError(qt(*error));
    } else if (error) {
        emit self.failed(tr("That did not work"), qt(*error));
    } else if (reply.done) {
        reply.done();
    }
}

void Controller::Parts::apply(const Command& command) {
    const std::uint64_t job = change(tr("The command was not applied"),
                                     [command](Session& session) { session.apply(command); });
    if (job != 0) {
        anticipated.emplace(job, command);
        anticipate(command);
        emit self.statusChanged();
    }
}

void Controller::Parts::anticipate(const Command& command) {
    try {
        status.anticipate(thaw::apply(status.steering, run.outline, command));
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): the session refuses it too.
    }
}

void Controller::Parts::take(TrainingThread::Report report) {
    status = std::move(report.status);
    state = std::move(report.state);
    anticipated.erase(anticipated.begin(), anticipated.upper_bound(report.jobsDone));
    for (const auto& [job, command] : anticipated) {
        anticipate(command);
    }
    if (report.jobsDone >= trainingJob && training != report.training) {
        training = report.training;
        emit self.trainingChanged();
    }
    emit self.statusChanged();
    for (const std::string& warning : report.warnings) {
        emit self.warned(qt(warning));
    }
}

void Controller::Parts::tellOfHalt(TrainingThread::Halt why, const QString& message) {
    if (why == TrainingThread::Halt::Diverged) {
        emit self.diverged(message);
    } else if (why == TrainingThread::Halt::WriteFailed) {
        emit self.writeFailed(message);
    } else {
        emit self.failed(tr("The run cannot go on"), message);
    }
}

void Controller::Parts::replaceRun(OpenRun opened, TrainingThread::Report report) {
    ++shownRun;
    replies.clear();
    anticipated.clear();
    run = std::move(opened);
    status = report.status;
    state = report.state;
    training = false;
    undo.clear();
    emit self.runChanged();
    emit self.trainingChanged();
    take(std::move(report));
}

Controller::Controller(std::filesystem::path runsFolder, CpuSettings cpu, QObject* parent)
    : QObject(parent),
      m_parts(std::make_unique<Parts>(*this, std::move(runsFolder), std::move(cpu))) {}

Controller::~Controller() = default;

const std::filesystem::path& Controller::runsFolder() const {
    return m_parts->runsFolder;
}

void Controller::setRunsFolder(const std::filesystem::path& folder) {
    m_parts->runsFolder = folder;
}

bool Controller::hasRun() const {
    return !m_parts->run.folder.empty();
}

const OpenRun& Controller::run() const {
    return m_parts->run;
}

const Status& Controller::status() const {
    return m_parts->status;
}

const RunState& Controller::state() const {
    return m_parts->state;
}

bool Controller::canSteer() const {
    return hasRun() && run().access == Session::Access::Writable;
}

bool Controller::isTraining() const {
    return m_parts->training;
}

void Controller::setTraining(bool training) {
    if (!canSteer() || training == isTraining()) {
        return;
    }
    Parts& parts = *m_parts;
    parts.training = training;
    parts.trainingJob =
        parts.change({}, [&parts, training](Session&) { parts.thread.setTraining(training); });
    emit trainingChanged();
}

void Controller::stepOnce() {
    setTraining(false);
    m_parts->change({}, [&thread = m_parts->thread](Session&) { thread.step(); });
}

void Controller::setPace(double stepsPerSecond) {
    m_parts->pace = stepsPerSecond;
    m_parts->paceIsSuggested = false;
    m_parts->thread.post(
        [&thread = m_parts->thread, stepsPerSecond] { thread.setPace(stepsPerSecond); });
    emit trainingChanged();
}

double Controller::pace() const {
    return m_parts->pace;
}

void Controller::setStepLimit(std::optional<std::int64_t> limit) {
    m_parts->change(tr("The last step was not changed"),
                    [limit](Session& session) { session.setStepLimit(limit); });
}

void Controller::send(const Command& command) {
    if (!canSteer()) {
        return;
    }
    std::vector<Command> inverse;
    try {
        const Steering& before = status().steering;
        inverse = commandsBetween(apply(before, outline(), command), before, outline());
    } catch (const Error& error) {
        emit failed(tr("The command was not applied"), qt(error.what()));
        return;
    }
    if (inverse.empty()) {
        m_parts->apply(command);
        return;
    }
    m_parts->undo.push(new SteeringStep(command, std::move(inverse),
                                        [this](const Command& next) { m_parts->apply(next); }));
}

QUndoStack& Controller::undoStack() {
    return m_parts->undo;
}

void Controller::editSchedule(std::vector<ScheduleEntry> removed,
                              std::vector<ScheduleEntry> added) {
    m_parts->change(tr("The schedule was not changed"), [gone = std::move(removed),
                                                         fresh = std::move(added)](Session& open) {
        std::vector<ScheduleEntry> entries = open.schedule();
        // What replaces an entry takes its place among those of the same step.
        auto place = entries.end();
        for (const ScheduleEntry& entry : gone) {
            const auto found = std::ranges::find(entries, entry);
            if (found == entries.end()) {
                fail({}, "the entry for step {} has been applied meanwhile", grouped(entry.at));
            }
            place = entries.erase(found);
        }
        entries.insert(place, fresh.begin(), fresh.end());
        for (ScheduleEntry& entry : entries) {
            // Training goes on while the user chooses, so a step may just have passed.
            entry.at = std::max(entry.at, open.stepsDone());
        }
        std::ranges::stable_sort(entries, {}, &ScheduleEntry::at);
        open.setSchedule(std::move(entries));
    });
}

void Controller::addNote(const QString& text) {
    m_parts->change(tr("The note was not saved"),
                    [note = text.toStdString()](Session& session) { session.addNote(note); });
}

void Controller::saveCheckpoint() {
    auto file = std::make_shared<std::filesystem::path>();
    m_parts->change(
        tr("The checkpoint was not saved"),
        [file](Session& session) { *file = session.saveCheckpoint(); },
        [this, file] { emit notice(tr("Saved %1").arg(shortPath(*file))); });
}

std::optional<TaskState> Controller::task() const {
    std::optional<TaskState> newest = m_parts->tasks.newest();
    if (!newest && m_parts->validation) {
        newest = TaskState{tr("Validating"), *m_parts->validation};
    }
    return newest;
}

void Controller::cancelTask() {
    if (m_parts->tasks.newest()) {
        m_parts->tasks.cancelNewest();
    } else if (m_parts->validation) {
        m_parts->thread.cancelValidation();
    }
}

bool Controller::isWorking() const {
    return m_parts->tasks.countUnderWay() >
           (m_parts->tasks.isUnderWay(m_parts->openingTask) ? 1 : 0);
}

void Controller::request(QObject* context, std::function<void(Session&)> work,
                         std::function<void()> done, std::function<void(const QString&)> onError) {
    if (hasRun()) {
        m_parts->post(std::move(work), {context, std::move(done), std::move(onError)});
    }
}

void Controller::startTask(const QString& text, const QString& failure,
                           std::function<void(const Progress&)> work, std::function<void()> done) {
    m_parts->tasks.start({text, std::move(work), std::move(done),
                          [this, failure](const QString& cause) { emit failed(failure, cause); },
                          [this] { emit notice(tr("Cancelled")); }});
}

} // namespace thaw
