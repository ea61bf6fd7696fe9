#pragma once

#include "ui/document/controller.h"
#include "ui/document/training_thread.h"

#include <QPointer>
#include <QUndoStack>

#include <map>

namespace thaw {

/// Other threads use only `mailbox`, `thread` and `threadRun`.
struct Controller::Parts {
    /// Makes or opens a session, off the GUI thread, and may fill in where it came from.
    using Opener = std::function<std::unique_ptr<Session>(OpenRun& run, const RunOptions& options)>;

    struct Opening {
        QString text;
        QString failure;
        Opener opener;
        OpenOptions options;
        bool holdSchedule = false;
        std::function<void()> then;
    };

    struct Reply {
        QPointer<QObject> context;
        std::function<void()> done;
        std::function<void(const QString&)> onError;
    };

    Parts(Controller& controller, std::filesystem::path runs, CpuSettings settings);

    // controller.cpp
    TrainingThread::Listener listener();
    /// Runs `work` on the open session, unless another has taken its place by then.
    std::uint64_t post(std::function<void(Session&)> work, Reply reply);
    /// The same for work that changes the run, and is therefore followed by a report.
    std::uint64_t change(const QString& failure, std::function<void(Session&)> work,
                         std::function<void()> done = {});
    void answer(std::uint64_t ticket, const std::optional<std::string>& error);
    void apply(const Command& command);
    void anticipate(const Command& command);
    void take(TrainingThread::Report report);
    void tellOfHalt(TrainingThread::Halt why, const QString& message);
    void replaceRun(OpenRun opened, TrainingThread::Report report);

    // opening.cpp
    /// Gives the folder of a new run by its name, on any thread.
    std::function<std::filesystem::path(std::string_view)> placer(const OpenOptions& options) const;
    void begin(Opening opening);
    void adopt(const Opening& opening, std::shared_ptr<Session> session, OpenRun opened);
    void create(const QString& name, std::function<Experiment(OpenRun&)> read,
                const OpenOptions& options);
    void branch(const QString& text, std::int64_t step, bool holdSchedule,
                std::function<void()> then = {});

    Controller& self;
    std::filesystem::path runsFolder;
    const CpuSettings cpu;

    OpenRun run;
    Status status;
    RunState state;
    bool training = false;
    double pace = 0;
    bool paceIsSuggested = false; ///< By an example, and so not meant for other experiments.
    std::optional<double> validation;
    QUndoStack undo;

    std::uint64_t shownRun = 0;    ///< Counts the runs that the GUI thread has been shown...
    std::uint64_t threadRun = 0;   ///< ...and those that the training thread has had.
    std::uint64_t trainingJob = 0; ///< The last job that started or paused.
    std::map<std::uint64_t, Command> anticipated; ///< By job.
    std::map<std::uint64_t, Reply> replies;
    std::uint64_t tickets = 0;
    int openingTask = 0;
    bool trainsOnceOpen = false;
    std::deque<std::function<void()>> afterOpening; ///< One for each run on its way.

    // In this order, so that threads end before what they use.
    Mailbox mailbox;
    TrainingThread thread;
    TaskList tasks;
};

} // namespace thaw
