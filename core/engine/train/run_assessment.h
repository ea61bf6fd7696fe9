#pragma once

#include "core/data/given_fields.h"
#include "core/engine/train/assessment_report.h"
#include "core/session/run_export.h"

namespace thaw {

struct RunAssessment : Exported {
    Assessment assessment;
    DataInfo data; ///< Of the examples that were judged.
    Names notes;   ///< On examples that were given: what was left out or filled in.
};

/// Judges a run's model on `inputs`, or without any on its validation examples.
RunAssessment assessRun(const RunMoment& moment, const std::vector<GivenInput>& inputs,
                        const RunOptions& options = {});

} // namespace thaw
