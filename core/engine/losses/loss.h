#pragma once

#include "core/engine/graph/layer_setup.h"

namespace thaw {

class Data;

/// A layer whose output is a loss, an accuracy and the mean weight of the examples, and whose
/// output's gradient is its weight. Its inputs are the predictions, then the targets that are not
/// numbers.
class Loss : public Layer {
public:
    /// Lets it check or count its target before training. `field` is absent unless that is one.
    virtual void readTarget(const Data& /*data*/, std::optional<std::size_t> /*field*/) {}

protected:
    explicit Loss(LayerSetup& setup);

    /// How many of `count` items, spread evenly over the batch, belong to the examples that count.
    Index counted(const Pass& pass, Index count) const;

    static void report(const Pass& pass, double loss, double accuracy = 0, double mass = 1);
    static float weight(const Pass& pass) { return *pass.outputGradient(); }

    /// Throws unless two inputs have one shape, but for a last axis of 1.
    static void requireAgreement(const LayerSetup& setup, int prediction, int target);

private:
    Index m_batch; ///< 0 if no input has a batch axis.
};

std::vector<LayerType> elementLosses();
std::vector<LayerType> crossEntropyLosses();
std::vector<LayerType> separationLosses();
std::vector<LayerType> penaltyLosses();

} // namespace thaw
