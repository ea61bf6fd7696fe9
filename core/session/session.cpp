#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/session/run_files.h"
#include "core/session/safe_output.h"
#include "core/session/session_parts.h"

#include <algorithm>

namespace thaw {

namespace fs = std::filesystem;

namespace {

using TensorWriter = std::function<void(TensorStreams, const Progress&)>;

/// Writes a copy later, so that training can go on; or at once, if memory is too short for one.
Session::Export exportOf(TensorStreams tensors, std::int64_t step, const TensorWriter& write) {
    if (bytesIn(tensors) > availableMemory() / 2) {
        write(std::move(tensors), {});
        return [step](const Progress& /*progress*/) { return Exported{step}; };
    }
    return [write, step,
            copy = std::make_shared<TensorMap>(copyOf(tensors))](const Progress& progress) {
        write(streamsOf(*copy), progress);
        return Exported{step};
    };
}

} // namespace

Session::Parts::Parts(const fs::path& run, Course start)
    : folder(absoluteFolder(run)), course(std::move(start)),
      nextValidation(
          nextMultiple(course.stepsDone(), course.trainer().experiment().training.validateEvery)),
      follower(journalFile(folder)), shown{course.stepsDone()} {}

Recorder& Session::Parts::writer() const {
    if (recorder == nullptr) {
        fail({}, "The run is open for looking only: {}", whyReadOnly);
    }
    return *recorder;
}

void Session::Parts::commit(const JournalRecord& record) {
    writer().journal().commit(record);
    course.take(record);
    untouched = false;
}

void Session::Parts::validate(const Progress& progress) {
    Trainer& trainer = course.trainer();
    nextValidation = nextMultiple(trainer.stepsDone(), trainer.experiment().training.validateEvery);
    if (!trainer.canValidate()) {
        return;
    }
    const auto start = std::chrono::steady_clock::now();
    try {
        trainer.validate(progress);
    } catch (const Cancelled&) { // NOLINT(bugprone-empty-catch): the row goes without it.
    } catch (const Error& error) {
        // The step is done, and must get its row.
        warnings.push_back(fmt::format("Validation was left out: {}.", error.what()));
    }
    validationSeconds +=
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

Session::Session(std::unique_ptr<Parts> parts) : m_parts(std::move(parts)) {}

Session::~Session() {
    try {
        close();
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): as after a crash.
    }
}

const fs::path& Session::folder() const {
    return m_parts->folder;
}

Session::Access Session::access() const {
    return m_parts->access;
}

const std::string& Session::whyReadOnly() const {
    return m_parts->whyReadOnly;
}

Names Session::takeWarnings() {
    return std::exchange(m_parts->warnings, {});
}

Trainer& Session::trainer() {
    return m_parts->course.trainer();
}

const Trainer& Session::trainer() const {
    return m_parts->course.trainer();
}

std::int64_t Session::stepsDone() const {
    return m_parts->course.stepsDone();
}

std::optional<std::int64_t> Session::stepLimit() const {
    return m_parts->course.stepLimit();
}

void Session::setStepLimit(std::optional<std::int64_t> limit) {
    if (limit && *limit < stepsDone()) {
        fail({folder().string()},
             "has done {} steps, so it cannot end at step {}; a branch can go back to there",
             grouped(stepsDone()), grouped(*limit));
    }
    if (limit != stepLimit()) {
        JournalRecord record = m_parts->course.nextRecord(JournalRecord::Kind::StepLimit);
        record.stepLimit = limit;
        m_parts->commit(record);
    }
}

bool Session::finished() const {
    const std::optional<std::int64_t>& limit = m_parts->course.stepLimit();
    return limit && stepsDone() >= *limit;
}

void Session::step(const Progress& progress) {
    Parts& parts = *m_parts;
    Recorder& recorder = parts.writer();
    if (recorder.owes()) {
        recorder.settle();
    }
    const std::int64_t step = stepsDone() + 1;
    if (parts.course.anyDue(step - 1)) {
        applyDue();
    }
    parts.course.trainer().step();
    parts.untouched = false;
    if (step >= parts.nextValidation || step == parts.course.stepLimit()) {
        parts.validate(progress);
    }
    recorder.stepDone(step);
}

void Session::applyDue() {
    // These need no sync: after a crash the schedule gives them again.
    if (m_parts->recorder != nullptr) {
        for (const JournalRecord& record : m_parts->course.applyDue()) {
            m_parts->recorder->journal().add(record);
        }
    }
}

void Session::apply(const Command& command) {
    thaw::apply(trainer().steering(), trainer().outline(), command);
    applyDue();
    JournalRecord record = m_parts->course.nextRecord(JournalRecord::Kind::Applied);
    record.command = command;
    m_parts->commit(record);
}

std::vector<ScheduleEntry> Session::schedule() const {
    const auto& entries = m_parts->course.schedule().entries();
    return {entries.begin(), entries.end()};
}

void Session::setSchedule(std::vector<ScheduleEntry> entries) {
    std::ranges::stable_sort(entries, {}, &ScheduleEntry::at);
    JournalRecord record = m_parts->course.nextRecord(JournalRecord::Kind::ScheduleEdit);
    record.edit = m_parts->course.schedule().editTo(entries);
    for (const ScheduleEntry& entry : record.edit.added) {
        if (entry.at < stepsDone()) {
            fail(entry.place, "step {} lies in the past: {} steps are done", grouped(entry.at),
                 grouped(stepsDone()));
        }
        thaw::apply(trainer().steering(), trainer().outline(), entry.command, entry.place);
    }
    if (!record.edit.added.empty() || !record.edit.removed.empty()) {
        m_parts->commit(record);
    }
}

void Session::addNote(const std::string& text) {
    JournalRecord record = m_parts->course.nextRecord(JournalRecord::Kind::Note);
    record.note = text;
    m_parts->commit(record);
}

std::int64_t Session::recordCount() const {
    return m_parts->course.records();
}

std::optional<std::int64_t> Session::lastCheckpointStep() const {
    return m_parts->recorder ? m_parts->recorder->lastCheckpointStep() : stepsDone();
}

double Session::secondsAside() const {
    return m_parts->validationSeconds +
           (m_parts->recorder ? m_parts->recorder->checkpointSeconds() : 0);
}

void Session::flush() {
    if (m_parts->recorder != nullptr) {
        m_parts->recorder->flush();
    }
}

fs::path Session::saveCheckpoint() {
    fs::path file = m_parts->writer().write({stepsDone(), true});
    m_parts->untouched = false;
    return file;
}

Session::Export Session::weightsExport(const fs::path& file) const {
    requireEnding(file, ".safetensors");
    requireSafeOutput(file, pathsReadByRun(folder()));
    return exportOf(
        trainer().streamedWeights(), stepsDone(),
        [file, split = m_parts->course.split()](TensorStreams weights, const Progress& progress) {
            writeWeights(file, std::move(weights), split, progress);
        });
}

Session::Export Session::checkpointExport(const fs::path& file) const {
    if (m_parts->recorder == nullptr) {
        // Its trainer shows commands that came after its weights.
        return [file, moment = RunMoment{folder(), stepsDone()}](const Progress& progress) {
            return exportCheckpoint(moment, file, {.progress = progress});
        };
    }
    requireEnding(file, ".safetensors");
    requireSafeOutput(file, pathsReadByRun(folder()));
    const Checkpoint live = m_parts->course.checkpoint();
    return exportOf(live.state.tensors, stepsDone(),
                    [file, live](TensorStreams tensors, const Progress& progress) {
                        Checkpoint checkpoint = live;
                        checkpoint.state.tensors = std::move(tensors);
                        writeCheckpoint(file, std::move(checkpoint), progress);
                    });
}

void Session::close() {
    if (m_parts->recorder != nullptr) {
        m_parts->recorder->secure();
        m_parts->recorder.reset();
        m_parts->access = Access::Unwritable;
        m_parts->whyReadOnly = "it has been closed";
    }
}

bool Session::discardIfUntouched() {
    if (!m_parts->untouched) {
        return false;
    }
    m_parts->untouched = false;
    close();
    removeRunFiles(folder());
    std::error_code ignored;
    fs::remove(folder(), ignored);
    return true;
}

} // namespace thaw
