#include "core/session/script_run.h"

#include "core/base/files.h"
#include "core/base/text.h"
#include "core/formats/toml.h"
#include "core/record/new_run.h"
#include "core/session/metric_checks.h"
#include "core/session/request_files.h"
#include "core/session/stored_run.h"
#include "core/steer/catalogue.h"

#include <cmath>

namespace thaw {

namespace fs = std::filesystem;

namespace {

/// The experiment of a script's run says little more than its schedule.
Experiment scriptExperiment(const ScriptRun::Options& options) {
    Value document(
        Value::Table{{"format", 1},
                     {"name", options.name},
                     {"script", Value::Table{{"framework", options.outline.at("framework")}}}});
    if (options.schedule) {
        const Value file =
            parseToml(readFile(*options.schedule, kMostTomlBytes), options.schedule->string());
        file.allowKeys(experimentKeys(""), "a schedule's file");
        if (const Value* schedule = file.find("schedule")) {
            document.set("schedule", *schedule);
        }
        const Value* training = file.find("training");
        if (const Value* metric = training != nullptr ? training->find("best_by") : nullptr) {
            document.set("training", Value::Table{{"best_by", *metric}});
        }
    }
    return experimentFrom(std::move(document), options.schedule.value_or("script"));
}

/// The names in a command that can only be those of losses.
Names lossesNamedBy(const Command& command, const Outline& outline) {
    Names names;
    if (command.type().among == CommandType::Among::Switches) {
        names = command.argument().asNames();
        std::erase_if(names, [&](const std::string& name) {
            return name.starts_with("objective/") || name.find('*') != std::string::npos ||
                   std::ranges::count(outline.objectives, name, &Outline::Objective::name) > 0;
        });
    } else if (command.type().among == CommandType::Among::Losses) {
        for (const auto& entry : command.argument().asTable()) {
            names.push_back(entry.first);
        }
    }
    return names;
}

void requireSameModel(const Outline& then, const Outline& now, const Place& place) {
    const auto described = [](const Outline& outline) {
        Names parts;
        for (const Outline::Variable& variable : outline.variables) {
            parts.push_back(fmt::format("the variable \"{}\" of shape {}", variable.name,
                                        shapeText(variable.shape)));
        }
        for (const Outline::Objective& objective : outline.objectives) {
            parts.push_back(
                fmt::format("the {} optimizer \"{}\"", objective.optimizer, objective.name));
        }
        parts.emplace_back("nothing more");
        return parts;
    };
    const Names had = described(then);
    const Names has = described(now);
    if (const auto [was, is] = std::ranges::mismatch(had, has);
        was != had.end() && is != has.end()) {
        fail(place, "cannot be resumed with another model: it had {} where the script now has {}",
             *was, *is);
    }
}

/// A script cannot take steps again as it took them, so its run goes back to the checkpoint. This
/// gives the journal that leads there, with the later commands in the schedule at their steps.
/// Rules that fired since watch again.
std::vector<JournalRecord> journalFromCheckpoint(const StoredRun& stored, Sequencer& sequencer) {
    std::vector<JournalRecord> journal = stored.journal();
    std::erase_if(
        journal, [&](const JournalRecord& record) { return record.number >= sequencer.records(); });
    const auto add = [&](JournalRecord record) {
        record.number = sequencer.records();
        record.step = sequencer.stepsDone();
        sequencer.take(journal.emplace_back(std::move(record)));
    };
    Schedule later = sequencer.schedule();
    std::vector<ScheduleEntry> entries;
    for (const JournalRecord& record : stored.recordsAfter(stored.newest())) {
        const bool since = record.step > sequencer.stepsDone();
        if (since && !record.reason.empty() && later.firstRule() != nullptr) {
            entries.push_back(*later.firstRule());
        }
        later.follow(record);
        if (since && record.kind == JournalRecord::Kind::Applied) {
            if (record.reason.empty() && !apply(sequencer.backend().steering(),
                                                sequencer.backend().outline(), record.command)
                                              .stopped) {
                entries.push_back({record.step, record.command});
            }
        } else if (record.step == sequencer.stepsDone() ||
                   record.kind != JournalRecord::Kind::ScheduleEdit) {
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
    return journal;
}

Names namesOfValues(const std::vector<std::pair<std::string, double>>& values) {
    Names names;
    for (const auto& value : values) {
        names.push_back(value.first);
    }
    return names;
}

} // namespace

ScriptRun::ScriptRun(const Options& options, const ScriptBackend::Capture& capture) {
    if (options.resume && !options.out) {
        fail({}, "resume=True needs \"out\", the folder of the run to go on with");
    }
    const fs::path folder =
        options.out.value_or(freshRunFolder(standardRunsFolder(), options.name));
    std::error_code ignored;
    if (options.resume && exists(checkpointFolder(folder), ignored) && !isUnfinished(folder)) {
        resume(options, folder);
        m_restored = backend().attach(capture);
    } else {
        create(options, folder, capture);
    }
    m_driver = std::make_unique<Driver>(*m_session, true);
    m_session->beforeStep();
    m_driver->report();
}

ScriptRun::~ScriptRun() {
    try {
        close(false);
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): as after a crash.
    }
}

void ScriptRun::create(const Options& options, const fs::path& folder,
                       const ScriptBackend::Capture& capture) {
    if (std::error_code ignored; exists(manifestFile(folder), ignored)) {
        fail({folder.string()}, "already holds a run, and a run is never overwritten; pass "
                                "resume=True to go on with it, or choose another \"out\"");
    }
    auto made =
        std::make_unique<ScriptBackend>(scriptExperiment(options), options.outline, capture);
    for (const ScheduleEntry& entry : made->experiment().schedule) {
        for (const std::string& name : lossesNamedBy(entry.command, made->outline())) {
            if (made->addNames({name}, {})) {
                m_promised.emplace(name, entry.place);
            }
        }
    }
    m_session = Session::begin(Sequencer(std::move(made)), folder);
}

void ScriptRun::resume(const Options& options, const fs::path& folder) {
    readManifest(folder);
    auto lock = std::make_unique<RunLock>(folder);
    dropStaleRequests(folder);
    StoredRun stored(nullptr, folder);
    if (stored.experiment().framework.empty()) {
        fail({folder.string()}, "is a run of Thaw's own engine, which \"thaw resume\" trains on");
    }
    Sequencer sequencer = stored.sequencerAt(stored.newest(), StoredRun::Use::Look);
    requireSameModel(sequencer.backend().outline(), scriptOutline(options.outline),
                     {folder.string()});
    static_cast<ScriptBackend&>(sequencer.backend())
        .addNames(options.outline.at("losses").asNames(), {});
    const std::int64_t step = sequencer.stepsDone();
    RecordedRows rows(metricsFile(folder), {}); // The checkpoint may precede its step's validation.
    sequencer.watchRow(&rows);
    replaceJournal(journalFile(folder), journalFromCheckpoint(stored, sequencer));
    m_session = std::make_unique<Session>(folder, std::move(sequencer), std::move(lock),
                                          file_size(journalFile(folder)), step, stored.warnings());
    if (stored.lastStep() > step) {
        const std::string note =
            fmt::format("Went back from step {} to the checkpoint of step {}. The commands since "
                        "then come again at their steps.",
                        grouped(stored.lastStep()), grouped(step));
        m_session->addNote(note);
        m_session->warn(note);
    }
    if (m_session->finished()) {
        m_session->setStepLimit(std::nullopt);
    }
}

void ScriptRun::finishStep(const std::vector<std::pair<std::string, double>>& losses,
                           std::span<const double> objectives,
                           const std::vector<std::vector<double>>& norms) {
    const Names names = namesOfValues(losses);
    for (const auto& [name, place] : std::exchange(m_promised, {})) {
        if (std::ranges::count(names, name) == 0) {
            fail(place,
                 "\"{}\" is no loss of the script's first step, or objective{} (name a loss that "
                 "comes later in \"losses\")",
                 name, didYouMean(name, names));
        }
    }
    backend().addNames(names, {});
    if (const Named named = m_validated ? Named::All : Named::Losses; named > m_checked) {
        m_checked = named;
        checkMetrics(m_session->schedule(), backend().columns(), backend().experiment(), named);
    }
    const Outline& outline = backend().outline();
    m_losses.assign(outline.losses.size(), NAN);
    for (const auto& [name, value] : losses) {
        m_losses[outline.lossNamed(name)] = static_cast<float>(value);
    }
    backend().measureStep(m_losses, objectives, norms);
    backend().step();
    m_session->afterStep();
}

void ScriptRun::addValidation(const std::vector<std::pair<std::string, double>>& values) {
    backend().addNames({}, namesOfValues(values));
    for (const auto& [name, value] : values) {
        backend().setValidation(name, value);
    }
    m_validated = true;
    if (m_session->stepsDone() > 0) { // Before that there is no row.
        m_session->amendRow();
    }
}

double ScriptRun::attend() {
    if (!m_session->finished()) {
        m_session->beforeStep();
    }
    const double wait = m_driver->attend();
    return m_session->finished() ? 0 : wait;
}

Names ScriptRun::takeWarnings() {
    Names warnings = m_session->takeWarnings();
    for (const Finding& finding : backend().findings()) {
        if (m_told.insert(finding.message).second) {
            warnings.push_back(finding.message);
        }
    }
    return warnings;
}

void ScriptRun::close(bool checkpoint) {
    if (m_driver) {
        const Watch* watch = m_session->sequencer().schedule().watch();
        if (watch != nullptr && watch->condition().metric.starts_with("validation/") &&
            std::ranges::none_of(backend().columns(), isValidated) && checkpoint) {
            m_session->warn(fmt::format("The rule on \"{}\" could not fire, since the script "
                                        "never called run.validation.",
                                        watch->condition().metric));
        }
        m_driver->serve({Request::Kind::Pause});
        m_driver->report();
        m_session->close(checkpoint);
        m_driver.reset();
    }
}

} // namespace thaw
