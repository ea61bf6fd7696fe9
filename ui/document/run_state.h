#pragma once

#include "core/data/data.h"
#include "core/session/session.h"

#include <filesystem>
#include <map>
#include <memory>
#include <optional>

namespace thaw {

/// What stays the same for as long as a run is open.
struct OpenRun {
    Experiment experiment;
    Outline outline;
    std::shared_ptr<const Data> data; ///< Only described, if the run lacks its data.
    std::filesystem::path folder;
    std::string name;
    std::int64_t firstStep = 0;
    CpuSettings cpu;
    Session::Access access = Session::Access::Writable;
    std::string whyReadOnly;

    /// The experiment file that it was opened from. Empty for an example, a run or a checkpoint.
    std::filesystem::path sourceFile;
    std::string exampleText;          ///< The file of the built-in example that it was opened from.
    bool fromExperimentAlone = false; ///< Its experiment is all that it takes to start it again.
};

/// Gradient norms from the metrics, for a run whose latest step was not taken in this process.
struct RecordedNorms {
    std::map<std::string, double> applied; ///< In that step, by submodel and by layer.
    std::map<std::string, double> probed;  ///< By submodel.
};

/// How far the open run is. It changes together with the Status.
struct RunState {
    std::int64_t stepsDone = 0; ///< Of a run that is followed, ahead of the Status.
    std::optional<std::int64_t> stepLimit;
    std::optional<std::int64_t> savedStep; ///< Of the latest checkpoint.
    double stepsPerSecond = 0;             ///< 0 until it has been measured.
    double secondsAStep = 0;               ///< Of work alone, without the waits that keep the pace.
    std::int64_t recordCount = 0;          ///< Of the journal.
    std::vector<ScheduleEntry> schedule;   ///< What is still to come.
    bool writtenElsewhere = false;         ///< Another process has the run open.
    RecordedNorms recorded;

    bool finished() const { return stepLimit && stepsDone >= *stepLimit; }
};

} // namespace thaw
