// How a script's run is made, or taken up again.

#include "core/base/braces.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/experiment/start_steering.h"
#include "core/formats/toml.h"
#include "core/record/best_step.h"
#include "core/record/run_files.h"
#include "core/record/run_manifest.h"
#include "core/session/script_outline.h"
#include "core/session/script_run.h"
#include "core/session/script_schedule.h"
#include "core/steer/catalogue.h"

namespace thaw {

namespace fs = std::filesystem;

namespace {

/// For comparing runs. One optimizer's stand in the table itself.
Value describedOptimizers(const Value& described) {
    Value all;
    for (const Value& objective : described.at("objectives").asArray()) {
        Value own(Value::Table{{"type", objective.at("optimizer")},
                               {"learning_rate", objective.at("learning_rate")}});
        if (const Value* settings = objective.find("settings")) {
            for (const auto& [key, value] : settings->asTable()) {
                own.set(key, value);
            }
        }
        all.set(objective.at("name").asString(), std::move(own));
    }
    return all.asTable().size() == 1 ? all.asTable().front().second : all;
}

/// The experiment of a script's run has little more than its schedule and its settings.
Experiment scriptExperiment(const ScriptRun::Options& options) {
    Value document(
        Value::Table{{"format", 1},
                     {"name", options.name},
                     {"script", Value::Table{{"framework", options.outline.at("framework")}}},
                     {"optimizer", describedOptimizers(options.outline)}});
    if (!options.settings.asTable().empty()) {
        document.set("settings", options.settings);
    }
    if (options.schedule) {
        const Value file =
            parseToml(readFile(*options.schedule, kMostTomlBytes), options.schedule->string());
        Names keys = experimentKeys("");
        keys.emplace_back("settings");
        file.allowKeys(keys, "a schedule's file");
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
    } else if (command.type().among == CommandType::Among::Losses) {
        for (const auto& entry : command.argument().asTable()) {
            names.push_back(entry.first);
        }
    }
    names = expandBraces(names);
    std::erase_if(names, [&](const std::string& name) {
        return command.type().among == CommandType::Among::Switches &&
               (name.starts_with("objective/") || name.find('*') != std::string::npos ||
                std::ranges::count(outline.objectives, name, &Outline::Objective::name) > 0);
    });
    return names;
}

std::string entriesInWords(const std::vector<ScheduleEntry>& entries) {
    Names texts;
    for (const ScheduleEntry& entry : entries) {
        texts.push_back(fmt::format("\"{}\" {}", describe(entry.command, Tense::Order),
                                    entry.follows() ? "with a rule" : momentInWords(entry)));
    }
    return listNames(texts, 3);
}

/// Takes those out that name what the model no longer has.
std::vector<ScheduleEntry> takeUnfit(std::vector<ScheduleEntry>& entries, const Backend& backend) {
    std::vector<ScheduleEntry> unfit;
    bool ruleGone = false;
    std::erase_if(entries, [&](const ScheduleEntry& entry) {
        bool gone = ruleGone && entry.follows();
        try {
            apply(backend.steering(), backend.outline(), entry.command);
        } catch (const Error&) {
            gone = true;
        }
        ruleGone = entry.isRule() && !entry.follows() ? gone : ruleGone;
        if (gone) {
            unfit.push_back(entry);
        }
        return gone;
    });
    return unfit;
}

} // namespace

ScriptRun::ScriptRun(const Options& options, std::unique_ptr<ScriptHost> host)
    : m_host(std::move(host)), m_checkpoints(options.checkpoints) {
    if (options.resume && !options.out) {
        fail({}, "resume=True needs \"out\", the folder of the run to go on with");
    }
    const fs::path folder =
        options.out ? *options.out : freshRunFolder(standardRunsFolder(), options.name);
    std::error_code ignored;
    m_resumed =
        (options.resume || options.left) && !isUnfinished(folder) &&
        (exists(checkpointFolder(folder), ignored) || exists(manifestFile(folder), ignored));
    try {
        m_resumed ? reopen(options, folder) : create(options, folder);
        m_driver = std::make_unique<Driver>(*m_session, true);
        if (!m_session->finished()) {
            m_session->beforeStep();
        }
        m_driver->report();
    } catch (...) {
        if (m_session) {
            m_session->close(false); // The script has not got the run's state.
        }
        throw;
    }
}

void ScriptRun::begin(const Options& options) {
    m_session->setPolicy({.timed = m_checkpoints,
                          .seconds = options.checkpointSeconds,
                          .best = m_checkpoints,
                          .onCall = true,
                          .patient = true});
    backend().attach(*m_host, [this](const Command& command) {
        if (command.key() == "restore") {
            checkpointOf(command.argument());
        }
    });
    m_journal.emplace(journalFile(m_session->folder()));
    m_recordsTaken = m_session->recordCount();
}

void ScriptRun::promiseLosses(ScriptBackend& script, const std::vector<ScheduleEntry>& entries) {
    for (const ScheduleEntry& entry : entries) {
        for (const std::string& name : lossesNamedBy(entry.command, script.outline())) {
            if (script.addNames({name})) {
                m_promised.emplace(name, entry.place);
            }
        }
    }
}

void ScriptRun::create(const Options& options, const fs::path& folder) {
    if (std::error_code ignored; exists(manifestFile(folder), ignored)) {
        fail({folder.string()}, "already holds a run, and a run is never overwritten; pass "
                                "resume=True to go on with it, or choose another \"out\"");
    }
    auto made = std::make_unique<ScriptBackend>(scriptExperiment(options), options.outline);
    ScriptBackend& script = *made;
    promiseLosses(script, script.experiment().schedule);
    Sequencer sequencer(std::move(made));
    sequencer.goTo(options.point);
    sequencer.forgetJournal();
    script.takeRestore();
    const Value before = script.described();
    if (!options.point.bookmark.empty()) {
        script.redescribe(options.outline);
    }
    if (m_checkpoints) {
        script.attach(*m_host);
    }
    m_session = Session::begin(std::move(sequencer), folder);
    begin(options);
    if (!options.point.bookmark.empty()) {
        followScript(before, options);
    }
}

void ScriptRun::reopen(const Options& options, const fs::path& folder) {
    const Experiment given = scriptExperiment(options);
    const bool told = options.point.step || !options.point.bookmark.empty();
    Value before;
    bool hasState = false;
    m_session = Session::reopen(folder, options.point, [&](Sequencer& sequencer) {
        auto& script = static_cast<ScriptBackend&>(sequencer.backend());
        if (!options.left) {
            requireSameModel(script.outline(), scriptOutline(options.outline), !told,
                             {folder.string()});
        }
        if (told) {
            script.takeRestore(); // The script has the weights that came of it.
        }
        before = script.described();
        hasState = !script.restored().weights.empty();
        script.redescribe(options.outline);
        if (options.schedule && given.schedule != script.scheduleFile()) {
            promiseLosses(script, given.schedule);
            checkSchedule(given.schedule, script.outline());
        }
    });
    begin(options);
    m_session->noticeOutline();
    const std::int64_t firstStep = readManifest(folder).firstStep;
    for (const JournalRecord& record : m_journal->read()) {
        if (record.kind == JournalRecord::Kind::Applied && record.step == firstStep &&
            record.byHand && !record.byScript && record.request.empty() && !options.left &&
            m_session->stepsDone() > firstStep) {
            m_openingCommands.push_back(record.command);
        }
    }
    if (hasState && !m_session->resumedFrom().empty()) {
        m_startingState = m_session->resumedFrom();
    } else if (told && m_session->lastCheckpointStep() == m_session->stepsDone()) {
        try {
            m_startingState = checkpointOf(m_session->stepsDone());
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): the trainer has what matters.
        }
    }
    followScript(before, options);
}

void ScriptRun::followScript(const Value& before, const Options& options) {
    std::vector<ScheduleEntry> entries = m_session->schedule();
    if (const auto unfit = takeUnfit(entries, backend()); !unfit.empty()) {
        m_session->setSchedule(entries);
        m_session->warn(
            fmt::format("The model has changed, so the schedule loses {}.", entriesInWords(unfit)));
    }
    if (m_session->finished() && (options.left || stoppedByHand())) {
        m_session->setStepLimit(std::nullopt);
    }
    if (options.schedule) {
        followScheduleFile(scriptExperiment(options));
    }
    for (const Command& command :
         changedSettings(options.left.value_or(before), backend().described())) {
        const Steering& steering = backend().steering();
        if (applyOwn(steering, backend().outline(), command) == steering) {
            continue;
        }
        // A restored optimizer has the old rate, which only a command replaces.
        options.left || command.key() != "learning_rate" ? m_session->applyOwn(command)
                                                         : m_session->apply(command);
    }
    if (options.left) {
        const VariableSet changed = changedFlags(*options.left, options.outline);
        const VariableSet own = scriptSteering(options.outline, backend().outline()).frozen;
        VariableSet frozen = backend().steering().frozen;
        for (std::size_t i = 0; i < frozen.size(); ++i) {
            frozen[i] = changed[i] || !backend().steering().commanded[i] ? own[i] : frozen[i];
        }
        takeOwnFlags(frozen);
        if (m_checkpoints) {
            wantCheckpoint(false); // A resume is to find this fit's optimizer.
        }
    }
}

void ScriptRun::followScheduleFile(const Experiment& given) {
    const Experiment& own = backend().experiment();
    if (given.training.bestBy != own.training.bestBy ||
        statedMaximize(given) != statedMaximize(own)) {
        m_session->warn("\"best_by\" has changed, but a run keeps the one that it began with.");
    }
    const std::vector<ScheduleEntry> before = backend().scheduleFile();
    if (given.schedule == before) {
        return;
    }
    std::vector<ScheduleEntry> missed;
    const std::vector<ScheduleEntry> pending = m_session->schedule();
    m_session->setSchedule(
        followingFile(pending, before, given.schedule, m_session->stepsDone(), missed));
    backend().setScheduleFile(given.schedule);
    if (!missed.empty()) {
        m_session->warn(fmt::format("{} has changed, and is followed from step {} on. It is too "
                                    "late for {}.",
                                    given.place.file, grouped(m_session->stepsDone()),
                                    entriesInWords(missed)));
    }
    const auto isWithdrawnStop = [&](const ScheduleEntry& entry) {
        return entry.command.key() == "stop" && std::ranges::count(pending, entry) == 0 &&
               std::ranges::count(given.schedule, entry) == 0;
    };
    if (m_session->finished() && std::ranges::any_of(before, isWithdrawnStop)) {
        m_session->setStepLimit(std::nullopt);
    }
}

} // namespace thaw
