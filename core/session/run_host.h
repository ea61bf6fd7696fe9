#pragma once

#include "core/session/driver.h"
#include "core/session/request_files.h"
#include "core/session/run_view.h"

#include <list>

namespace thaw {

/// What stays the same for as long as a run is open.
struct RunFacts {
    Experiment experiment;
    Outline outline;
    Abilities abilities;
    std::shared_ptr<const Data> data; ///< Only described, if the run lacks it. A script has none.
    std::filesystem::path folder;
    std::string name;
    std::int64_t firstStep = 0;
    CpuSettings cpu;
    std::string
        whyUntrainable; ///< By this process. It can still be steered while another trains it.
    bool lacksData = false;
};

/// Answers requests about one run, wherever it is trained. It trains a run of its own; it passes
/// requests on to another process that trains it; and a run that nobody trains it only looks at,
/// until a request would change it. One thread uses it at a time.
class RunHost {
public:
    /// Why training stopped by itself.
    enum class Halt { Diverged, WriteFailed, Failed };

    struct Listener {
        std::function<void(const Report&, Names warnings)> reported;
        std::function<void(Halt, std::string)> halted;
        /// A script has named new losses, or has gone back to a checkpoint. A report follows.
        std::function<void(RunFacts)> changed;
        /// Of validations and of getting ready to look, which the run can do without.
        Progress progress;
        /// Of taking over a stored run, for which a request waits.
        Progress resuming;
    };

    using Answer = std::function<void(Reply)>;

    /// Of a new run, which is removed again if it is left untouched and `keep` is not called.
    RunHost(BackendMaker make, std::unique_ptr<Session> session, CpuSettings cpu);
    /// Of a stored run.
    RunHost(BackendMaker make, const std::filesystem::path& run, const RunOptions& options);
    ~RunHost();
    RunHost(const RunHost&) = delete;
    RunHost& operator=(const RunHost&) = delete;

    void keep() { m_disposable = false; }
    RunFacts facts();

    /// Call it before the rest. The first report follows at once. See Driver for `holdSchedule`.
    void listen(Listener listener, bool holdSchedule = false);

    /// `answer` is called once, from here or from `work`.
    void serve(const Request& request, const Answer& answer);

    /// Takes steps until `interrupted` says so, or looks what another process has done. Returns the
    /// seconds after which to call it again.
    double work(const std::function<bool()>& interrupted);

    /// Saves a run of its own and lets go of it. If that throws, it is still open. A run that
    /// another process trains goes on.
    void close();

private:
    Backend& backend();
    Backend& backendAt(std::optional<std::int64_t> step);
    bool lagsBehind(const Request& request);
    void drive(bool holdSchedule);
    void takeOver();
    Reply look(const Request& request);
    void pass(const Request& request, const Answer& answer);
    double train(const std::function<bool()>& interrupted);
    double follow();
    void giveAnswers();

    BackendMaker m_make;
    CpuSettings m_cpu;
    Listener m_listener;
    bool m_disposable = false;
    double m_pace = 0; ///< For when the run becomes its own.

    // It has either a view, or a session with its driver.
    std::unique_ptr<RunView> m_view;
    std::unique_ptr<Session> m_session;
    std::unique_ptr<Driver> m_driver;

    /// The run at a step that neither of those is at.
    std::optional<Sequencer> m_replayed;

    std::list<std::pair<SentRequest, Answer>> m_sent;
    std::vector<std::pair<Reply, Answer>> m_answers; ///< They wait for the next report.
    double m_nextFollow = 0;
    double m_nextGreeting = 0;
    std::filesystem::file_time_type m_folderTime;
    std::size_t m_losses = 0;
    std::optional<std::pair<RunState, Steering>> m_followed; ///< As last reported.
};

} // namespace thaw
