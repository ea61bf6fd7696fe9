#include "core/base/text.h"
#include "core/record/checkpoint_store.h"
#include "core/session/request_files.h"
#include "core/session/session.h"
#include "core/session/stored_run.h"

#include <algorithm>

namespace thaw {

namespace fs = std::filesystem;

namespace {

/// At the bookmark, expecting the records after it. Their numbers go by the journal, which may
/// have been written anew since.
Sequencer sequencerAtBookmark(StoredRun& stored, const std::string& bookmark) {
    LoadedCheckpoint mark{stored.path(), checkpointAtBookmark(bookmark)};
    const std::vector<JournalRecord>& journal = stored.journal();
    const auto later = std::ranges::find_if(journal, [&](const JournalRecord& record) {
        return std::pair(record.step, record.number) >=
               std::pair(mark.step(), mark.contents.records);
    });
    mark.contents.records = later == journal.begin() ? 0 : std::prev(later)->number + 1;
    return stored.sequencerAt(mark, StoredRun::Use::Look, {later, journal.end()});
}

/// Takes the records that the sequencer expects as if they had been given at its step, and adds
/// what comes of them to `journal`.
void foldLaterRecords(Sequencer& sequencer, std::vector<JournalRecord>& journal) {
    const auto add = [&](JournalRecord record) {
        record.number = sequencer.records();
        record.step = sequencer.stepsDone();
        sequencer.take(journal.emplace_back(std::move(record)));
    };
    const std::deque<JournalRecord> records = sequencer.expected();
    sequencer.expect({});
    Schedule later = sequencer.schedule();
    std::vector<ScheduleEntry> entries;
    for (const JournalRecord& record : records) {
        const bool since = record.step > sequencer.stepsDone();
        if (since && !record.reason.empty() && later.firstRule() != nullptr) {
            entries.push_back(*later.firstRule());
        }
        later.follow(record);
        if (since && record.kind == JournalRecord::Kind::Applied) {
            if (record.reason.empty() && !record.byScript &&
                !(record.byHand && record.command.key() == "stop")) {
                entries.push_back({record.step, record.command});
            }
        } else if (!since || record.kind != JournalRecord::Kind::ScheduleEdit) {
            add(record);
        }
    }
    entries.insert(entries.end(), later.entries().begin(), later.entries().end());
    std::ranges::stable_sort(entries, {}, &ScheduleEntry::at);
    JournalRecord edit = sequencer.nextRecord(JournalRecord::Kind::ScheduleEdit);
    edit.edit = sequencer.schedule().editTo(entries);
    if (edit.edit != ScheduleEdit{edit.edit.index}) {
        add(edit);
    }
}

} // namespace

std::unique_ptr<Session> Session::reopen(const fs::path& run, const ReturnPoint& point,
                                         const std::function<void(Sequencer&)>& prepare) {
    readManifest(run); // No lock file is left in a folder that is not a run.
    auto lock = std::make_unique<RunLock>(run);
    dropStaleRequests(run);
    const bool told = point.step || !point.bookmark.empty();
    StoredRun stored(nullptr, run, {}, told ? Check::Header : Check::Whole);
    if (abilitiesOf(stored.experiment()).ownLoop) {
        fail({run.string()}, "is a run of Thaw's own engine, which \"thaw resume\" trains on");
    }
    std::optional<LoadedCheckpoint> base;
    if (point.bookmark.empty()) {
        base = stored.before(std::min(point.step.value_or(Value::kMost), stored.lastStep()), true);
    }
    Sequencer sequencer =
        base ? stored.sequencerAt(*base, StoredRun::Use::Look, stored.recordsAfter(*base))
             : sequencerAtBookmark(stored, point.bookmark);
    RecordedRows rows(metricsFile(run), {});
    sequencer.watchRow(&rows); // The state may precede its step's validation.
    std::vector<JournalRecord> unrecorded;
    if (base && point.step) {
        sequencer.goTo(point, {.recorded = &rows, .applied = &unrecorded});
    }
    std::vector<JournalRecord> journal = stored.journal();
    std::erase_if(
        journal, [&](const JournalRecord& record) { return record.number >= sequencer.records(); });
    std::ranges::move(unrecorded, std::back_inserter(journal));
    foldLaterRecords(sequencer, journal);
    if (prepare) {
        prepare(sequencer);
    }

    const std::int64_t step = sequencer.stepsDone();
    stored.upgradeFolder();
    if (told) {
        // A script that forgot to give its trainer the checkpoint must not cost what it trained.
        abandonCheckpointsAfter(run, step, 2 * step < stored.lastStep());
    }
    replaceJournal(journalFile(run), journal);
    std::vector<CheckpointEntry> left = listCheckpoints(run);
    std::erase_if(left, [&](CheckpointEntry entry) { return entry.step > step; });
    auto session = std::make_unique<Session>(
        run, std::move(sequencer), std::move(lock), file_size(journalFile(run)),
        left.empty() ? 0 : left.back().step, stored.warnings());
    if (told) {
        session->writer().spareBest();
    }
    if (base && base->step() == step) {
        session->m_resumedFrom = absoluteFolder(base->file);
    }
    if (stored.lastStep() > step) {
        const std::string note = fmt::format(
            "Went back from step {} to {} step {}. The commands since then come again at their "
            "steps.",
            grouped(stored.lastStep()), told ? "the trainer's" : "the checkpoint of",
            grouped(step));
        session->addNote(note);
        session->warn(note);
    }
    return session;
}

} // namespace thaw
