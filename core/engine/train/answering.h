#pragma once

#include "core/base/cpu_settings.h"
#include "core/data/answers.h"
#include "core/data/given_fields.h"

namespace thaw {

/// All that it takes to predict.
struct Answerer {
    Experiment experiment;
    /// What a run has stored of its data. If it is empty, the training data is read for what only
    /// that can tell.
    DataInfo data;
    std::optional<TensorMap> weights; ///< Absent: the experiment's start weights.
};

/// The fields that the model's layers read.
Names inputFields(const Experiment& experiment);

/// Runs a model on files, each treated as its field's training data was. Gives the numbers of the
/// layer `output` as they are or, if that is empty, the last layer's in the units of its target.
Answers answer(const Answerer& model, const std::vector<GivenInput>& inputs,
               const std::string& output, const CpuSettings& cpu = {},
               const Progress& progress = {}, Purpose purpose = Purpose::Predicting);

} // namespace thaw
