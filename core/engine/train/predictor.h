#pragma once

#include "core/base/cpu_settings.h"
#include "core/base/progress.h"
#include "core/base/tensor.h"
#include "core/data/answers.h"
#include "core/engine/train/model_inputs.h"

#include <optional>
#include <string>

namespace thaw {

/// Runs a model as in validation, without its data or its losses. Only the layers that `output`
/// depends on are built, from the shapes of `inputs`; an empty `output` means the last layer.
/// `weights` is a `state_dict`; without it the experiment's start weights are used. It
/// sets the `probabilities` of the output's `meaning`.
Tensor predictFrom(const Experiment& experiment, const std::optional<TensorMap>& weights,
                   const ModelInputs& inputs, const std::string& output, const CpuSettings& cpu,
                   const Progress& progress, OutputMeaning& meaning);

/// The same for tensors.
inline Tensor predict(const Experiment& experiment, const std::optional<TensorMap>& weights,
                      const TensorMap& inputs, const std::string& output,
                      const CpuSettings& cpu = {}, const Progress& progress = {}) {
    OutputMeaning unused;
    return predictFrom(experiment, weights, ModelInputs::of(inputs), output, cpu, progress, unused);
}

} // namespace thaw
