#include "core/session/trial/live_trial.h"

#include "core/base/coarse_clock.h"
#include "core/base/files.h"
#include "core/record/run_files.h"
#include "core/session/request_files.h"

#include <cmath>
#include <random>
#include <thread>

namespace thaw {

namespace fs = std::filesystem;

namespace {

constexpr int kMarkScale = 1000;

/// The asker puts an empty file into the run's folder. The trainer tells how far it is by renaming
/// that, and gives up once it is gone.
fs::path trialMark(const fs::path& run, std::int64_t id, int done) {
    return run / fmt::format("trial-{}.{}", id, done);
}

std::optional<int> findTrialMark(const fs::path& run, std::int64_t id) {
    for (const fs::path& file : entriesOf(run)) {
        if (file.stem() == trialMark(run, id, 0).stem() && file.has_extension()) {
            return std::atoi(file.extension().c_str() + 1);
        }
    }
    return std::nullopt;
}

void removeTrialMark(const fs::path& run, std::int64_t id) {
    std::error_code problem;
    for (std::optional<int> done; !problem && (done = findTrialMark(run, id));) {
        if (!remove(trialMark(run, id, *done), problem) && findTrialMark(run, id) == done) {
            break;
        }
    }
}

/// What a candidate, or the schedule after it, could update or have the optimizer forget.
VariableSet changeableIn(const TrialResult& plan, const Sequencer& start) {
    const Backend& backend = start.backend();
    VariableSet changeable(backend.outline().variables.size());
    for (const TrialRow& row : plan.rows) {
        Steering steering = backend.steering();
        const auto follow = [&](const Command& command) {
            steering = apply(steering, backend.outline(), command);
            for (std::size_t i = 0; i < changeable.size(); ++i) {
                changeable[i] = changeable[i] || !steering.frozen[i] ||
                                command.key() == "restore" ||
                                steering.resets[i] != backend.steering().resets[i];
            }
        };
        follow(row.command.value_or(Command()));
        for (const ScheduleEntry& entry : start.schedule().entries()) {
            if (entry.isRule() || entry.at < plan.steps.back()) {
                follow(entry.command);
            }
        }
    }
    return changeable;
}

} // namespace

TrialResult runLiveTrial(Session& session, const TrialQuestion& question,
                         const Progress& progress) {
    const Place place{session.folder().string()};
    if (!session.backend().abilities().lends) {
        fail(place, "for a trial, {}", kHowToLend);
    }
    if (!session.finished()) {
        session.beforeStep();
    }
    TrialResult result = planTrial(session.backend(), question, place);
    result.run = session.folder();
    result.records = session.recordCount();
    result.lent = true;
    const std::unique_ptr<Loan> loan =
        session.backend().lend(changeableIn(result, session.sequencer()));
    chooseMetric(result, *loan->branch(0));
    const double count = static_cast<double>(result.rows.size()) * question.seeds;
    const std::string task = fmt::format("Training {} branches", count);
    double done = 0;
    const Progress overall([&](std::string_view /*task*/, double share) {
        progress.report(task, (done + share) / count);
        return true;
    });
    for (int seed = 0; seed < question.seeds; ++seed) {
        for (TrialRow& row : result.rows) {
            row.add(trainBranch(session.sequencer().fork(loan->branch(seed)),
                                row.command ? std::vector{*row.command} : std::vector<Command>(),
                                result, overall));
            ++done;
        }
    }
    loan->giveBack();
    rankTrial(result);
    return result;
}

TrialResult askForLiveTrial(const fs::path& run, const TrialQuestion& question,
                            const Progress& progress) {
    if (!RunLock::held(run)) {
        fail({run.string()}, "is the run of a script; for a trial, {}", kHowToLend);
    }
    const std::int64_t id = std::random_device()();
    writeFile(trialMark(run, id, 0), "");
    std::optional<SentRequest> sent;
    std::optional<Reply> reply;
    try {
        sent.emplace(run, Request{Request::Kind::Trial,
                                  Value::Table{{"id", id}, {"question", question.toValue()}}});
        for (int done = 0; !(reply = sent->poll());) {
            done = findTrialMark(run, id).value_or(done);
            progress.report("The script trains the branches", double{1} * done / kMarkScale);
            std::this_thread::sleep_for(std::chrono::milliseconds(50));
        }
    } catch (...) {
        if (sent) {
            sent->withdraw();
        }
        removeTrialMark(run, id);
        throw;
    }
    removeTrialMark(run, id);
    if (!reply->error.empty()) {
        fail({}, "{}", reply->error);
    }
    TrialResult result = TrialResult::from(reply->answer);
    result.run = run;
    rankTrial(result);
    return result;
}

Value serveQuestion(Session& session, const Request& request) {
    if (request.kind == Request::Kind::Probe) {
        return probeAnswer(session.backend(), request.argument.asNames());
    }
    const std::int64_t id = request.argument.at("id").asInteger(0);
    int shown = 0;
    double nextTime = 0;
    const Progress marking([&](std::string_view /*task*/, double share) {
        constexpr double kInterval = 0.1;
        std::error_code gone;
        if (coarseSeconds() >= nextTime) {
            nextTime = coarseSeconds() + kInterval;
            const int before = std::exchange(shown, static_cast<int>(share * kMarkScale));
            rename(trialMark(session.folder(), id, before), trialMark(session.folder(), id, shown),
                   gone);
        }
        return !gone;
    });
    Value answer =
        runLiveTrial(session, TrialQuestion::from(request.argument.at("question")), marking)
            .toValue();
    removeTrialMark(session.folder(), id);
    return answer;
}

Value probeAnswer(Backend& backend, const Names& names) {
    if (!backend.abilities().probes) {
        fail({}, "for a probe, {}",
             backend.abilities().ownLoop ? "the run needs its data" : kHowToLend);
    }
    Value::Array pairs;
    for (const ProbeNorms& norms : backend.probe(backend.outline().names.select(names))) {
        const bool finite = std::isfinite(norms.gradient) && std::isfinite(norms.weights);
        pairs.emplace_back(
            Value::Array{finite ? norms.gradient : -1.0, finite ? norms.weights : 0.0});
    }
    return pairs;
}

std::vector<ProbeNorms> probeNormsFrom(const Value& answer) {
    std::vector<ProbeNorms> norms;
    for (const Value& pair : answer.asArray()) {
        norms.push_back({static_cast<float>(pair.asArray().at(0).asNumber()),
                         static_cast<float>(pair.asArray().at(1).asNumber())});
    }
    return norms;
}

} // namespace thaw
