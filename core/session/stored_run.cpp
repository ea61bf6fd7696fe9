#include "core/session/stored_run.h"

#include "core/base/text.h"
#include "core/experiment/paths.h"
#include "core/formats/toml.h"
#include "core/record/checkpoint_folder.h"
#include "core/record/safe_output.h"
#include "core/session/run_start.h"
#include "core/session/script_backend.h"
#include "core/session/shown_backend.h"

#include <algorithm>

namespace thaw {

namespace fs = std::filesystem;

namespace {

LoadedCheckpoint loadEntry(const fs::path& run, CheckpointEntry entry, Check check) {
    const fs::path file = checkpointFile(run, entry);
    LoadedCheckpoint loaded{file, readCheckpoint(file, check)};
    if (loaded.step() != entry.step) {
        fail({file.string()}, "holds step {}, and not the step of its name", loaded.step());
    }
    return loaded;
}

/// The latest intact checkpoint up to `step`, as StoredRun::before describes it.
LoadedCheckpoint searchCheckpoints(const fs::path& run, std::int64_t step, bool steered,
                                   Check check, Names& warnings) {
    std::vector<CheckpointEntry> entries = listCheckpoints(run);
    std::erase_if(entries, [&](const CheckpointEntry& entry) { return entry.step > step; });
    Names problems;
    for (; !entries.empty(); entries.pop_back()) {
        try {
            LoadedCheckpoint loaded = loadEntry(run, entries.back(), check);
            if (loaded.step() == step && loaded.contents.steered && !steered) {
                continue;
            }
            for (const std::string& problem : problems) {
                warnings.push_back(fmt::format("{}. The checkpoint of step {} is used instead.",
                                               problem, grouped(loaded.step())));
            }
            return loaded;
        } catch (const Error& error) {
            std::error_code ignored; // A writer may have thinned it out meanwhile.
            if (exists(checkpointFile(run, entries.back()), ignored)) {
                problems.emplace_back(error.what());
            }
        }
    }
    fail({run.string()}, "has no intact checkpoint to start from{}{}", problems.empty() ? "" : ": ",
         fmt::join(problems, "; "));
}

[[noreturn]] void failForLostRecords(const Place& journal, std::string_view cause,
                                     std::int64_t known) {
    fail(journal,
         "{0}, so what was done from step {1} on is not known; \"thaw branch --step {1}\" goes on "
         "from before the damage, and \"--step {1}\" exports or predicts from there",
         cause, known);
}

} // namespace

StoredRun::StoredRun(BackendMaker make, const fs::path& path, RunOptions options, Check check)
    : m_make(make), m_path(path), m_options(std::move(options)), m_check(check),
      m_reader(journalFile(path)) {
    if (kindOfPath(path) == PathKind::Checkpoint) {
        m_newest = {path, readCheckpoint(path, check)};
        readExperiment();
        m_manifest = {.name = m_experiment.name, .firstStep = m_newest.step()};
        m_lastStep = m_newest.step();
    } else {
        readFolder();
        readExperiment();
    }
}

void StoredRun::requireCheckpoints() const {
    if (m_noCheckpoint) {
        throw Error(*m_noCheckpoint);
    }
}

void StoredRun::upgradeFolder() const {
    const bool migrated = m_newest.contents.format < kStoredFormat;
    if (migrated || !m_options.dataPaths.empty()) {
        limitReadersOfRun(m_path, readersAllowed(pathsReadBy(m_experiment), m_path));
        writeRunExperiment(m_path, experimentText(m_experiment.document));
    }
    if (migrated || m_manifest.damaged) {
        RunManifest manifest = m_manifest;
        manifest.created = manifest.damaged ? secondsSince1970() : manifest.created;
        writeManifest(m_path, manifest);
    }
}

void StoredRun::readFolder() {
    m_manifest = readManifest(m_path);
    if (m_manifest.damaged) {
        m_warnings.push_back(manifestFile(m_path).string() +
                             " is damaged or missing, so the run's name and parent are lost.");
    }
    // A writer records a command before the steps that obey it, so the journal is read last.
    try {
        m_newest = searchCheckpoints(m_path, Value::kMost, true, m_check, m_warnings);
    } catch (const Error& error) {
        m_noCheckpoint = error;
        m_newest.contents.state.stepsDone = m_manifest.firstStep;
    }
    const std::int64_t measured = lastMetricsStep(m_path);
    readJournal();
    m_lastStep =
        std::max({m_newest.step(), measured, m_journal.empty() ? 0 : m_journal.back().step});
    if (measured < m_newest.step() && m_newest.step() > m_manifest.firstStep) {
        m_warnings.push_back(lostMetricsWarning(m_path, measured));
    }
}

void StoredRun::readExperiment() {
    Checkpoint& newest = m_newest.contents;
    const std::optional<std::string> text = readRunExperiment(m_path);
    if (!text && kindOfPath(m_path) == PathKind::Run) {
        requireCheckpoints();
        m_warnings.push_back(experimentFile(m_path).string() +
                             " is damaged or was edited. The copy in the checkpoint is used.");
    }
    const fs::path file = text ? experimentFile(m_path) : m_newest.file;
    // The blank line stands for the heading, and keeps the numbers of the others.
    Value document = parseToml(text ? "\n" + *text : newest.experiment, file.string());
    if (!m_options.dataPaths.empty()) {
        moveData(document, m_options.dataPaths);
    }
    // A resume stores the migrated experiment before it writes a checkpoint of the new format.
    if (newest.format < kStoredFormat && document.find("script") == nullptr) {
        newest.misread |=
            migrateExperiment(newest.format, document, newest.state.steering, m_journal);
        newest.misread |= m_make.migrateData != nullptr &&
                          m_make.migrateData(newest.format, document, newest.data);
    }
    m_experiment = experimentFrom(std::move(document), file);
    migrate(newest);
    if (m_noCheckpoint) {
        const Schedule schedule(m_experiment.schedule, m_manifest.firstStep);
        newest.schedule = schedule.stored({});
        newest.watch = schedule.watch() != nullptr ? schedule.watch()->toValue() : Value();
        newest.stepLimit = m_experiment.training.steps;
    }
}

void StoredRun::migrate(Checkpoint& checkpoint) const {
    if (checkpoint.format < kStoredFormat) {
        checkpoint.experiment = experimentText(m_experiment.document);
        checkpoint.misread = m_newest.contents.misread;
    }
}

void StoredRun::readJournal() {
    std::error_code problem;
    const std::uintmax_t bytes = file_size(journalFile(m_path), problem);
    m_journalEnd = readJournalEnd(journalFile(m_path));
    m_journal = m_reader.read();
    const std::int64_t written =
        std::max({m_newest.contents.records, m_journalEnd.value_or(JournalEnd()).records,
                  m_journal.empty() ? 0 : m_journal.back().number + 1});
    const std::string file = journalFile(m_path);
    if (written > std::ssize(m_journal)) {
        m_warnings.push_back(fmt::format("{} is damaged, and has lost {} of its {} records.", file,
                                         written - std::ssize(m_journal), written));
    } else if (problem) {
        m_warnings.push_back(file + " is missing.");
    } else if (bytes > m_reader.intactBytes()) {
        m_warnings.push_back(file + " ends in a torn or damaged record, which is dropped.");
    }
}

void StoredRun::requireStep(std::int64_t step) const {
    requireStepOfRun(m_path, step, m_manifest.firstStep, m_lastStep);
}

LoadedCheckpoint StoredRun::first() const {
    requireCheckpoints();
    LoadedCheckpoint loaded = kindOfPath(m_path) == PathKind::Checkpoint
                                  ? m_newest
                                  : loadEntry(m_path, {m_manifest.firstStep}, m_check);
    migrate(loaded.contents);
    return loaded;
}

LoadedCheckpoint StoredRun::before(std::int64_t step, bool steered) {
    requireCheckpoints();
    requireStep(step);
    const bool fits = m_newest.step() < step ||
                      (m_newest.step() == step && (steered || !m_newest.contents.steered));
    LoadedCheckpoint loaded = fits || kindOfPath(m_path) == PathKind::Checkpoint
                                  ? m_newest
                                  : searchCheckpoints(m_path, step, steered, m_check, m_warnings);
    migrate(loaded.contents);
    return loaded;
}

std::vector<JournalRecord> StoredRun::recordsAfter(const LoadedCheckpoint& checkpoint,
                                                   std::optional<std::int64_t> until) const {
    std::vector<JournalRecord> records;
    std::int64_t number = checkpoint.contents.records;
    std::int64_t known = checkpoint.step(); // Nothing is lost before this step.
    auto next = std::ranges::lower_bound(m_journal, number, {}, &JournalRecord::number);
    for (; next != m_journal.end() && next->number == number; ++next, ++number) {
        if (until && next->step >= *until) {
            return records;
        }
        records.push_back(*next);
        known = next->step;
    }
    const JournalEnd end = m_journalEnd.value_or(JournalEnd());
    const bool lost =
        next != m_journal.end() || number < std::max(m_newest.contents.records, end.records);
    if (number + 1 == end.records) {
        known = std::max(known, std::min(end.step, m_lastStep));
    }
    if (lost && (!until || known < *until)) {
        failForLostRecords({journalFile(m_path).string(), static_cast<int>(number + 1)},
                           "is damaged", known);
    }
    return records;
}

void StoredRun::requireTrainable() const {
    requireCheckpoints();
    if (!abilitiesOf(m_experiment).ownLoop) {
        fail({m_path.string()},
             "is the run of a script ({}), which alone can take its steps: start it again with "
             "resume=True",
             m_experiment.framework);
    }
    if (m_make.make == nullptr) {
        fail({m_path.string()}, "is a run of Thaw's own engine, and only the program \"thaw\" can "
                                "take its steps");
    }
    if (m_newest.contents.misread) {
        fail({m_path.string()}, "{}", whyMisread(m_path.string()));
    }
}

Sequencer StoredRun::sequencerAt(const LoadedCheckpoint& checkpoint, Use use,
                                 std::vector<JournalRecord> ahead) {
    for (const std::string& then : kernelsAlong(checkpoint, ahead)) {
        const std::string now = kernelsInPlaceOf(then, m_options.cpu.kernels);
        if (use == Use::Step && now != then) {
            m_warnings.push_back(fmt::format(
                "The run used the {} kernels. With {}, the last bits of its numbers may differ.",
                then, now));
            break;
        }
    }
    return sequencerWith(m_options.cpu.kernels, checkpoint, use, std::move(ahead));
}

Sequencer StoredRun::ownSequencerAt(const LoadedCheckpoint& checkpoint,
                                    std::vector<JournalRecord> ahead) const {
    return sequencerWith("", checkpoint, Use::Step, std::move(ahead));
}

Sequencer StoredRun::sequencerWith(const std::string& kernels, const LoadedCheckpoint& checkpoint,
                                   Use use, std::vector<JournalRecord> ahead) const {
    for (JournalRecord& record : ahead) {
        if (record.kind == JournalRecord::Kind::Kernels) {
            record.kernels = kernelsInPlaceOf(record.kernels, kernels);
        }
    }
    const Checkpoint& contents = checkpoint.contents;
    CpuSettings cpu = m_options.cpu;
    cpu.kernels = kernelsInPlaceOf(contents.kernels, kernels);
    const BackendMaker make = abilitiesOf(m_experiment).ownLoop ? m_make : ScriptBackend::make;
    BackendOrder order{.experiment = m_experiment,
                       .cpu = cpu,
                       .checkpoint = &contents,
                       .described = use != Use::Step ? &contents.data : nullptr,
                       .data = m_options.data,
                       .progress = m_options.progress};
    if (make.make == nullptr && (use == Use::Step || contents.format < kStoredFormat ||
                                 kindOfPath(m_path) != PathKind::Run)) {
        requireTrainable();
    }
    if (use == Use::Step) {
        requireCheckpoints();
    }
    const bool shown = make.make == nullptr || checkpoint.file.empty() ||
                       (use == Use::Weights && contents.format == kStoredFormat &&
                        abilitiesOf(m_experiment).ownLoop && storesItsStart(m_path));
    Sequencer sequencer(shown ? makeShownBackend(m_path, std::move(order), m_make)
                              : make(std::move(order)),
                        contents, {checkpoint.file.string()});
    adoptRecordedColumns(sequencer.backend(), m_path);
    sequencer.expect(ahead);
    return sequencer;
}

std::vector<JournalRecord> StoredRun::advance(Sequencer& sequencer, std::int64_t step) {
    std::vector<JournalRecord> unrecorded;
    const std::int64_t start = sequencer.stepsDone();
    RecordedRows rows(metricsFile(m_path), sequencer.backend().columns());
    stepUpTo(step, sequencer, m_options.progress, [&] {
        const std::int64_t done = sequencer.stepsDone();
        if (!sequencer.step({.validation = StepOptions::Validation::ForRules,
                             .recorded = &rows,
                             .applied = &unrecorded})) {
            return;
        }
        rows.compare(done + 1, sequencer.backend().row());
        if (rows.steeredOtherwise() && !m_journalEnd) {
            // A new rate shows in the row after the first step that obeys it.
            const std::int64_t differs = rows.firstDifference().value_or(done);
            failForLostRecords({journalFile(m_path).string()},
                               fmt::format("has lost commands, for step {} comes out otherwise "
                                           "than it was recorded",
                                           done + 1),
                               std::max(differs - 2, start));
        }
    });
    warnOfDifference(rows);
    return unrecorded;
}

void StoredRun::warnOfDifference(const RecordedRows& rows) {
    if (const std::optional<std::int64_t> step = rows.firstDifference();
        step && !std::exchange(m_differs, true)) {
        m_warnings.push_back(fmt::format(
            "From step {} on, the losses come out otherwise than the run recorded them. {}",
            grouped(*step),
            m_journalEnd || !rows.steeredOtherwise()
                ? "Another version, processor or set of kernels rounds otherwise."
                : journalFile(m_path).string() + " may have lost commands."));
    }
}

Names kernelsAlong(const LoadedCheckpoint& checkpoint, const std::vector<JournalRecord>& records) {
    Names kernels{checkpoint.contents.kernels};
    std::int64_t since = checkpoint.step();
    for (const JournalRecord& record : records) {
        if (record.kind == JournalRecord::Kind::Kernels) {
            if (std::exchange(since, record.step) == record.step) {
                kernels.pop_back(); // No step was taken with it.
            }
            kernels.push_back(record.kernels);
        }
    }
    return kernels;
}

void adoptRecordedColumns(Backend& backend, const fs::path& run) {
    try {
        if (!abilitiesOf(backend.experiment()).knowsColumns) {
            backend.adoptColumns(MetricsReader(metricsFile(run)).columns());
        }
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): it keeps those of its checkpoint.
    }
}

} // namespace thaw
