#pragma once

#include "core/record/metrics_csv.h"
#include "core/record/run_folder.h"
#include "core/session/run_export.h"
#include "core/session/session.h"
#include "tests/support/program.h"
#include "tests/support/scratch.h"
#include "tests/support/steered_experiment.h"

namespace thaw::test {

inline const RunOptions kOneThread{{.threads = 1}};

inline Experiment steeredExperiment(const Names& overrides = {}) {
    return parseExperiment(kSteeredExperiment, "steered.toml", overrides);
}

/// What the user does once this many steps are done.
inline void steerByHand(Session& session) {
    std::vector<ScheduleEntry> schedule = session.schedule();
    switch (session.stepsDone()) {
    case 10: // After the schedule's rotation of the same step, which it replaces.
        session.apply(Turns{{{"A"}, {"B"}, {"C"}}, 4, 1}.command());
        break;
    case 25:
        session.apply(Command("freeze", Names{"B"}));
        session.addNote("B looks \"done\"\nfor now");
        break;
    case 33:
        schedule.back().at = 60;
        schedule.push_back({50, Command("unfreeze", Names{"*"})});
        session.setSchedule(schedule);
        break;
    case 40:
        session.apply(Command("rate_scale", Value::Table{{"A", 0.5}}));
        break;
    default:
        break;
    }
}

inline void trainSteered(Session& session, std::int64_t until) {
    while (session.stepsDone() < until) {
        steerByHand(session);
        session.step();
    }
}

inline void trainUnsteered(Session& session) {
    while (!session.finished()) {
        session.step();
    }
}

/// What a kill at this moment would leave of a run.
inline std::filesystem::path crashedCopy(Session& session, const std::filesystem::path& to) {
    session.flush();
    std::filesystem::copy(session.folder(), to, std::filesystem::copy_options::recursive);
    return to;
}

inline QByteArray csvOfRun(const std::filesystem::path& run) {
    const Scratch scratch;
    exportMetricsCsv(metricsFile(run), scratch / "metrics.csv");
    return bytesOf(scratch / "metrics.csv");
}

/// "STEP: WHAT" for each record.
inline Names journalOfRun(const std::filesystem::path& run) {
    Names lines;
    for (const JournalRecord& record : JournalReader(journalFile(run)).read()) {
        lines.push_back(fmt::format("{}: {}", record.step, describe(record)));
    }
    return lines;
}

} // namespace thaw::test
