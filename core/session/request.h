#pragma once

#include "core/base/tensor.h"
#include "core/record/best_step.h"
#include "core/steer/schedule_entry.h"
#include "core/steer/status.h"

namespace thaw {

/// All that the window or `thaw send` asks of a run. It is data: within a process it crosses a
/// queue, and between two it is a file in the run's folder.
struct Request {
    /// With each kind's argument.
    enum class Kind {
        Command, ///< Its table.
        Edit,    ///< Of the schedule: the lists "removed" and "added". To tell equal entries apart,
                 ///< "behind" may say how many follow each that is removed.
        Limit,   ///< The last step, or false for none.
        Note,    ///< Its text.
        Continue,
        Step,
        Save,
        // The next six leave a run that nobody trains as it is.
        Pause,
        Pace,   ///< The most steps a second; 0 is full speed.
        Report, ///< Only has the run's files and its report brought up to date.
        Secure, ///< Has an automatic checkpoint written.
        Probe,  ///< Names. See live_trial.h for these two.
        Trial,
        // The rest only look, and are answered in the process that asks.
        Weights,   ///< A name.
        Gradients, ///< A name.
        Evaluate,  ///< The names of the outputs. The inputs are in `tensors`.
    };

    Kind kind = Kind::Report;
    Value argument;
    TensorMap tensors;
    std::optional<std::int64_t> step; ///< At which to look. Absent: the last.

    static Request of(const Command& command) { return {Kind::Command, command.table()}; }

    bool changesRun() const { return kind < Kind::Pause; }
    bool onlyLooks() const { return kind >= Kind::Weights; }
};

struct Reply {
    std::string error;     ///< If there is one, the request has had no effect and never will.
    std::int64_t step = 0; ///< The steps that were done when it took effect.
    std::string file;      ///< That was written.
    TensorMap tensors;
    double seconds = 0; ///< For which a look kept the back end.
    Value answer;       ///< To a Probe or a Trial.
    bool cancelled = false;
    bool unattended = false; ///< Nobody has the run open for training, so nothing was done.
};

/// How far a run is.
struct RunState {
    std::int64_t stepsDone = 0;
    std::optional<std::int64_t> stepLimit;
    std::int64_t savedStep = 0; ///< Of the latest checkpoint.
    bool training = false;
    double pace = 0;
    double stepsPerSecond = 0;           ///< 0 until it has been measured.
    double secondsAStep = 0;             ///< Of work alone, without the waits that keep the pace.
    std::int64_t recordCount = 0;        ///< Of the journal.
    std::vector<ScheduleEntry> schedule; ///< What is still to come.
    bool writtenElsewhere = false;       ///< Another process has the run open.
    std::string watching;                ///< How near the first rule is, in words.
    std::optional<BestStep> best;
    bool lends = false; ///< Whoever trains it can be asked for trials and probes.
    /// Before the last command that changed what trains; 0 if that is not known.
    double secondsAStepBefore = 0;
    std::int64_t peakBytes = 0; ///< Since that command.
    std::int64_t peakBytesBefore = 0;

    bool finished() const { return stepLimit && stepsDone >= *stepLimit; }
    bool operator==(const RunState&) const = default;
};

/// A run between two steps. One that shows a request's effect always comes before its reply.
struct Report {
    Status status;
    RunState state;
};

} // namespace thaw
