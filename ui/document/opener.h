#pragma once

#include "core/session/run_host.h"
#include "ui/jobs/job.h"

#include <QCoreApplication>
#include <QPointer>

namespace thaw {

class Controller;
struct Example;

/// What may be chosen when a run is opened.
struct OpenOptions {
    /// Of the run that is made. Empty: a fresh one in the runs folder, which is removed again if
    /// the run is left untouched.
    std::filesystem::path folder;
    bool start = false; ///< Train as soon as it is open.
    /// An experiment starts with the open run's weights that fit, and with what its clicks have
    /// set.
    bool keepWeights = false;
    std::optional<std::int64_t> weightsStep; ///< Whose weights those are. Absent: the last.
    /// Is told, in place of the controller's `failed`, why the kept weights do not go with the
    /// data.
    std::function<void(const Error&)> weightsRefused;
    Names dataPaths; ///< As in RunOptions.
    /// A pace that suits this experiment. It lasts until another is opened.
    std::optional<double> pace;
};

/// Opens and makes the runs that a Controller shows. Each way ends in the controller's
/// `runChanged`, or in its `failed` with the open run unharmed.
class Opener {
    Q_DECLARE_TR_FUNCTIONS(Opener)

public:
    Opener(Controller& controller, std::filesystem::path runsFolder, CpuSettings cpu);

    const std::filesystem::path& runsFolder() const { return m_runsFolder; }
    void setRunsFolder(const std::filesystem::path& folder) { m_runsFolder = folder; }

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

    /// Saves the run and lets go of it. Ends in `runChanged` or in `closeFailed`.
    void closeRun();

    /// Whether a run is on its way, and whether that then trains at once.
    bool isOpening() const;
    bool trainsOnceOpen() const { return isOpening() && m_trainsOnceOpen; }
    void setTrainsOnceOpen(bool trains);

    /// The experiment file that has just failed to open, once.
    std::filesystem::path takeUnopened() {
        return isOpening() ? std::filesystem::path() : std::exchange(m_unopened, {});
    }

    /// Whether a task other than that is under way.
    bool isWorking() const;

    /// Where the open run came from. Both are empty for a stored run or a checkpoint.
    const std::filesystem::path& sourceFile() const { return m_source.file; }
    const std::string& exampleText() const { return m_source.exampleText; }

private:
    struct Source {
        std::filesystem::path file;
        std::string exampleText;
        bool experimentAlone = false; ///< Its experiment is all that it takes to start it again.
    };

    struct Opening {
        QString text;
        QString failure;
        /// Is called off the GUI thread.
        std::function<std::shared_ptr<RunHost>(const RunOptions&)> host;
        OpenOptions options;
        Source source;
        bool holdSchedule = false;
        std::function<void()> then;
    };

    /// Gives the folder of a new run by its name, on any thread.
    std::function<std::filesystem::path(std::string_view)> placer(const OpenOptions& options) const;
    void begin(const Opening& opening);
    void settleIn(const Opening& opening, const std::string& nameBefore, double paceBefore);
    void create(const QString& name, const std::function<Experiment()>& read,
                const OpenOptions& options, Source source);
    void branch(const QString& text, std::int64_t step, bool holdSchedule,
                std::function<void()> then = {});

    Controller& m_controller;
    std::filesystem::path m_runsFolder;
    CpuSettings m_cpu;
    Source m_source;
    std::filesystem::path m_unopened;
    QPointer<Job> m_job;
    bool m_trainsOnceOpen = false;
    std::optional<double>
        m_suggestedPace; ///< By an example, and so not meant for other experiments.
};

} // namespace thaw
