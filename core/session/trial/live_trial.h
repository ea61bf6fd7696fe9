#pragma once

#include "core/session/request.h"
#include "core/session/session.h"
#include "core/session/trial/trial_branch.h"

// Trials and probes on a back end that cannot be copied, and lends its step instead.

namespace thaw {

/// What fills each place that is blank or greyed because a script has not lent its step.
constexpr std::string_view kHowToLend =
    "the script must lend Thaw its step, by run.allow_trials(step, batches, validate), and be "
    "running";

/// From the session's present state, which it leaves as it was however it ends. Its branches run
/// one after another, on the calling thread.
TrialResult runLiveTrial(Session& session, const TrialQuestion& question,
                         const Progress& progress = {});

/// Has the process that trains the run do that, and waits.
TrialResult askForLiveTrial(const std::filesystem::path& run, const TrialQuestion& question,
                            const Progress& progress);

/// The trainer's side of the requests Probe and Trial. Returns the reply's answer.
Value serveQuestion(Session& session, const Request& request);

/// The answer to a Probe, and the way back.
Value probeAnswer(Backend& backend, const Names& names);
std::vector<ProbeNorms> probeNormsFrom(const Value& answer);

} // namespace thaw
