#pragma once

#include "core/session/checkpoint.h"
#include "core/session/schedule.h"

#include <deque>
#include <memory>

namespace thaw {

/// A trainer on its way through a run, apart from any folder: its schedule, its step limit, its
/// place in the journal, and the records that still lie ahead of it. All change to it is a record
/// that it takes, so a live run, a resume and a replay cannot differ.
class Course {
public:
    /// At an experiment's start. Given `adopted`, it takes those weights that fit.
    Course(Experiment experiment, std::shared_ptr<const Data> data, const CpuSettings& cpu,
           const TensorMap* adopted = nullptr);

    /// At a checkpoint of the experiment, which came from `place`.
    Course(Experiment experiment, std::shared_ptr<const Data> data, const CpuSettings& cpu,
           const Checkpoint& checkpoint, const Place& place);

    void restore(const Checkpoint& checkpoint, const Place& place);
    Checkpoint checkpoint() const; ///< Good until the course changes.

    std::optional<KeptSplit> split() const;

    Trainer& trainer() { return *m_trainer; }
    const Trainer& trainer() const { return *m_trainer; }
    std::int64_t stepsDone() const { return m_trainer->stepsDone(); }
    const Schedule& schedule() const { return m_schedule; }
    const std::optional<std::int64_t>& stepLimit() const { return m_stepLimit; }
    std::int64_t records() const { return m_records; }

    /// Makes the present state the start of a new journal.
    void forgetJournal();

    /// A record with the next number, the present step and the time.
    JournalRecord nextRecord(JournalRecord::Kind kind) const;

    /// Makes a record take effect now. One that changes the engine replaces the trainer.
    void take(const JournalRecord& record);

    /// Records to take when their steps come.
    void expect(const std::vector<JournalRecord>& records);
    const std::deque<JournalRecord>& expected() const { return m_expected; }

    /// Takes the expected records of the present step.
    void takeExpected();

    /// Whether `applyDue` has anything to do.
    bool anyDue(std::int64_t stepsDone) const {
        return m_expected.empty() ? m_schedule.due(stepsDone) != nullptr
                                  : m_expected.front().step <= stepsDone;
    }

    /// Takes the expected records of the present step, and once none are left the schedule's
    /// commands that are due. Returns the new records of the latter.
    std::vector<JournalRecord> applyDue();

private:
    void changeEngine(int threads, const std::string& kernels);

    std::unique_ptr<Trainer> m_trainer;
    mutable std::string m_experimentText; ///< Made for the first checkpoint.
    Schedule m_schedule;
    std::optional<std::int64_t> m_stepLimit;
    Names m_misread;
    std::int64_t m_records = 0;
    std::int64_t m_lastRecordStep = -1;
    std::deque<JournalRecord> m_expected;
};

} // namespace thaw
