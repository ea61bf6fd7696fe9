#include "core/base/files.h"
#include "core/base/text.h"
#include "core/record/checkpoint_store.h"
#include "core/record/new_run.h"
#include "core/record/safe_output.h"
#include "core/session/request_files.h"
#include "core/session/session.h"
#include "core/session/stored_run.h"

#include <algorithm>

namespace thaw {

namespace fs = std::filesystem;

namespace {

/// The first checkpoint of a stored run, for a new one that begins as it did.
Checkpoint firstCheckpointOf(const StoredRun& source) {
    Checkpoint first = source.first().contents;
    first.experiment = experimentText(source.experiment().document);
    std::ranges::move(pathsReadBy(source.experiment()), std::back_inserter(first.sources));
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

/// The end that a run was last given. A stop is a command, and so no part of this.
std::optional<std::int64_t> finalStepLimit(const StoredRun& source, const Checkpoint& base) {
    std::optional<std::int64_t> limit = base.stepLimit;
    for (const JournalRecord& record : source.journal()) {
        if (record.kind == JournalRecord::Kind::StepLimit && record.number >= base.records) {
            limit = record.stepLimit;
        }
    }
    return limit;
}

/// Writes on in a run that has just been made at the sequencer's step.
std::unique_ptr<Session> sessionIn(const fs::path& run, Sequencer sequencer,
                                   std::unique_ptr<RunLock> lock, Names warnings) {
    const std::int64_t step = sequencer.stepsDone();
    return std::make_unique<Session>(run, std::move(sequencer), std::move(lock),
                                     file_size(journalFile(run)), step, std::move(warnings));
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

/// Trains up to the last recorded row. A crash may have kept the best of those steps from the disk.
std::vector<JournalRecord> advanceKeepingBest(StoredRun& run, Sequencer& sequencer) {
    std::vector<JournalRecord> unrecorded;
    const std::optional<BestStep> best = findBestStep(run.path(), run.experiment());
    if (best && best->step > sequencer.stepsDone()) {
        unrecorded = run.advance(sequencer, best->step);
        if (unrecorded.empty()) { // No checkpoint may be ahead of the journal.
            storeCheckpoint(run.path(), {.step = best->step, .best = true}, sequencer.checkpoint());
        }
    }
    std::ranges::move(run.advance(sequencer, lastMetricsStep(run.path())),
                      std::back_inserter(unrecorded));
    return unrecorded;
}

/// Gives a branch the checkpoint of the best step that it shares, if its parent has that.
void copyBestCheckpoint(StoredRun& source, const fs::path& run, std::int64_t step) {
    const std::optional<BestStep> best = findBestStep(source.path(), source.experiment(), step);
    if (best && best->step < step) {
        LoadedCheckpoint loaded = source.before(best->step, true);
        if (loaded.step() == best->step) {
            loaded.contents.experiment = experimentText(source.experiment().document);
            storeCheckpoint(run, {.step = best->step, .best = true}, loaded.contents);
        }
    }
}

} // namespace

std::unique_ptr<Session> Session::begin(Sequencer sequencer, const fs::path& folder) {
    sequencer.forgetJournal();
    std::unique_ptr<RunLock> lock =
        NewRun(folder, sequencer.checkpoint(), sequencer.backend().columns())
            .finish(sequencer.backend().experiment().name);
    const Names notes = sequencer.backend().notes();
    std::unique_ptr<Session> session =
        sessionIn(folder, std::move(sequencer), std::move(lock), notes);
    session->m_untouched = true;
    return session;
}

std::unique_ptr<Session> Session::create(BackendMaker make, const Experiment& experiment,
                                         const fs::path& folder, const RunOptions& options,
                                         const KeptWeights* kept) {
    requireFreeFolder(folder);
    return begin(Sequencer::start(make, experiment, options, kept), folder);
}

std::unique_ptr<Session> Session::fromCheckpoint(BackendMaker make, const fs::path& checkpoint,
                                                 const fs::path& folder,
                                                 const RunOptions& options) {
    requireFreeFolder(folder);
    StoredRun source(make, checkpoint, options);
    source.requireTrainable();
    Sequencer sequencer = source.sequencerAt(source.newest(), StoredRun::Use::Step);
    std::unique_ptr<Session> session = begin(std::move(sequencer), folder);
    session->m_warnings = source.warnings();
    return session;
}

std::unique_ptr<Session> Session::branch(BackendMaker make, const fs::path& run, std::int64_t step,
                                         const fs::path& folder, const RunOptions& options) {
    requireFreeFolder(folder);
    StoredRun source(make, run, options);
    source.requireTrainable();
    if (kindOfPath(run) == PathKind::Checkpoint) {
        source.requireStep(step);
        return fromCheckpoint(make, run, folder, options);
    }
    const LoadedCheckpoint base = source.before(step);
    const std::vector<JournalRecord> records = source.recordsAfter(base, step);
    Sequencer sequencer = source.ownSequencerAt(base, records);
    const std::vector<JournalRecord> own = source.advance(sequencer, step);

    NewRun twig(folder, firstCheckpointOf(source), sequencer.backend().columns());
    twig.add([&](const fs::path& draft) {
        storeCheckpoint(draft, {step}, sequencer.checkpoint());
        copyMetricsOrWarn(source, draft, step, options.progress);
        copyBestCheckpoint(source, draft, step);
    });
    const RunManifest& parent = source.manifest();
    std::unique_ptr<RunLock> lock =
        twig.finish(fmt::format("{}, from step {}", source.experiment().name, grouped(step)),
                    branchJournal(source, step, own), RunParent{parent.id, parent.name, step});
    std::unique_ptr<Session> session =
        sessionIn(folder, std::move(sequencer), std::move(lock), source.warnings());
    session->goOnWith(options.cpu.kernels, kernelsAlong(base, records).back());
    // It is to go as far as its parent was last told to.
    if (const auto limit = finalStepLimit(source, base.contents); !limit || *limit >= step) {
        session->setStepLimit(limit);
    }
    return session;
}

std::unique_ptr<Session> Session::replay(BackendMaker make, const fs::path& run,
                                         const fs::path& folder, const RunOptions& options) {
    requireFreeFolder(folder);
    readManifest(run);
    StoredRun source(make, run, options);
    source.requireTrainable();
    const LoadedCheckpoint first = source.first();
    std::vector<JournalRecord> records = source.recordsAfter(first);
    Sequencer sequencer = source.sequencerAt(first, StoredRun::Use::Step, records);
    // The new journal names the kernels that are really used.
    records.assign(sequencer.expected().begin(), sequencer.expected().end());
    std::unique_ptr<RunLock> lock =
        NewRun(folder, sequencer.checkpoint(), sequencer.backend().columns())
            .finish(source.manifest().name + ", replayed", records);
    std::unique_ptr<Session> session = sessionIn(folder, std::move(sequencer), std::move(lock), {});
    RecordedRows rows(metricsFile(run), session->backend().columns());
    session->catchUp(source.lastStep(), options.progress, &rows);
    source.warnOfDifference(rows);
    Names& warnings = session->m_warnings;
    warnings.insert(warnings.begin(), source.warnings().begin(), source.warnings().end());
    return session;
}

std::unique_ptr<Session> Session::resume(BackendMaker make, const fs::path& run,
                                         const RunOptions& options) {
    readManifest(run); // No lock file is left in a folder that is not a run.
    auto lock = std::make_unique<RunLock>(run);
    dropStaleRequests(run);
    StoredRun stored(make, run, options);
    stored.requireTrainable();
    const std::vector<JournalRecord> records = stored.recordsAfter(stored.newest());
    Sequencer sequencer = stored.ownSequencerAt(stored.newest(), records);
    stored.upgradeFolder();
    // The rows that were recorded stay as they are.
    const std::vector<JournalRecord> unrecorded = advanceKeepingBest(stored, sequencer);
    auto session = std::make_unique<Session>(run, std::move(sequencer), std::move(lock),
                                             stored.journalReader().intactBytes(),
                                             stored.newest().step(), stored.warnings());
    for (const JournalRecord& record : unrecorded) {
        session->m_recorder->journal().add(record);
    }
    session->catchUp(stored.lastStep(), options.progress);
    session->goOnWith(options.cpu.kernels, kernelsAlong(stored.newest(), records).back());
    return session;
}

void Session::catchUp(std::int64_t step, const Progress& progress, RecordedRows* rows) {
    m_replayed = rows;
    stepUpTo(step, m_sequencer, progress, [&] {
        const std::int64_t before = stepsDone();
        this->step();
        if (rows != nullptr && stepsDone() > before) {
            rows->compare(stepsDone(), backend().row());
        }
    });
    m_replayed = nullptr;
    // The checkpoint is of the state before the commands here, from which a branch can start.
    m_recorder->secure();
    m_sequencer.takeExpected();
    noticeEnd();
}

void Session::goOnWith(const std::string& asked, const std::string& recorded) {
    const std::string kernels = kernelsInPlaceOf(recorded, asked);
    if (kernels == recorded) {
        return;
    }
    // The back end comes first, so that nothing is journalled that cannot be had.
    JournalRecord record = m_sequencer.nextRecord(JournalRecord::Kind::Kernels);
    record.kernels = kernels;
    m_sequencer.take(record);
    m_recorder->journal().add(record);
    m_recorder->journal().sync();
    m_warnings.push_back(fmt::format(
        "The run used the {} kernels, and goes on with {}, so the last bits of its numbers may "
        "differ. A replay makes the same change at step {}.",
        recorded, kernels, grouped(stepsDone())));
}

} // namespace thaw
