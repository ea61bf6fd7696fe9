#pragma once

#include "core/base/random.h"
#include "core/engine/kernels/cpu.h"

#include <memory>

namespace thaw {

/// Which statistics a batch norm normalises with.
enum class Statistics {
    Stored,
    Batch,
    BatchAndStore, ///< The batch's, and it moves the stored ones.
};

/// What all layers of one pass over the model share.
struct PassSettings {
    Cpu* cpu = nullptr;
    bool training = true; ///< False in validation and prediction.
    /// How many examples of the batch count towards a loss. The last batch of a validation is
    /// filled up with others.
    Index examples = 0;
    Random stream{0}; ///< Of the objective, or of validation.
    std::int64_t step = 0;
    bool bfloat16 = false;
};

/// The buffers of one call of a layer.
class Pass {
public:
    /// The places in the list of buffers. After them come the inputs, their gradients, and the
    /// gradients of the variables.
    enum Slot { Output, Kept, Scratch, OutputGradient, FirstInput };

    const PassSettings* settings = nullptr;
    float* const* buffers = nullptr;
    int inputCount = 0;
    Statistics statistics = Statistics::Stored;
    bool goesBack = false; ///< In the forward pass: a backward pass of this layer will follow.
    std::uint64_t nameHash = 0;
    Finish finish; ///< In the forward pass: the work of the layers that have joined this one.

    Cpu& cpu() const { return *settings->cpu; }
    const Kernels& kernels() const { return settings->cpu->kernels(); }

    /// The same for the same seed, step, objective and name under which the layer runs.
    Random random() const { return settings->stream.derive(settings->step).derive(nameHash); }

    /// Going backward, these two are null unless the signature says that they are read.
    const float* input(int i = 0) const { return buffers[FirstInput + i]; }
    float* output() const { return buffers[Output]; }

    /// Lives from the forward pass to the backward pass.
    float* kept() const { return buffers[Kept]; }
    /// Lives for this call.
    float* scratch() const { return buffers[Scratch]; }

    const float* outputGradient() const { return buffers[OutputGradient]; }

    /// Null if that gradient is not wanted. A wanted one is to be written whole, never added to.
    float* inputGradient(int i = 0) const { return buffers[FirstInput + inputCount + i]; }
    /// The same, for variables in the order of their declaration.
    float* variableGradient(int i) const { return buffers[FirstInput + 2 * inputCount + i]; }
};

/// A layer or a loss, made for inputs of fixed shapes. It keeps nothing between calls but tables
/// and packed weights, which it builds on first use. An example's output must not depend on its
/// place in the batch.
class Layer {
public:
    Layer() = default;
    virtual ~Layer() = default;
    Layer(const Layer&) = delete;
    Layer& operator=(const Layer&) = delete;

    virtual void forward(const Pass& pass) = 0;

    /// In place of `forward`: leaves its work to the layer that is about to write its input, which
    /// is the pass's output too.
    virtual void join(const Pass& /*pass*/, Finish& /*finish*/) {}

    /// Called only if some gradient is wanted.
    virtual void backward(const Pass& pass) = 0;
};

} // namespace thaw
