#pragma once

#include "core/data/field_info.h"
#include "core/engine/graph/layer.h"
#include "core/engine/graph/layer_setup.h"

namespace thaw {

class Data;
enum class Split;

/// A layer whose output is a loss, an accuracy, the mean weight of the examples and the share of
/// them that is not void, and whose output's gradient is its weight. Its inputs are the
/// predictions, then the targets that are not numbers.
class Loss : public Layer {
public:
    /// Lets it check or count the examples of its target. `field` is absent unless that is one.
    virtual void readTarget(const Data& /*data*/, std::optional<std::size_t> /*field*/,
                            Split /*split*/) {}

    /// From here on, a place at which the target is kVoidClass does not count.
    void skipVoid() { m_skipsVoid = true; }

protected:
    explicit Loss(LayerSetup& setup);

    /// How many of `count` items, spread evenly over the batch, belong to the examples that count.
    Index counted(const Pass& pass, Index count) const;

    static void report(const Pass& pass, double loss, double accuracy = 0, double mass = 1,
                       double present = 1);
    static float weight(const Pass& pass) { return *pass.outputGradient(); }

    bool skipsVoid() const { return m_skipsVoid; }
    bool isVoid(const Pass& pass, Index place) const {
        return m_skipsVoid && pass.input(1)[place] == kVoidClass;
    }

    /// How many of the target's first `count` places are not void.
    Index present(const Pass& pass, Index count) const;

    /// Throws unless two inputs have one shape, but for a last axis of 1.
    static void requireAgreement(const LayerSetup& setup, int prediction, int target);

private:
    Index m_batch; ///< 0 if no input has a batch axis.
    bool m_skipsVoid = false;
};

std::vector<LayerType> elementLosses();
std::vector<LayerType> crossEntropyLosses();
std::vector<LayerType> separationLosses();
std::vector<LayerType> penaltyLosses();

} // namespace thaw
