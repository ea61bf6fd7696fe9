#include "core/base/files.h"
#include "core/base/text.h"
#include "core/data/data.h"
#include "core/session/new_run.h"
#include "core/session/run_cpu.h"
#include "core/session/session_parts.h"
#include "core/session/stored_run.h"

#include <algorithm>

namespace thaw {

namespace fs = std::filesystem;

namespace {

/// The data of a run that was to be resumed is missing or has changed.
class NoRunData : public Error {
public:
    using Error::Error;
};

/// The first checkpoint of a stored run, for a new one that begins as it did.
Checkpoint firstCheckpointOf(const StoredRun& source) {
    Checkpoint first = source.first().contents;
    first.experiment = experimentText(source.experiment().document);
    return first;
}

/// What a branch at `step` keeps of a journal, and then the records that it has made itself.
std::vector<JournalRecord> branchJournal(const StoredRun& source, std::int64_t step,
                                         const std::vector<JournalRecord>& own) {
    std::vector<JournalRecord> journal;
    std::ranges::copy_if(source.journal(), std::back_inserter(journal),
                         [&](const JournalRecord& record) { return record.step < step; });
    journal.insert(journal.end(), own.begin(), own.end());
    return journal;
}

std::optional<std::int64_t> finalStepLimit(const StoredRun& source) {
    std::optional<std::int64_t> limit = source.newest().contents.stepLimit;
    for (const JournalRecord& record : source.journal()) {
        if (record.kind == JournalRecord::Kind::StepLimit &&
            record.number >= source.newest().contents.records) {
            limit = record.stepLimit;
        }
    }
    return limit;
}

void copyMetricsOrWarn(StoredRun& source, const fs::path& run, std::int64_t step,
                       const Progress& progress) {
    try {
        copyMetrics(metricsFile(source.path()), metricsFile(run), step, progress);
    } catch (const WriteError&) {
        throw;
    } catch (const Error& error) {
        source.warnings().push_back(
            fmt::format("{}. The branch begins without metrics.", error.what()));
    }
}

} // namespace

std::unique_ptr<Session> Session::writing(const fs::path& run, Course course,
                                          std::unique_ptr<RunLock> lock, std::uint64_t journalBytes,
                                          Names warnings,
                                          std::optional<std::int64_t> checkpointStep) {
    auto parts = std::make_unique<Parts>(run, std::move(course));
    parts->recorder =
        std::make_unique<Recorder>(parts->folder, std::move(lock), parts->course, journalBytes,
                                   checkpointStep.value_or(parts->course.stepsDone()));
    parts->warnings = std::move(warnings);
    return std::unique_ptr<Session>(new Session(std::move(parts)));
}

std::unique_ptr<Session> Session::begin(Course course, const fs::path& folder) {
    std::unique_ptr<RunLock> lock = NewRun(folder, course.checkpoint(), course.trainer().columns())
                                        .finish(course.trainer().experiment().name);
    const Names notes = course.trainer().notes();
    std::unique_ptr<Session> session =
        writing(folder, std::move(course), std::move(lock), 0, notes);
    session->m_parts->untouched = true;
    return session;
}

std::unique_ptr<Session> Session::create(const Experiment& experiment, const fs::path& folder,
                                         const RunOptions& options) {
    requireFreeFolder(folder);
    Experiment kept = experiment;
    auto data = loadKeepingSplit(kept, options.progress, options.cpu.threads);
    return begin({std::move(kept), std::move(data), options.cpu}, folder);
}

std::unique_ptr<Session> Session::createAdopting(const Experiment& experiment,
                                                 const TensorMap& weights,
                                                 const std::optional<KeptSplit>& split,
                                                 const fs::path& folder,
                                                 const RunOptions& options) {
    requireFreeFolder(folder);
    Experiment kept = experiment;
    auto data = loadKeepingSplit(kept, options.progress, options.cpu.threads, split);
    return begin({std::move(kept), std::move(data), options.cpu, &weights}, folder);
}

std::unique_ptr<Session> Session::fromCheckpoint(const fs::path& checkpoint, const fs::path& folder,
                                                 const RunOptions& options) {
    requireFreeFolder(folder);
    StoredRun source(checkpoint, options);
    source.requireTrainable();
    Course course = source.courseAt(source.newest(), source.loadData());
    course.forgetJournal();
    std::unique_ptr<Session> session = begin(std::move(course), folder);
    session->m_parts->warnings = source.warnings();
    return session;
}

std::unique_ptr<Session> Session::branch(const fs::path& run, std::int64_t step,
                                         const fs::path& folder, const RunOptions& options) {
    requireFreeFolder(folder);
    StoredRun source(run, options);
    source.requireTrainable();
    if (kindOfPath(run) == PathKind::Checkpoint) {
        source.requireStep(step);
        return fromCheckpoint(run, folder, options);
    }
    const LoadedCheckpoint base = source.before(step);
    const std::vector<JournalRecord> records = source.recordsAfter(base, step);
    Course course = source.ownCourseAt(base, source.loadData(), records);
    const std::vector<JournalRecord> own = source.advance(course, step);

    NewRun twig(folder, firstCheckpointOf(source), course.trainer().columns());
    twig.add([&](const fs::path& draft) {
        writeCheckpoint(checkpointFile(draft, {step}), course.checkpoint());
        copyMetricsOrWarn(source, draft, step, options.progress);
    });
    const RunManifest& parent = source.manifest();
    std::unique_ptr<RunLock> lock =
        twig.finish(fmt::format("{}, from step {}", source.experiment().name, grouped(step)),
                    branchJournal(source, step, own), RunParent{parent.id, parent.name, step});
    std::unique_ptr<Session> session = writing(folder, std::move(course), std::move(lock),
                                               file_size(journalFile(folder)), source.warnings());
    session->goOnWith(options.cpu, enginesAlong(base, records).back());
    // It is to go as far as its parent was last told to.
    if (const auto limit = finalStepLimit(source); !limit || *limit >= step) {
        session->setStepLimit(limit);
    }
    return session;
}

std::unique_ptr<Session> Session::replay(const fs::path& run, const fs::path& folder,
                                         const RunOptions& options) {
    requireFreeFolder(folder);
    readManifest(run);
    StoredRun source(run, options);
    source.requireTrainable();
    const LoadedCheckpoint first = source.first();
    std::vector<JournalRecord> records = source.recordsAfter(first);
    Course course = source.courseAt(first, source.loadData(), records);
    // The new journal names the threads and kernels that are really used.
    records.assign(course.expected().begin(), course.expected().end());
    std::unique_ptr<RunLock> lock = NewRun(folder, course.checkpoint(), course.trainer().columns())
                                        .finish(source.manifest().name + ", replayed", records);
    std::unique_ptr<Session> session =
        writing(folder, std::move(course), std::move(lock), file_size(journalFile(folder)), {});
    RecordedRows rows(metricsFile(run), session->trainer().columns());
    session->catchUp(source.lastStep(), options.progress, &rows);
    source.warnOfDifference(rows);
    Names& warnings = session->m_parts->warnings;
    warnings.insert(warnings.begin(), source.warnings().begin(), source.warnings().end());
    return session;
}

std::unique_ptr<Session> Session::resume(const fs::path& run, const RunOptions& options) {
    readManifest(run); // No lock file is left in a folder that is not a run.
    auto lock = std::make_unique<RunLock>(run);
    StoredRun stored(run, options);
    stored.requireTrainable();
    const std::vector<JournalRecord> records = stored.recordsAfter(stored.newest());
    std::shared_ptr<const Data> data;
    try {
        data = stored.loadData();
    } catch (const Error& error) {
        throw NoRunData(error.place(), error.cause());
    }
    Course course = stored.ownCourseAt(stored.newest(), std::move(data), records);
    // The rows that were recorded stay as they are.
    const std::vector<JournalRecord> unrecorded = stored.advance(course, lastMetricsStep(run));
    const bool migrated = stored.newest().contents.format < kStoredFormat;
    if (stored.manifest().damaged || migrated) {
        RunManifest manifest = stored.manifest();
        manifest.created = manifest.damaged ? secondsSince1970() : manifest.created;
        writeManifest(run, manifest);
    }
    if (!options.dataPaths.empty() || migrated) {
        writeRunExperiment(run, experimentText(stored.experiment().document));
    }
    std::unique_ptr<Session> session =
        writing(run, std::move(course), std::move(lock), stored.journalReader().intactBytes(),
                stored.warnings(), stored.newest().step());
    for (const JournalRecord& record : unrecorded) {
        session->m_parts->recorder->journal().add(record);
    }
    session->catchUp(stored.lastStep(), options.progress);
    session->goOnWith(options.cpu, enginesAlong(stored.newest(), records).back());
    return session;
}

std::unique_ptr<Session> Session::open(const fs::path& run, const RunOptions& options) {
    Access access = Access::Unwritable;
    std::string why;
    try {
        return resume(run, options);
    } catch (const RunInUse& error) {
        access = Access::InUse;
        why = error.cause();
    } catch (const NoRunData& error) {
        access = Access::NoData;
        why = error.what();
    } catch (const Error& error) {
        why = error.what(); // If it cannot be read either, that is thrown again below.
    }
    StoredRun stored(run, options);
    std::shared_ptr<const Data> data;
    try {
        data = access == Access::NoData ? nullptr : stored.loadData();
    } catch (const Error& error) {
        stored.warnings().push_back(fmt::format("{}.", error.what()));
    }
    auto parts = std::make_unique<Parts>(run, stored.courseAt(stored.newest(), std::move(data)));
    parts->access = access;
    parts->whyReadOnly = why;
    parts->warnings = stored.warnings();
    parts->shown.saved = stored.newest().file != checkpointFile(run, parts->shown);
    std::unique_ptr<Session> session(new Session(std::move(parts)));
    session->refresh();
    return session;
}

void Session::catchUp(std::int64_t step, const Progress& progress, RecordedRows* rows) {
    StepReporter reporter(progress, stepsDone(), step);
    while (stepsDone() < step) {
        reporter.reached(stepsDone());
        this->step();
        if (rows != nullptr) {
            rows->compare(stepsDone(), trainer().row());
        }
    }
    // The checkpoint is of the state before the commands here, from which a branch can start.
    m_parts->recorder->secure();
    m_parts->course.takeExpected();
}

void Session::goOnWith(const CpuSettings& asked, const CpuSettings& recorded) {
    const CpuSettings cpu = engineInPlaceOf(recorded, asked);
    if (givesSameBits(cpu, recorded)) {
        return;
    }
    // The trainer comes first, so that nothing is journalled that cannot be had.
    JournalRecord record = m_parts->course.nextRecord(JournalRecord::Kind::Cpu);
    record.threads = cpu.threads;
    record.kernels = cpu.kernels;
    m_parts->course.take(record);
    m_parts->recorder->journal().add(record);
    m_parts->recorder->journal().sync();
    m_parts->warnings.push_back(fmt::format(
        "The run used {}, and goes on with {}, so the last bits of its numbers may differ. A "
        "replay makes the same change at step {}.",
        cpuOptions(recorded), cpuOptions(cpu), grouped(stepsDone())));
}

bool Session::refresh() {
    Parts& parts = *m_parts;
    if (parts.recorder != nullptr) {
        return false;
    }
    bool changed = false;
    const std::vector<CheckpointEntry> checkpoints = listCheckpoints(parts.folder);
    if (!checkpoints.empty() && checkpoints.back() > parts.shown) {
        parts.shown = checkpoints.back();
        const fs::path file = checkpointFile(parts.folder, parts.shown);
        try {
            const Checkpoint checkpoint = readCheckpoint(file);
            parts.course.restore(checkpoint, {file.string()});
            std::erase_if(parts.followed,
                          [&](const auto& record) { return record.number < checkpoint.records; });
            changed = true;
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): the one before stays on show.
        }
    }
    std::ranges::move(parts.follower.read(), std::back_inserter(parts.followed));
    for (auto record = std::ranges::lower_bound(parts.followed, parts.course.records(), {},
                                                &JournalRecord::number);
         record != parts.followed.end(); ++record) {
        if (record->kind == JournalRecord::Kind::Cpu) {
            // It takes no steps, and so keeps its trainer.
            record->threads = trainer().cpu().threads;
            record->kernels = trainer().cpu().kernels;
        }
        parts.course.take(*record);
        changed = true;
    }
    return changed;
}

} // namespace thaw
