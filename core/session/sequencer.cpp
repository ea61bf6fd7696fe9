#include "core/session/sequencer.h"

#include "core/base/coarse_clock.h"
#include "core/base/text.h"
#include "core/experiment/start_steering.h"
#include "core/formats/text_encoding.h"
#include "core/formats/toml.h"
#include "core/record/best_step.h"
#include "core/record/recorded_rows.h"
#include "core/record/run_files.h"
#include "core/record/safe_output.h"
#include "core/session/metric_checks.h"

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

Sequencer Sequencer::start(BackendMaker make, Experiment experiment, const RunOptions& options,
                           const KeptWeights* kept) {
    if (kept != nullptr && experiment.training.fromCheckpoint) {
        experiment.training.fromCheckpoint.reset();
        experiment.document.find("training")->erase("from_checkpoint");
    }
    std::unique_ptr<Backend> backend = make({.experiment = std::move(experiment),
                                             .cpu = options.cpu,
                                             .data = options.data,
                                             .split = kept != nullptr ? kept->split : std::nullopt,
                                             .progress = options.progress});
    if (kept != nullptr) {
        backend->adoptWeights(kept->tensors);
    }
    return Sequencer(std::move(backend));
}

Sequencer::Sequencer(std::unique_ptr<Backend> backend)
    : m_backend(std::move(backend)), m_stepLimit(m_backend->experiment().training.steps) {
    const Experiment& experiment = m_backend->experiment();
    checkSchedule(experiment.schedule, m_backend->outline());
    checkMetrics(experiment.schedule, m_backend->columns(), experiment,
                 abilitiesOf(experiment).knowsColumns ? Named::All : Named::Nothing);
    if (const auto& file = experiment.training.fromCheckpoint) {
        const Checkpoint checkpoint = readCheckpoint(*file);
        m_backend->restore(checkpoint.state, {file->string()});
        m_backend->steer(withChangedKeys(m_backend->steering(),
                                         parseExperiment(checkpoint.experiment, *file), experiment,
                                         m_backend->outline()));
    }
    m_schedule = Schedule(experiment.schedule, stepsDone());
}

Sequencer::Sequencer(std::unique_ptr<Backend> backend, const Checkpoint& checkpoint,
                     const Place& place)
    : m_backend(std::move(backend)) {
    restore(checkpoint, place);
}

Sequencer Sequencer::fork(std::unique_ptr<Backend> backend) const {
    Sequencer other;
    other.m_backend = std::move(backend);
    other.m_schedule = m_schedule;
    other.m_stepLimit = m_stepLimit;
    other.m_records = m_records;
    other.m_lastRecordStep = m_lastRecordStep;
    return other;
}

void Sequencer::restore(const Checkpoint& checkpoint, const Place& place) {
    Schedule schedule(checkpoint, m_backend->experiment().schedule);
    m_backend->restore(checkpoint.state, place);
    m_schedule = std::move(schedule);
    m_stepLimit = checkpoint.stepLimit;
    m_misread = checkpoint.misread;
    m_sources = checkpoint.sources;
    m_records = checkpoint.records;
    m_lastRecordStep = checkpoint.steered ? stepsDone() : -1;
    m_cutShortAt = m_validatedStep = -1;
    m_expected.clear();
}

Checkpoint Sequencer::checkpoint() const {
    return checkpointOf(m_backend->streamedState());
}

std::string Sequencer::bookmark() const {
    Checkpoint bare = checkpointOf(m_backend->bareState());
    bare.schedule = m_schedule.stored({}); // A later start may have another schedule file.
    return bookmarkOf(bare);
}

void Sequencer::goTo(const ReturnPoint& point, const StepOptions& options) {
    if (!point.bookmark.empty()) {
        restore(checkpointAtBookmark(point.bookmark), {"the trainer's checkpoint"});
    }
    while (point.bookmark.empty() && stepsDone() < point.step.value_or(0)) {
        step(options);
    }
}

Paths Sequencer::sources() const {
    Paths paths = pathsReadBy(m_backend->experiment());
    paths.insert(paths.end(), m_sources.begin(), m_sources.end());
    return paths;
}

Checkpoint Sequencer::checkpointOf(StreamedState state) const {
    const Experiment& experiment = m_backend->experiment();
    if (m_experimentText.empty()) {
        m_experimentText = storableText(experiment);
    }
    return {.state = std::move(state),
            .experiment = m_experimentText,
            .data = m_backend->fields(),
            .kernels = m_backend->cpu().kernels,
            .schedule = m_schedule.stored(experiment.schedule),
            .watch = m_schedule.watch() != nullptr ? m_schedule.watch()->toValue() : Value(),
            .stepLimit = m_stepLimit,
            .records = m_records,
            .steered = m_lastRecordStep >= stepsDone(),
            .misread = m_misread,
            .sources = sources()};
}

void Sequencer::writeWeights(const std::filesystem::path& file, const Progress& progress) const {
    const DataInfo fields = m_backend->fields();
    TensorStreams weights = m_backend->streamedWeights("*");
    if (weights.empty() && !m_backend->outline().variables.empty()) {
        fail({m_sources.empty() ? "" : m_sources.front().string()},
             "holds no weights, since the script has left them to checkpoints of its own");
    }
    thaw::writeWeights(file, std::move(weights),
                       fields.empty()
                           ? std::nullopt
                           : splitOf(m_backend->experiment().document, fields, stepsDone()),
                       progress, sources());
}

bool Sequencer::beforeStep(const StepOptions& options) {
    if (!anyDue(stepsDone())) {
        return true;
    }
    const bool finishedBefore = finished();
    std::vector<JournalRecord> applied = applyDue();
    if (options.applied != nullptr) {
        std::ranges::move(applied, std::back_inserter(*options.applied));
    }
    if (options.validation == StepOptions::Validation::WhenDue) {
        validateIfCutShort();
    }
    return finishedBefore || !finished();
}

void Sequencer::afterStep(const StepOptions& options) {
    using enum StepOptions::Validation;
    const std::int64_t step = stepsDone();
    const std::optional<std::int64_t>& every = m_backend->experiment().training.validateEvery;
    const bool due = (every && step % *every == 0) || step == m_stepLimit;
    // What was recorded need not be measured again.
    if (options.validation == Now ||
        (due && (options.validation == WhenDue ||
                 (options.recorded == nullptr && ruleNeedsValidation())))) {
        validate(options.progress);
    }
    watchRow(options.recorded);
}

void Sequencer::give(const Command& command, const StepOptions& options) {
    beforeStep(options);
    JournalRecord record = nextRecord(JournalRecord::Kind::Applied);
    record.command = command;
    take(record);
    if (options.validation == StepOptions::Validation::WhenDue) {
        validateIfCutShort();
    }
}

bool Sequencer::validateIfCutShort() {
    if (m_cutShortAt != stepsDone() || !m_backend->canValidate()) {
        return false;
    }
    if (m_validatedStep != stepsDone()) {
        validate(nullptr);
    }
    return true;
}

void Sequencer::validate(const Progress* progress) {
    if (!m_backend->canValidate()) {
        return;
    }
    m_validatedStep = stepsDone();
    const auto start = std::chrono::steady_clock::now();
    const Progress silent;
    const Progress& told = progress != nullptr ? *progress : silent;
    const Progress unstoppable([&](std::string_view /*task*/, double share) {
        try {
            told.report("Validating, which a rule waits for", share);
        } catch (const Cancelled&) { // NOLINT(bugprone-empty-catch): it would change the run.
        }
        return true;
    });
    try {
        m_backend->validate(ruleNeedsValidation() ? unstoppable : told);
    } catch (const Cancelled&) { // NOLINT(bugprone-empty-catch): the row goes without it.
    } catch (const Error& error) {
        // The step is done, and must get its row.
        m_warnings.push_back(fmt::format("Validation was left out: {}.", error.what()));
    }
    m_validationSeconds +=
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void Sequencer::forgetJournal() {
    m_records = 0;
    m_lastRecordStep = -1;
}

JournalRecord Sequencer::nextRecord(JournalRecord::Kind kind) const {
    return {.kind = kind, .number = m_records, .step = stepsDone(), .time = secondsSince1970()};
}

void Sequencer::take(const JournalRecord& record) {
    const bool finishedBefore = finished();
    if (record.kind == JournalRecord::Kind::Applied) {
        const Steering& now = m_backend->steering();
        Steering next = record.byScript ? applyOwn(now, m_backend->outline(), record.command)
                                        : apply(now, m_backend->outline(), record.command);
        if (std::exchange(next.stopped, false)) {
            m_stepLimit = record.step;
        }
        m_backend->steer(std::move(next));
    } else if (record.kind == JournalRecord::Kind::StepLimit) {
        m_stepLimit = record.stepLimit;
    } else if (record.kind == JournalRecord::Kind::Kernels) {
        m_backend->useKernels(record.kernels);
    }
    m_cutShortAt = finished() && !finishedBefore ? stepsDone() : m_cutShortAt;
    m_schedule.follow(record);
    m_records = record.number + 1;
    m_lastRecordStep = record.step;
}

void Sequencer::expect(const std::vector<JournalRecord>& records) {
    m_expected.assign(records.begin(), records.end());
}

void Sequencer::takeExpected() {
    for (; !m_expected.empty() && m_expected.front().step <= stepsDone(); m_expected.pop_front()) {
        take(m_expected.front());
    }
}

bool Sequencer::ruleNeedsValidation() const {
    const Watch* watch = m_schedule.watch();
    const std::optional<std::int64_t>& every = m_backend->experiment().training.validateEvery;
    return watch != nullptr && watch->wants(stepsDone()) && every && stepsDone() % *every == 0 &&
           watch->condition().metric.starts_with("validation");
}

void Sequencer::showRow(Watch& watch, RecordedRows* recorded) {
    const std::int64_t step = stepsDone();
    const std::vector<Column>& columns = m_backend->columns();
    const std::string& metric = watch.condition().metric;
    if (m_watched.metric != metric || m_watched.columns != columns.size() ||
        (m_watched.index < columns.size() && m_watched.column != columns[m_watched.index])) {
        const auto found = std::ranges::find(columns, metric, &Column::heading);
        m_watched = {metric, columns.size(), static_cast<std::size_t>(found - columns.begin())};
        if (found != columns.end()) {
            m_watched.column = *found;
            m_watched.maximize = maximizes(columns, m_watched.index).value_or(false);
        }
    }
    if (m_watched.index == columns.size() || !watch.wants(step)) {
        return;
    }
    const Column& column = columns[m_watched.index];
    const bool validated = isValidated(column) && m_backend->canValidate();
    // The validation that an end adds must not make a run in two parts differ from a whole one.
    if (validated && !ruleNeedsValidation()) {
        return;
    }
    std::optional<float> value;
    if (recorded != nullptr) {
        value = recorded->valueAt(step, column);
        if (!value && validated) {
            m_backend->validate({});
        }
    }
    watch.see(step, value.value_or(m_backend->row()[m_watched.index]), m_watched.maximize);
}

std::vector<JournalRecord> Sequencer::applyDue() {
    takeExpected();
    std::vector<JournalRecord> applied;
    while (anyDue(stepsDone())) {
        JournalRecord& record = applied.emplace_back(nextRecord(JournalRecord::Kind::Applied));
        record.byHand = false;
        const ScheduleEntry& entry = *m_schedule.due(stepsDone());
        record.command = entry.command;
        record.reason = entry.isRule() ? m_schedule.watch()->reason() : "";
        take(record);
    }
    return applied;
}

void stepUpTo(std::int64_t last, const Sequencer& sequencer, const Progress& progress,
              const std::function<void()>& step) {
    constexpr double kInterval = 0.05;
    const std::int64_t first = sequencer.stepsDone();
    const std::string task = "Replaying up to step " + grouped(last);
    for (double nextTime = 0; sequencer.stepsDone() < last; step()) {
        if (const double now = coarseSeconds(); now >= nextTime) {
            nextTime = now + kInterval;
            progress.report(task, static_cast<double>(sequencer.stepsDone() - first) /
                                      static_cast<double>(last - first));
        }
    }
}

} // namespace thaw
