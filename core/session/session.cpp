#include "core/session/session.h"

#include "core/base/text.h"
#include "core/experiment/start_steering.h"
#include "core/record/run_files.h"
#include "core/session/metric_checks.h"

#include <algorithm>

namespace thaw {

namespace fs = std::filesystem;

Session::Session(const fs::path& run, Sequencer sequencer, std::unique_ptr<RunLock> lock,
                 std::uint64_t journalBytes, std::int64_t checkpointStep, Names warnings)
    : m_folder(absoluteFolder(run)), m_sequencer(std::move(sequencer)),
      m_warnings(std::move(warnings)),
      m_recorder(std::make_unique<Recorder>(m_folder, std::move(lock), m_sequencer, journalBytes,
                                            checkpointStep, m_warnings)) {}

Session::~Session() {
    try {
        close();
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): as after a crash.
    }
}

Recorder& Session::writer() const {
    if (m_recorder == nullptr) {
        fail({m_folder.string()}, "the run has been closed");
    }
    return *m_recorder;
}

void Session::commit(JournalRecord record, const std::string& request) {
    record.request = request;
    writer().commit(record);
    m_sequencer.take(record);
    m_untouched = false;
    try {
        noticeEnd();
    } catch (const WriteError& error) {
        warn(error.what() + std::string(".")); // The record stands.
    }
}

Names Session::takeWarnings() {
    std::ranges::move(m_sequencer.takeWarnings(), std::back_inserter(m_warnings));
    return std::exchange(m_warnings, {});
}

void Session::noticeEnd() {
    if (m_sequencer.validateIfCutShort()) {
        amendRow();
    }
    if (finished()) {
        writer().noticeEnd();
    }
}

void Session::setStepLimit(std::optional<std::int64_t> limit, const std::string& request) {
    if (limit && *limit < stepsDone()) {
        fail({folder().string()},
             "has done {} steps, so it cannot end at step {}; a branch can go back to there",
             grouped(stepsDone()), grouped(*limit));
    }
    if (limit != stepLimit()) {
        JournalRecord record = m_sequencer.nextRecord(JournalRecord::Kind::StepLimit);
        record.stepLimit = limit;
        commit(record, request);
    }
}

bool Session::beforeStep() {
    Recorder& recorder = writer();
    if (recorder.owes()) {
        recorder.settle();
    }
    if (!m_sequencer.anyDue(stepsDone())) {
        return true;
    }
    std::vector<JournalRecord> applied;
    const bool goesOn = m_sequencer.beforeStep({.applied = &applied});
    // These need no sync: after a crash the schedule gives them again.
    for (const JournalRecord& record : applied) {
        recorder.journal().add(record);
    }
    noticeEnd();
    return goesOn;
}

void Session::afterStep(const Progress& progress) {
    m_untouched = false;
    m_sequencer.afterStep({.progress = &progress, .recorded = m_replayed});
    writer().stepDone();
    if (stepsDone() == stepLimit()) {
        noticeEnd();
    }
}

void Session::step(const Progress& progress) {
    if (beforeStep()) {
        backend().step();
        afterStep(progress);
    }
}

void Session::amendRow() {
    m_sequencer.watchRow();
    writer().amendRow();
}

void Session::apply(const Command& command, const std::string& request) {
    thaw::apply(backend().steering(), backend().outline(), command);
    backend().check(command);
    beforeStep();
    JournalRecord record = m_sequencer.nextRecord(JournalRecord::Kind::Applied);
    record.command = command;
    commit(record, request);
}

void Session::applyOwn(const Command& command) {
    JournalRecord record = m_sequencer.nextRecord(JournalRecord::Kind::Applied);
    record.command = command;
    record.byScript = true;
    m_sequencer.take(record);
    writer().journal().add(record);
}

std::vector<ScheduleEntry> Session::schedule() const {
    const auto& entries = m_sequencer.schedule().entries();
    return {entries.begin(), entries.end()};
}

void Session::setSchedule(std::vector<ScheduleEntry> entries, const std::string& request) {
    std::ranges::stable_sort(entries, {}, &ScheduleEntry::at);
    JournalRecord record = m_sequencer.nextRecord(JournalRecord::Kind::ScheduleEdit);
    record.edit = m_sequencer.schedule().editTo(entries);
    for (const ScheduleEntry& entry : record.edit.added) {
        if (entry.at < stepsDone()) {
            fail(entry.place, "step {} lies in the past: {} steps are done", grouped(entry.at),
                 grouped(stepsDone()));
        }
    }
    checkSchedule(record.edit.added, backend().outline());
    const auto rule = std::ranges::find_if(entries, &ScheduleEntry::isRule);
    if (rule != entries.end() && rule->follows()) {
        fail(rule->place, R"(when = "then" needs a rule before it)");
    }
    const std::vector<Column>& columns = backend().columns();
    const bool known = abilitiesOf(backend().experiment()).knowsColumns ||
                       std::ranges::any_of(columns, isValidated);
    checkMetrics(record.edit.added, columns, backend().experiment(),
                 known             ? Named::All
                 : stepsDone() > 0 ? Named::Losses
                                   : Named::Nothing);
    if (!record.edit.added.empty() || !record.edit.removed.empty()) {
        commit(record, request);
    }
}

void Session::addNote(const std::string& text, const std::string& request) {
    JournalRecord record = m_sequencer.nextRecord(JournalRecord::Kind::Note);
    record.note = text;
    commit(record, request);
}

fs::path Session::saveCheckpoint() {
    fs::path file = writer().save();
    m_untouched = false;
    return file;
}

std::string Session::bookmark() {
    sync();
    writer().spareBest();
    return m_sequencer.bookmark();
}

void Session::close(bool checkpoint) {
    if (m_recorder != nullptr) {
        m_recorder->finish(checkpoint);
        m_best = m_recorder->best();
        m_recorder.reset();
    }
}

bool Session::discardIfUntouched() {
    if (!std::exchange(m_untouched, false)) {
        return false;
    }
    close();
    removeRunFiles(folder());
    std::error_code ignored;
    fs::remove(folder(), ignored);
    return true;
}

} // namespace thaw
