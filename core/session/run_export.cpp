#include "core/session/run_export.h"

#include "core/base/files.h"
#include "core/base/text.h"
#include "core/formats/file_names.h"
#include "core/formats/safetensors.h"
#include "core/record/metrics_csv.h"
#include "core/record/readers.h"
#include "core/record/safe_output.h"
#include "core/session/stored_run.h"

namespace thaw {

namespace fs = std::filesystem;

namespace {

/// The commands applied from the first checkpoint on: before the step `until`, or else all.
std::vector<ScheduleEntry> appliedCommands(const StoredRun& run, const LoadedCheckpoint& first,
                                           std::optional<std::int64_t> until) {
    Schedule schedule(first.contents, run.experiment().schedule);
    std::vector<ScheduleEntry> applied;
    for (const JournalRecord& record : run.recordsAfter(first, until)) {
        schedule.follow(record);
        if (record.kind == JournalRecord::Kind::Applied) {
            applied.push_back({record.step, record.command});
        }
    }
    // A crash may have kept the last scheduled ones from the journal.
    for (const ScheduleEntry& entry : schedule.entries()) {
        if (entry.at < until.value_or(run.lastStep())) {
            applied.push_back(entry);
        }
    }
    // The run may have gone on after a stop, and the export says where it ends.
    std::erase_if(applied,
                  [](const ScheduleEntry& entry) { return entry.command.key() == "stop"; });
    return applied;
}

/// What tells one state from another, without its tensors.
struct StateSummary {
    std::int64_t stepsDone;
    Value steering;
    std::string checksum;

    explicit StateSummary(const StreamedState& state)
        : stepsDone(state.stepsDone), steering(state.steering),
          checksum(checksumOf({state.tensors}, {})) {}

    bool operator==(const StateSummary&) const = default;
};

/// The state in which a document starts, if it can start.
std::optional<StateSummary> startOf(BackendMaker make, const Value& document,
                                    const Checkpoint& first) {
    try {
        return StateSummary(
            Sequencer(make({.experiment = experimentFrom(document, "experiment.toml"),
                            .cpu = {.threads = 1},
                            .described = &first.data}))
                .backend()
                .streamedState());
    } catch (const Error&) {
        return std::nullopt;
    }
}

/// Makes `document` start as the run did, with the help of the file `extra` if it does not.
/// Returns whether that was needed.
bool pinStart(BackendMaker make, Value& document, StoredRun& run, const LoadedCheckpoint& first,
              const fs::path& extra) {
    const StateSummary start(first.contents.state);
    if (startOf(make, document, first.contents) == start) {
        return false;
    }
    document.find("model")->erase("weights");
    document.find("model")->erase("fresh");
    document.find("training")->erase("from_checkpoint");
    const std::optional<StateSummary> bare = startOf(make, document, first.contents);
    if (bare && start.stepsDone == 0 && bare->steering == start.steering) {
        run.sequencerAt(first, StoredRun::Use::Look).writeWeights(extra);
        document.find("model")->set("weights", extra.string());
    } else {
        writeCheckpoint(extra, first.contents);
        document.find("training")->set("from_checkpoint", extra.string());
    }
    return true;
}

void requireExportable(const RunMoment& moment, const fs::path& file, std::string_view ending,
                       const RunOptions& options) {
    requireEnding(file, ending);
    requireSafeOutput(file, pathsReadByRun(moment.run, options.dataPaths));
}

} // namespace

Sequencer sequencerAt(BackendMaker make, const RunMoment& moment, const RunOptions& options,
                      Needed needed, Names* warnings) {
    const bool weightsOnly = needed != Needed::State;
    const std::optional<std::int64_t> step = moment.resolved().step;
    StoredRun run(make, moment.run, options);
    const std::int64_t target = step.value_or(run.lastStep());
    // A script's commands come before its validation, and so before its best checkpoint.
    const bool script = !abilitiesOf(run.experiment()).ownLoop;
    const LoadedCheckpoint base = run.before(target, weightsOnly || !step || script);
    const std::vector<JournalRecord> records = run.recordsAfter(base, weightsOnly ? target : step);
    std::optional<Sequencer> sequencer;
    try {
        if (base.step() < target) {
            run.requireTrainable();
            sequencer = run.sequencerAt(base, StoredRun::Use::Step, records);
        }
    } catch (const Error& error) {
        if (step) {
            throw;
        }
        run.warnings().push_back(
            fmt::format("{}. So the checkpoint of step {} stands in for step {}.", error.what(),
                        grouped(base.step()), grouped(target)));
    }
    if (sequencer) {
        run.advance(*sequencer, target);
    } else {
        sequencer = run.sequencerAt(
            base, needed == Needed::Weights ? StoredRun::Use::Weights : StoredRun::Use::Look,
            records);
    }
    sequencer->takeExpected();
    if (warnings != nullptr) {
        *warnings = run.warnings();
    }
    return std::move(*sequencer);
}

std::string worseAtEnd(const std::optional<BestStep>& best, std::int64_t stepsDone) {
    return best && best->step != stepsDone && best->clearlyBetter()
               ? fmt::format(
                     "The last step is clearly worse than step {}: {} is {:.4g}, and was {:.4g}",
                     grouped(best->step), best->metric, best->last, best->value)
               : "";
}

TrainedModel trainedModel(BackendMaker make, const RunMoment& moment, const RunOptions& options) {
    Names warnings;
    const Sequencer sequencer = sequencerAt(make, moment, options, Needed::Weights, &warnings);
    const Backend& backend = sequencer.backend();
    return {
        {backend.stepsDone(), warnings}, backend.experiment(), backend.fields(), backend.weights()};
}

Exported exportWeights(BackendMaker make, const RunMoment& moment, const fs::path& file,
                       const RunOptions& options) {
    requireExportable(moment, file, ".safetensors", options);
    Names warnings;
    const Sequencer sequencer = sequencerAt(make, moment, options, Needed::Weights, &warnings);
    sequencer.writeWeights(file, options.progress);
    return {sequencer.stepsDone(), warnings};
}

Exported exportCheckpoint(BackendMaker make, const RunMoment& moment, const fs::path& file,
                          const RunOptions& options) {
    requireExportable(moment, file, ".safetensors", options);
    Names warnings;
    const Sequencer sequencer = sequencerAt(make, moment, options, Needed::State, &warnings);
    writeCheckpoint(file, sequencer.checkpoint(), options.progress);
    return {sequencer.stepsDone(), warnings};
}

Exported exportRecorded(const RunMoment& moment, const fs::path& file, const RunOptions& options,
                        const std::function<Names(std::int64_t)>& write) {
    if (kindOfPath(moment.run) == PathKind::Checkpoint) {
        fail({moment.run.string()}, "a checkpoint holds no metrics; export them from its run");
    }
    const RunSummary run = summarizeRun(moment.run);
    requireSafeOutput(file, pathsReadByRun(moment.run, options.dataPaths));
    const std::int64_t step = moment.resolved().step.value_or(run.stepsDone);
    requireStepOfRun(moment.run, step, run.firstStep, run.stepsDone);
    const std::int64_t measured = std::max(lastMetricsStep(run.folder), run.firstStep);
    Names warnings = write(step);
    if (measured < step) {
        warnings.push_back(lostMetricsWarning(moment.run, measured));
    }
    return {std::min(step, measured), warnings};
}

Exported exportRun(BackendMaker make, const RunMoment& moment, const fs::path& file,
                   bool checkpoint, const RunOptions& options) {
    const std::string ending = endingOf(file);
    if (checkpoint || ending == ".safetensors") {
        return (checkpoint ? exportCheckpoint : exportWeights)(make, moment, file, options);
    }
    if (ending == ".toml") {
        return exportExperiment(make, moment.resolved(), file, options);
    }
    if (ending != ".csv") {
        fail({file.string()}, "expected a name that ends in .csv, .safetensors or .toml");
    }
    return exportRecorded(moment, file, options, [&](std::int64_t step) {
        return exportMetricsCsv(metricsFile(moment.run), file, step, options.progress);
    });
}

Exported exportExperiment(BackendMaker make, const RunMoment& moment, const fs::path& file,
                          const RunOptions& options) {
    requireExportable(moment, file, ".toml", options);
    StoredRun run(make, moment.run, options);
    const std::int64_t step = moment.step.value_or(run.lastStep());
    run.requireStep(step);
    const LoadedCheckpoint first = run.first();
    const std::vector<ScheduleEntry> applied = appliedCommands(run, first, moment.step);

    if (!abilitiesOf(run.experiment()).ownLoop) {
        writeFile(
            file,
            "# The commands of a script's run. Give this file to thaw.attach as its schedule.\n" +
                experimentText(Value::Table{{"format", 1}, {"schedule", toValue(applied)}}));
        return {step, run.warnings()};
    }
    if (make.make == nullptr) {
        fail({moment.run.string()},
             "is a run of Thaw's own engine, so this needs the thaw program");
    }
    Value document = run.experiment().document;
    if (document.find("training") == nullptr) {
        document.set("training", Value());
    }
    document.find("training")->set("steps", step);
    document.erase("schedule");
    const fs::path extra = unusedPath(absoluteFolder(absolute(file).parent_path()) / file.stem(),
                                      ".start.safetensors");
    const Readers readers = readersAllowed(pathsReadByRun(moment.run, options.dataPaths), file);
    if (pinStart(make, document, run, first, extra)) {
        run.warnings().push_back(
            fmt::format("The experiment starts from {}: keep that file too.", extra.string()));
    }
    if (!applied.empty()) {
        document.set("schedule", toValue(applied));
    }
    const Names kernels = kernelsAlong(first, run.recordsAfter(first, step));
    std::string heading =
        fmt::format("Trains to the same bits as its run with --kernels {}.", kernels[0]);
    if (first.contents.misread != decltype(first.contents.misread){}) {
        heading = "May train otherwise than its run, which an earlier version of Thaw made.";
        run.warnings().push_back(heading);
    } else if (std::ranges::count(kernels, kernels[0]) < std::ssize(kernels)) {
        heading =
            "The run changed its kernels on the way, so only a replay gives the same last bits.";
        run.warnings().push_back(heading);
    }
    writeFile(file, fmt::format("# {}\n{}", heading, experimentText(document)), readers);
    return {step, run.warnings()};
}

} // namespace thaw
