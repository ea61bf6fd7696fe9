#include "core/session/course.h"

#include "core/base/text.h"
#include "core/data/data.h"
#include "core/formats/text_encoding.h"
#include "core/formats/toml.h"
#include "core/session/run_cpu.h"
#include "core/session/run_files.h"

namespace thaw {

namespace {

/// Refuses what could be written but never read again.
std::string storableText(const Experiment& experiment) {
    constexpr std::size_t kRoomForHeading = 1024;
    std::string text = experimentText(experiment.document);
    if (!isUtf8(text)) {
        fail(experiment.place, "a run can only record names and paths that are valid UTF-8");
    }
    if (text.size() + kRoomForHeading > kMostTomlBytes) {
        fail(experiment.place, "is more than {} when written out; put its values in .npy files",
             byteSize(kMostTomlBytes));
    }
    return text;
}

} // namespace

Course::Course(Experiment experiment, std::shared_ptr<const Data> data, const CpuSettings& cpu,
               const TensorMap* adopted)
    : m_stepLimit(experiment.training.steps) {
    if (adopted != nullptr && experiment.training.fromCheckpoint) {
        experiment.training.fromCheckpoint.reset();
        experiment.document.find("training")->erase("from_checkpoint");
    }
    const std::optional<std::filesystem::path> start = experiment.training.fromCheckpoint;
    m_trainer = std::make_unique<Trainer>(std::move(experiment), std::move(data), cpu,
                                          start ? Trainer::Start::Restored : Trainer::Start::Fresh);
    if (start) {
        m_trainer->restore(readCheckpoint(*start).state, {start->string()});
    } else if (adopted != nullptr) {
        m_trainer->adoptWeights(*adopted);
    }
    m_schedule = Schedule(m_trainer->experiment().schedule, stepsDone());
}

Course::Course(Experiment experiment, std::shared_ptr<const Data> data, const CpuSettings& cpu,
               const Checkpoint& checkpoint, const Place& place)
    : m_trainer(std::make_unique<Trainer>(std::move(experiment), std::move(data), cpu,
                                          Trainer::Start::Restored)) {
    restore(checkpoint, place);
}

void Course::restore(const Checkpoint& checkpoint, const Place& place) {
    Schedule schedule(checkpoint.schedule, m_trainer->experiment().schedule);
    m_trainer->restore(checkpoint.state, place);
    m_schedule = std::move(schedule);
    m_stepLimit = checkpoint.stepLimit;
    m_misread = checkpoint.misread;
    m_records = checkpoint.records;
    m_lastRecordStep = checkpoint.steered ? stepsDone() : -1;
    m_expected.clear();
}

Checkpoint Course::checkpoint() const {
    const Experiment& experiment = m_trainer->experiment();
    if (m_experimentText.empty()) {
        m_experimentText = storableText(experiment);
    }
    return {.state = m_trainer->streamedState(),
            .experiment = m_experimentText,
            .data = m_trainer->data()->info(),
            .cpu = m_trainer->cpu(),
            .schedule = m_schedule.stored(experiment.schedule),
            .stepLimit = m_stepLimit,
            .records = m_records,
            .steered = m_lastRecordStep >= stepsDone(),
            .misread = m_misread};
}

std::optional<KeptSplit> Course::split() const {
    return splitOf(m_trainer->experiment().document, m_trainer->data()->info(), stepsDone());
}

void Course::forgetJournal() {
    m_records = 0;
    m_lastRecordStep = -1;
}

JournalRecord Course::nextRecord(JournalRecord::Kind kind) const {
    return {.kind = kind, .number = m_records, .step = stepsDone(), .time = secondsSince1970()};
}

void Course::take(const JournalRecord& record) {
    if (record.kind == JournalRecord::Kind::Applied) {
        m_trainer->apply(record.command);
    } else if (record.kind == JournalRecord::Kind::StepLimit) {
        m_stepLimit = record.stepLimit;
    } else if (record.kind == JournalRecord::Kind::Cpu) {
        changeEngine(record.threads, record.kernels);
    }
    m_schedule.follow(record);
    m_records = record.number + 1;
    m_lastRecordStep = record.step;
}

void Course::changeEngine(int threads, const std::string& kernels) {
    const CpuSettings cpu{threads, kernels, m_trainer->cpu().cacheBytes};
    if (!givesSameBits(cpu, m_trainer->cpu())) {
        auto trainer = std::make_unique<Trainer>(m_trainer->experiment(), m_trainer->data(), cpu,
                                                 Trainer::Start::Restored);
        trainer->restore(m_trainer->streamedState());
        m_trainer = std::move(trainer);
    }
}

void Course::expect(const std::vector<JournalRecord>& records) {
    m_expected.assign(records.begin(), records.end());
}

void Course::takeExpected() {
    for (; !m_expected.empty() && m_expected.front().step <= stepsDone(); m_expected.pop_front()) {
        take(m_expected.front());
    }
}

std::vector<JournalRecord> Course::applyDue() {
    takeExpected();
    std::vector<JournalRecord> applied;
    while (anyDue(stepsDone())) {
        JournalRecord& record = applied.emplace_back(nextRecord(JournalRecord::Kind::Applied));
        record.byHand = false;
        record.command = m_schedule.entries().front().command;
        take(record);
    }
    return applied;
}

} // namespace thaw
