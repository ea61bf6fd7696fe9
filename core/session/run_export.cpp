#include "core/session/run_export.h"

#include "core/base/files.h"
#include "core/base/text.h"
#include "core/data/data.h"
#include "core/formats/safetensors.h"
#include "core/session/run_cpu.h"
#include "core/session/safe_output.h"
#include "core/session/stored_run.h"

namespace thaw {

namespace fs = std::filesystem;

namespace {

/// The run at that moment. With `weightsOnly`, commands at its step may have been applied.
Course courseOfMoment(StoredRun& run, std::optional<std::int64_t> step, bool weightsOnly) {
    const std::int64_t target = step.value_or(run.lastStep());
    const LoadedCheckpoint base = run.before(target, weightsOnly || !step);
    const std::vector<JournalRecord> records = run.recordsAfter(base, weightsOnly ? target : step);
    std::shared_ptr<const Data> data;
    try {
        if (base.step() < target) {
            run.requireTrainable();
            data = run.loadData();
        }
    } catch (const Error& error) {
        if (step) {
            throw;
        }
        run.warnings().push_back(
            fmt::format("{}. So the checkpoint of step {} stands in for step {}.", error.what(),
                        grouped(base.step()), grouped(target)));
    }
    Course course = run.courseAt(base, data, records);
    if (data != nullptr) {
        run.advance(course, target);
    }
    course.takeExpected();
    return course;
}

/// The commands applied from the first checkpoint on: before the step `until`, or else all.
std::vector<ScheduleEntry> appliedCommands(const StoredRun& run, const LoadedCheckpoint& first,
                                           std::optional<std::int64_t> until) {
    Schedule schedule(first.contents.schedule, run.experiment().schedule);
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
std::optional<StateSummary> startOf(const Value& document, const Checkpoint& first) {
    try {
        return StateSummary(Course(experimentFrom(document, "experiment.toml"),
                                   Data::described(first.data), {.threads = 1})
                                .trainer()
                                .streamedState());
    } catch (const Error&) {
        return std::nullopt;
    }
}

/// Makes `document` start as the run did, with the help of the file `extra` if it does not.
/// Returns whether that was needed.
bool pinStart(Value& document, StoredRun& run, const LoadedCheckpoint& first,
              const fs::path& extra) {
    const StateSummary start(first.contents.state);
    if (startOf(document, first.contents) == start) {
        return false;
    }
    document.find("model")->erase("weights");
    document.find("model")->erase("fresh");
    document.find("training")->erase("from_checkpoint");
    const std::optional<StateSummary> bare = startOf(document, first.contents);
    if (bare && start.stepsDone == 0 && bare->steering == start.steering) {
        writeWeights(extra, run.courseAt(first, nullptr).trainer().streamedWeights());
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

TrainedModel trainedModel(const RunMoment& moment, const RunOptions& options) {
    StoredRun run(moment.run, options);
    const Course course = courseOfMoment(run, moment.step, true);
    return {{course.stepsDone(), run.warnings()},
            run.experiment(),
            run.newest().contents.data,
            course.trainer().weights()};
}

Exported exportWeights(const RunMoment& moment, const fs::path& file, const RunOptions& options) {
    requireExportable(moment, file, ".safetensors", options);
    StoredRun run(moment.run, options);
    const Course course = courseOfMoment(run, moment.step, true);
    writeWeights(file, course.trainer().streamedWeights(), course.split(), options.progress);
    return {course.stepsDone(), run.warnings()};
}

Exported exportCheckpoint(const RunMoment& moment, const fs::path& file,
                          const RunOptions& options) {
    requireExportable(moment, file, ".safetensors", options);
    StoredRun run(moment.run, options);
    const Course course = courseOfMoment(run, moment.step, false);
    writeCheckpoint(file, course.checkpoint(), options.progress);
    return {course.stepsDone(), run.warnings()};
}

Exported exportExperiment(const RunMoment& moment, const fs::path& file,
                          const RunOptions& options) {
    requireExportable(moment, file, ".toml", options);
    StoredRun run(moment.run, options);
    const std::int64_t step = moment.step.value_or(run.lastStep());
    run.requireStep(step);
    const LoadedCheckpoint first = run.first();
    const std::vector<ScheduleEntry> applied = appliedCommands(run, first, moment.step);

    Value document = run.experiment().document;
    if (document.find("training") == nullptr) {
        document.set("training", Value());
    }
    document.find("training")->set("steps", step);
    document.erase("schedule");
    const fs::path extra = unusedPath(absoluteFolder(absolute(file).parent_path()) / file.stem(),
                                      ".start.safetensors");
    if (pinStart(document, run, first, extra)) {
        run.warnings().push_back(
            fmt::format("The experiment starts from {}: keep that file too.", extra.string()));
    }
    if (!applied.empty()) {
        document.set("schedule", toValue(applied));
    }
    const std::vector<CpuSettings> engines = enginesAlong(first, run.recordsAfter(first, step));
    std::string heading =
        fmt::format("Trains to the same bits as its run with {}.", cpuOptions(engines[0]));
    if (const Names& misread = first.contents.misread; !misread.empty()) {
        heading =
            fmt::format("Trains otherwise than its run, in which {}.", fmt::join(misread, "; "));
        std::ranges::replace(heading, '\n', ' ');
        run.warnings().push_back(heading);
    } else if (!std::ranges::all_of(
                   engines, [&](const auto& each) { return givesSameBits(each, engines[0]); })) {
        heading = "The run changed its threads or kernels on the way, so only a replay gives the "
                  "same last bits.";
        run.warnings().push_back(heading);
    }
    writeFile(file, fmt::format("# {}\n{}", heading, experimentText(document)));
    return {step, run.warnings()};
}

} // namespace thaw
