#pragma once

#include <string>

namespace thaw {

/// One series of a run's metrics. A row has a float for each; not-a-number means no value.
struct Column {
    enum class Kind {
        Loss,               ///< loss/LOSS
        Objective,          ///< objective/OBJECTIVE
        GradientNorm,       ///< grad_norm/SUBMODEL[@OBJECTIVE]
        Accuracy,           ///< accuracy/LOSS
        Validation,         ///< validation/LOSS
        ValidationAccuracy, ///< validation_accuracy/LOSS
        LayerGradientNorm,  ///< layer_grad_norm/LAYER, over all objectives; not for a submodel
        ProbeNorm,          ///< probe_norm/SUBMODEL: of its held variables, now and then
        Trained,            ///< trained/SUBMODEL: the share of its parameters updated, 0 to 1
        Frozen,             ///< frozen/SUBMODEL: the share of its parameters frozen, 0 to 1
        Epoch,              ///< epoch: the examples drawn so far over the training examples
        LearningRate,       ///< learning_rate/OBJECTIVE: what the step used, before `rate_scale`
        Metric,             ///< metric/NAME: what a script logs
        WeightNorm,         ///< weight_norm/BLOCK: of the variables updated, now and then
    };

    Kind kind = Kind::Loss;
    std::string subject;   ///< The loss, objective, submodel or layer.
    std::string objective; ///< Of a gradient norm, if the experiment has several.

    /// The CSV heading, as beside each kind.
    std::string heading() const;

    bool operator==(const Column&) const = default;
};

} // namespace thaw
