#pragma once

#include "ui/document/run_state.h"
#include "ui/document/task_list.h"

#include <QObject>

#include <functional>
#include <memory>
#include <type_traits>

class QUndoStack;

namespace thaw {

struct Example;

/// What may be chosen when a run is opened.
struct OpenOptions {
    /// Of the run that is made. Empty: a fresh one in the runs folder, which is removed again if
    /// the run is left untouched.
    std::filesystem::path folder;
    bool start = false;       ///< Train as soon as it is open.
    bool keepWeights = false; ///< An experiment starts with the open run's weights that fit.
    Names dataPaths;          ///< As in RunOptions.
    /// A pace that suits this experiment. It lasts until another is opened.
    std::optional<double> pace;
};

/// The open run as the window sees it. It owns the training thread: commands go in, values come
/// out, and no function waits. Use it on the GUI thread only, where its signals are sent too.
class Controller : public QObject {
    Q_OBJECT

public:
    /// New runs go to `runsFolder`; empty means the standard one.
    explicit Controller(std::filesystem::path runsFolder = {}, CpuSettings cpu = {},
                        QObject* parent = nullptr);
    /// Saves and closes the open run, and waits for that.
    ~Controller() override;

    const std::filesystem::path& runsFolder() const;
    void setRunsFolder(const std::filesystem::path& folder);

    // Without a run these are all empty. The Status always fits the Outline.
    bool hasRun() const;
    const OpenRun& run() const;
    const Experiment& experiment() const { return run().experiment; }
    const Outline& outline() const { return run().outline; }
    const std::shared_ptr<const Data>& data() const { return run().data; }
    const std::filesystem::path& folder() const { return run().folder; }
    const Status& status() const;
    const RunState& state() const;

    /// Whether a run is open that can be trained and steered.
    bool canSteer() const;
    bool isTraining() const;

    // Each of these ends in `runChanged`, or in `failed` with the open run unharmed.

    /// An experiment file, a run's folder or a checkpoint.
    void open(const std::filesystem::path& path, const OpenOptions& options = {});
    void openExperiment(const Experiment& experiment, const OpenOptions& options = {});
    void openExample(const Example& example, const OpenOptions& options = {});
    /// A new run that shares the first `step` steps with the open one.
    void branch(std::int64_t step);
    /// The same, with each learning rate at most a tenth of what it is now.
    void rewindWithLowerRate(std::int64_t step);
    /// A new run from the same start.
    void restart();

    /// Whether one of those is under way, and whether its run then trains at once.
    bool isOpening() const;
    bool trainsOnceOpen() const;
    void setTrainsOnceOpen(bool trains);

    /// Saves the run and lets go of it. Ends in `runChanged` or in `closeFailed`.
    void closeRun();

    void setTraining(bool training);
    void stepOnce();
    /// The most steps a second; 0 is full speed.
    void setPace(double stepsPerSecond);
    double pace() const;
    void setStepLimit(std::optional<std::int64_t> limit);

    /// Steers the run. The command is journalled and can be undone. Flags and switches show in
    /// `status` at once, and their consequences after the step that is under way.
    void send(const Command& command);
    QUndoStack& undoStack();

    /// Takes `removed` out of the entries still to come, and puts `added` in.
    void editSchedule(std::vector<ScheduleEntry> removed, std::vector<ScheduleEntry> added);
    void addNote(const QString& text);
    void saveCheckpoint();

    /// Runs `work(Session&)` on the training thread between two steps, and then `done(result)`
    /// here, unless `context` or the run has gone by then. If `work` throws, `onError` gets the
    /// message; without one, `failed` is sent. `work` must hold no Qt object, and be brief.
    template <typename Work, typename Done>
    void withSession(QObject* context, Work work, Done done,
                     std::function<void(const QString&)> onError = {}) {
        auto result = std::make_shared<std::optional<std::invoke_result_t<Work, Session&>>>();
        request(
            context, [result, work](Session& session) mutable { result->emplace(work(session)); },
            [result, done]() mutable { done(std::move(**result)); }, std::move(onError));
    }

    /// The same for `work(Trainer&)`, which may only look.
    template <typename Work, typename Done>
    void withTrainer(QObject* context, Work work, Done done,
                     std::function<void(const QString&)> onError = {}) {
        withSession(
            context, [work](Session& session) mutable { return work(session.backend()); },
            std::move(done), std::move(onError));
    }

    /// Runs `work(const Progress&)` on a thread of its own, with progress and a Cancel button in
    /// the status bar, and then `done(result)` here. If it throws, `failed` is sent with
    /// `failure` as the title.
    template <typename Work, typename Done>
    void runTask(const QString& text, const QString& failure, Work work, Done done) {
        using Result = std::invoke_result_t<Work, const Progress&>;
        auto result = std::make_shared<std::optional<Result>>();
        startTask(
            text, failure,
            [result, work](const Progress& progress) mutable { result->emplace(work(progress)); },
            [result, done]() mutable { done(std::move(**result)); });
    }

    /// The newest of the work that is under way: loading, exporting or validating.
    std::optional<TaskState> task() const;
    void cancelTask();
    /// Whether work that `runTask` began is under way.
    bool isWorking() const;

signals:
    /// Another run is open, or none. Everything has changed; `statusChanged` follows.
    void runChanged();
    /// `status` and `state`: after each command, and about ten times a second while training.
    void statusChanged();
    /// `isTraining`, `trainsOnceOpen` or `pace`.
    void trainingChanged();
    void taskChanged();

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
    void request(QObject* context, std::function<void(Session&)> work, std::function<void()> done,
                 std::function<void(const QString&)> onError);
    void startTask(const QString& text, const QString& failure,
                   std::function<void(const Progress&)> work, std::function<void()> done);

    struct Parts;
    std::unique_ptr<Parts> m_parts;
};

} // namespace thaw
