#pragma once

#include "core/data/given_fields.h"
#include "core/engine/train/assessment.h"
#include "core/session/run_export.h"

namespace thaw {

struct RunAssessment : Exported {
    Assessment assessment;
    DataInfo data; ///< Of the examples that were judged.
};

/// Judges a run's model on `inputs`, or without any on its validation examples.
RunAssessment assessRun(const RunMoment& moment, const std::vector<GivenInput>& inputs,
                        const RunOptions& options = {});

} // namespace thaw
