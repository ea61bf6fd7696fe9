#pragma once

#include "ui/document/run_state.h"

namespace thaw {

/// A trainer that has not stepped in this process knows no losses and no gradients, but the run's
/// metrics do. This fills them in, and keeps those probes in `norms` that have no successor.
void recallLatestStep(const Session& session, Status& status, RecordedNorms& norms);

} // namespace thaw
