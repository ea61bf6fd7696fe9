#include "app/training.h"

#include "app/console.h"
#include "core/base/coarse_clock.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/formats/toml.h"
#include "core/record/metrics_reader.h"
#include "core/record/run_files.h"
#include "core/session/driver.h"
#include "core/session/run_export.h"

#include <chrono>
#include <cmath>
#include <set>
#include <thread>

namespace thaw::app {

namespace {

/// Tells the user how a session is doing, between its steps.
class TrainingWatch {
public:
    explicit TrainingWatch(Session& session)
        : m_session(session), m_firstStep(session.stepsDone()),
          m_asideAtStart(session.secondsAside()), m_firstRecord(session.recordCount()),
          m_journal(journalFile(session.folder())) {}

    /// Costs next to nothing unless a command was applied or the bar is due.
    void look() {
        constexpr double kInterval = 0.1;
        const double now = coarseSeconds();
        if (now >= m_nextTime || m_session.recordCount() != m_records) {
            m_records = m_session.recordCount();
            tellOfRules();
            warnOfFindings();
        }
        if (now >= m_nextTime) {
            m_nextTime = now + kInterval;
            drawBar();
        }
    }

    /// The time does not count towards the speed.
    void wait(double length, bool paused) {
        if (paused && std::exchange(m_pausedAt, m_session.stepsDone()) != m_session.stepsDone()) {
            say("Paused at step {}, until \"thaw send {} continue\".", grouped(m_pausedAt),
                m_session.folder().string());
        }
        const auto start = std::chrono::steady_clock::now();
        std::this_thread::sleep_for(std::chrono::duration<double>(length));
        m_start += std::chrono::steady_clock::now() - start;
    }

    /// Short work between two looks leaves the run's own bar in place.
    void showAside(std::string_view task, double share) const {
        constexpr double kLongWait = 0.5;
        if (coarseSeconds() > m_nextTime + kLongWait) {
            showProgress(task, share);
        }
    }

    /// Says which rules have fired since the last call.
    void tellOfRules() {
        const auto& entries = m_session.sequencer().schedule().entries();
        const auto rules =
            entries.end() - std::ranges::lower_bound(entries, kOnCondition, {}, &ScheduleEntry::at);
        if (std::exchange(m_rules, rules) <= rules) {
            return;
        }
        m_session.flush();
        for (const JournalRecord& record : m_journal.read()) {
            if (record.number >= m_firstRecord && !record.reason.empty()) {
                say("At step {}: {}.", grouped(record.step), describe(record));
            }
        }
    }

    void warnOfFindings() {
        warn(m_session.takeWarnings());
        for (const Finding& finding : m_session.backend().findings()) {
            if (m_told.insert(finding.message).second) {
                warn(findingText(finding, m_session.stepsDone()));
            }
        }
    }

    void printSpeed() const {
        const std::int64_t steps = m_session.stepsDone() - m_firstStep;
        if (steps > 0) {
            const double stepping = seconds() - (m_session.secondsAside() - m_asideAtStart);
            say("Trained {} in {}, at {:.4g} ms a step.", counted(steps, "step"),
                durationText(seconds()), 1e3 * stepping / static_cast<double>(steps));
        }
    }

private:
    double seconds() const {
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - m_start).count();
    }

    void drawBar() const {
        const std::int64_t done = m_session.stepsDone();
        if (done == m_firstStep) {
            return;
        }
        const Backend& trainer = m_session.backend();
        std::string task = "step " + grouped(done);
        double share = -1;
        if (const auto limit = m_session.stepLimit()) {
            share = static_cast<double>(done) / static_cast<double>(*limit);
            const double left = seconds() * static_cast<double>(*limit - done) /
                                static_cast<double>(done - m_firstStep);
            task += fmt::format(", {} left", durationText(left));
        } else {
            task += ", until Ctrl+C";
        }
        std::string values;
        for (std::size_t i = 0; i < trainer.columns().size(); ++i) {
            if (trainer.columns()[i].kind == Column::Kind::Loss) {
                values +=
                    fmt::format("{} {:<9.4g} ", trainer.columns()[i].subject, trainer.row()[i]);
            }
        }
        showProgress(task, share, values);
    }

    Session& m_session;
    std::int64_t m_firstStep;
    double m_asideAtStart;
    std::int64_t m_firstRecord;
    JournalReader m_journal;
    std::ptrdiff_t m_rules = 0; ///< That have not fired.
    std::chrono::steady_clock::time_point m_start = std::chrono::steady_clock::now();
    double m_nextTime = 0;
    std::int64_t m_records = -1;
    std::int64_t m_pausedAt = -1;
    std::set<std::string> m_told;
};

/// Returns the message of a divergence, if there was one.
std::optional<std::string> takeSteps(Session& session) {
    warn(session.takeWarnings());
    if (session.finished()) {
        return std::nullopt;
    }
    session.beforeStep();
    Driver driver(session, true);
    TrainingWatch watch(session);
    // Validation is never cut short, so that a stop leaves no trace in the metrics.
    const Progress validation([&](std::string_view task, double share) {
        watch.showAside(task, share);
        return true;
    });
    std::optional<std::string> divergence;
    try {
        while (!session.finished() && !stopAsked()) {
            watch.look();
            if (const double wait = driver.attend(); wait == 0) {
                session.step(validation);
            } else if (!session.finished()) {
                watch.wait(wait, !driver.training());
            }
        }
    } catch (const Divergence& error) {
        divergence = error.what();
    }
    driver.serve({Request::Kind::Pause});
    driver.report();
    if (divergence) {
        return divergence;
    }
    watch.tellOfRules();
    watch.warnOfFindings();
    watch.printSpeed();
    return std::nullopt;
}

} // namespace

RunOptions runOptions(const Arguments& arguments) {
    return {arguments.cpu, arguments.dataPaths, consoleProgress()};
}

Experiment experimentOf(const Arguments& arguments) {
    const std::filesystem::path file = arguments.subject;
    if (kindOfPath(file) == PathKind::Checkpoint || file.extension() == ".onnx") {
        fail({arguments.subject}, "expected an experiment file; \"thaw {}\" takes this kind",
             file.extension() == ".onnx" ? "import" : "resume");
    }
    if (std::error_code ignored; exists(manifestFile(file), ignored)) {
        fail({arguments.subject},
             "expected an experiment file, found a folder: a run, which "
             "\"thaw resume\" trains on, and whose experiment is {}",
             experimentFile(file).string());
    }
    Names overrides = arguments.overrides;
    if (arguments.steps) {
        overrides.push_back(fmt::format("training.steps={}", *arguments.steps));
    }
    return loadExperiment(file, overrides);
}

int trainToTheEnd(Session& session, const std::string& shown) {
    std::optional<std::string> divergence;
    try {
        divergence = takeSteps(session);
        session.close();
    } catch (const WriteError& error) {
        complain(fmt::format("{}. The run has stopped at step {}. Once {}, \"thaw resume {}\" goes "
                             "on with it.",
                             error.what(), grouped(session.stepsDone()),
                             error.diskFull() ? "the disk has room" : "that is mended", shown));
        return kFailure;
    }
    if (divergence) {
        complain(fmt::format("{}\nThe run is saved in {} as it was at step {}. A lower learning "
                             "rate or clip_norm may help.",
                             *divergence, shown, grouped(session.stepsDone())));
        return kFailure;
    }
    printLastValues(session.folder());
    if (const std::optional<BestStep>& best = session.best()) {
        say("The best {} was {:.6g}, at {}.", best->metric, best->value,
            best->step == session.stepsDone()
                ? "the last step"
                : fmt::format("step {}, which \"--step best\" names", grouped(best->step)));
    }
    if (const std::string word = worseAtEnd(session.best(), session.stepsDone()); !word.empty()) {
        say("{}.", word);
    }
    if (session.finished()) {
        say("Finished at step {}. The run is in {}.", grouped(session.stepsDone()), shown);
    } else {
        say("Stopped and saved at step {}. \"thaw resume {}\" goes on from there.",
            grouped(session.stepsDone()), shown);
    }
    return kSuccess;
}

void printLastValues(const std::filesystem::path& run) {
    using enum Column::Kind;
    const LatestMetrics latest = latestMetrics(metricsFile(run));
    std::vector<Names> rows;
    for (const Column::Kind kind : {Loss, Accuracy, Validation, ValidationAccuracy}) {
        for (std::size_t i = 0; i < latest.columns.size(); ++i) {
            if (latest.columns[i].kind == kind && !std::isnan(latest.values[i])) {
                rows.push_back(
                    {latest.columns[i].heading(), fmt::format("{:.6g}", latest.values[i])});
            }
        }
    }
    printTable(rows);
}

std::string findingText(const Finding& finding, std::int64_t step) {
    std::string text = step == 0 ? "" : fmt::format("At step {}: ", grouped(step));
    text += finding.message;
    if (finding.remedy) {
        text += "\n  Remedy: a [[schedule]] entry with";
        const Value& entry = finding.remedy->table();
        text += fmt::format(" at = {}", step);
        for (const auto& [key, value] : entry.asTable()) {
            text += fmt::format(" and {} = {}", key, inlineToml(value));
        }
    }
    return text;
}

} // namespace thaw::app
