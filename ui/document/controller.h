#pragma once

#include "core/session/run_export.h"
#include "ui/document/opener.h"
#include "ui/document/run_thread.h"

#include <QUndoStack>

namespace thaw {

/// Sends a request from a Job, and waits for the reply. Throws its error, or Cancelled.
using Asker = std::function<Reply(Request)>;

/// For a Job that reads the run's folder: has all that the run has done put there, and names the
/// moment. Without `step` that is the present.
RunMoment securedMoment(const Asker& ask, const std::filesystem::path& run,
                        std::optional<std::int64_t> step = {});

/// The open run as the window sees it, whoever trains it: requests go in, values come out, and no
/// function waits. Use it on the GUI thread only, where its signals are sent too.
class Controller : public QObject {
    Q_OBJECT

public:
    /// New runs go to `runsFolder`; empty means the standard one.
    explicit Controller(std::filesystem::path runsFolder = {}, CpuSettings cpu = {},
                        QObject* parent = nullptr);

    Opener& opener() { return m_opener; }
    Tasks& tasks() { return m_tasks; }

    // Without a run these are all empty. The Status always fits the Outline.
    bool hasRun() const { return !folder().empty(); }
    const RunFacts& run() const { return *m_run; }
    std::shared_ptr<const RunFacts> sharedRun() const { return m_run; }
    const Experiment& experiment() const { return run().experiment; }
    const Outline& outline() const { return run().outline; }
    const std::filesystem::path& folder() const { return run().folder; }
    const Status& status() const { return m_status; }
    const RunState& state() const { return m_state; }
    const std::vector<JournalRecord>& journal() const { return m_journal; }

    /// Whether the run can be trained and steered, by this process or by the one that has it.
    bool canSteer() const {
        return hasRun() && (m_state.writtenElsewhere || run().whyUntrainable.empty());
    }
    bool isTraining() const { return m_state.training; }
    double pace() const { return m_state.pace; }

    /// Why the run cannot be branched, restarted or looked into. Empty if it can.
    QString whyNoEngine() const;
    /// The same for trials and probes. For a script it gives the line that would allow them.
    QString whyNoTrial() const;
    /// The same for the command `restore`.
    QString whyNoRestore() const;

    /// Closes the open run, and goes on with this one or with none. Ends in `runChanged` and
    /// `then`, or without a host perhaps in `closeFailed`.
    void replaceRun(std::shared_ptr<RunHost> host, bool holdSchedule = false,
                    std::function<void()> then = {});
    bool isReplacing() const { return !m_afterReplacing.empty(); }

    /// Steers the run. The command is journalled and can be undone. Flags and switches show in
    /// `status` at once, and their consequences after the step that is under way.
    void send(const Command& command);
    QUndoStack& undoStack() { return m_undo; }

    void setTraining(bool training);
    /// Pauses the run unless another process trains it, which is never disturbed unasked.
    void pauseOwnRun();
    void stepOnce();
    /// The most steps a second; 0 is full speed.
    void setPace(double stepsPerSecond);
    void setStepLimit(std::optional<std::int64_t> limit);
    /// Takes `removed` out of the entries still to come, and puts `added` in. `behind` is as in
    /// the request.
    void editSchedule(const std::vector<ScheduleEntry>& removed,
                      const std::vector<ScheduleEntry>& added,
                      const std::vector<std::int64_t>& behind = {});
    void addNote(const QString& text);
    void saveCheckpoint();
    /// Takes a script back to the checkpoint of that step, or without one to its best.
    void restore(std::optional<std::int64_t> step = {});
    /// Measures the gradients that these would get. They show in `status`, and go to `done`.
    void probe(const Names& names, std::function<void(const std::vector<ProbeNorms>&)> done = {});

    /// Calls `done` with the reply, unless the run has gone by then. An error goes to `failed`
    /// instead, with `failure` as the title.
    void ask(Request request, const QString& failure, std::function<void(const Reply&)> done = {});

    /// For the open run, and no later one.
    Asker asker();

signals:
    /// Another run is open, or none. Everything has changed; `statusChanged` follows.
    void runChanged();
    /// `status`, `state` and `journal`: after each command, and several times a second while
    /// training.
    void statusChanged();
    /// `isTraining`, `pace`, or whether a run trains once it is open.
    void trainingChanged();

    /// A line for the status bar.
    void notice(const QString& text);
    /// Something that the user should not miss, such as a damaged checkpoint.
    void warned(const QString& text);
    void failed(const QString& title, const QString& message);
    /// Training has paused before a step that was not finite.
    void diverged(const QString& message);
    /// Training has paused because the run could not be written. It may go on once it can.
    void writeFailed(const QString& message);
    void closeFailed(const QString& message);

private:
    void take(int number, const RunThread::News& news);
    void show();

    std::shared_ptr<const RunFacts> m_run = std::make_shared<RunFacts>();
    Report m_report;
    Status m_status; ///< These two are the report, with what has been asked since.
    RunState m_state;
    std::vector<JournalRecord> m_journal;
    std::map<std::int64_t, Request> m_unanswered;
    std::int64_t m_requests = 0;
    QUndoStack m_undo;
    int m_number = 0; ///< Of the run on show.
    int m_lastNumber = 0;
    std::deque<std::function<void()>> m_afterReplacing;

    // In this order, so that jobs end before the thread that they ask.
    RunThread m_thread;
    Tasks m_tasks;
    Opener m_opener;
};

} // namespace thaw
