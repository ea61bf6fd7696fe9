#include "core/session/run_view.h"

#include "core/base/files.h"
#include "core/record/metrics_reader.h"
#include "core/session/request_files.h"
#include "core/session/stored_run.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

namespace thaw {

namespace fs = std::filesystem;

namespace {

std::uint64_t nodeOf(const fs::path& file) {
    struct stat status{};
    return stat(file.c_str(), &status) == 0 ? status.st_ino : 0;
}

/// A branch, a run of format 1 or one that was killed has no report of its last step.
void recallLosses(const fs::path& run, const Outline& outline, Status& status) {
    try {
        const LatestMetrics latest = latestMetrics(metricsFile(run));
        for (std::size_t i = 0; i < latest.columns.size(); ++i) {
            if (latest.columns[i].kind == Column::Kind::Loss && !std::isnan(latest.values[i])) {
                status.losses[outline.lossNamed(latest.columns[i].subject)].value =
                    latest.values[i];
            }
        }
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): the plots tell of damaged metrics.
    }
}

/// Only the engine takes in every tensor, and a script's model may be far too large to read.
Check checkForLooking(BackendMaker make, const fs::path& run) {
    try {
        return make.make != nullptr && abilitiesOf(runExperiment(run)).ownLoop ? Check::Whole
                                                                               : Check::Header;
    } catch (const Error&) {
        return Check::Whole;
    }
}

} // namespace

RunView::RunView(BackendMaker make, const fs::path& run, const RunOptions& options)
    : m_folder(absoluteFolder(run)), m_follower(journalFile(m_folder)),
      m_journalNode(nodeOf(journalFile(m_folder))), m_check(checkForLooking(make, run)) {
    readManifest(run); // Throws unless it is a run's folder.
    StoredRun stored(make, run, options, m_check);
    try {
        stored.requireTrainable();
        m_sequencer = stored.ownSequencerAt(stored.newest(), {});
        stored.recordsAfter(stored.newest());
        if (access(run.c_str(), W_OK) != 0) {
            throw WriteError(run, errno);
        }
    } catch (const Error& error) {
        m_lacksData = dynamic_cast<const NoRunData*>(&error) != nullptr;
        m_whyUntrainable = error.what();
    }
    if (!m_sequencer) {
        m_sequencer = stored.sequencerAt(stored.newest(), StoredRun::Use::Look);
    }
    m_warnings = stored.warnings();
    const std::vector<CheckpointEntry> checkpoints = listCheckpoints(run);
    const bool latest =
        !checkpoints.empty() && stored.newest().file == checkpointFile(run, checkpoints.back());
    m_shown = latest ? checkpoints.back() : CheckpointEntry{stored.newest().step(), true, true};
    refresh();
}

bool RunView::overtaken() const {
    return nodeOf(journalFile(m_folder)) != m_journalNode;
}

bool RunView::refresh() {
    bool changed = false;
    const std::vector<CheckpointEntry> checkpoints = listCheckpoints(m_folder);
    if (!checkpoints.empty() && checkpoints.back() != m_shown &&
        checkpoints.back().step >= m_shown.step) {
        m_shown = checkpoints.back();
        const fs::path file = checkpointFile(m_folder, m_shown);
        try {
            const Checkpoint checkpoint = readCheckpoint(file, m_check);
            m_sequencer->restore(checkpoint, {file.string()});
            std::erase_if(m_followed,
                          [&](const auto& record) { return record.number < checkpoint.records; });
            changed = true;
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): the one before stays on show.
        }
    }
    std::ranges::move(m_follower.read(), std::back_inserter(m_followed));
    adoptRecordedColumns(m_sequencer->backend(), m_folder);
    for (auto record = std::ranges::lower_bound(m_followed, m_sequencer->records(), {},
                                                &JournalRecord::number);
         record != m_followed.end(); ++record) {
        // It takes no steps, so other kernels are nothing to it.
        record->kind =
            record->kind == JournalRecord::Kind::Kernels ? JournalRecord::Kind::Note : record->kind;
        try {
            m_sequencer->take(*record);
        } catch (const Error& error) {
            m_warnings.push_back(
                fmt::format("A command of step {} is not shown: {}.", record->step, error.cause()));
            record->kind = JournalRecord::Kind::Note;
            m_sequencer->take(*record);
        }
        changed = true;
    }
    return changed;
}

Report RunView::report() {
    // The trainer writes its report last, so the other files are at least as far as it says.
    Backend& backend = m_sequencer->backend();
    adoptRecordedColumns(backend, m_folder);
    std::optional<Report> published = readReport(m_folder, backend.outline());
    refresh();
    const RunSummary summary = summarizeRun(m_folder);
    Report report;
    if (published && published->status.losses.size() == backend.outline().losses.size() &&
        (summary.inUse || (published->state.stepsDone == summary.stepsDone &&
                           published->state.recordCount == m_sequencer->records()))) {
        report = std::move(*published);
    } else {
        report.status = backend.status(false);
        const Watch* watch = m_sequencer->schedule().watch();
        report.state.watching = watch != nullptr ? watch->nearness() : "";
        report.state.best = findBestStep(m_folder, backend.experiment());
        if (published) {
            report.status.keepMeasures(published->status);
        }
        recallLosses(m_folder, backend.outline(), report.status);
    }
    RunState& state = report.state;
    state.writtenElsewhere = summary.inUse;
    state.training = state.training && summary.inUse;
    state.stepsDone = std::max(summary.stepsDone, backend.stepsDone());
    state.stepLimit = m_sequencer->stepLimit();
    state.savedStep = m_shown.step;
    state.recordCount = m_sequencer->records();
    const auto& entries = m_sequencer->schedule().entries();
    state.schedule.assign(entries.begin(), entries.end());
    return report;
}

} // namespace thaw
