#pragma once

#include "core/onnx/net.h"

namespace thaw::importer {

/// Tells which of a file's tensors train in the source, and which have names to keep.
class Initializers {
public:
    explicit Initializers(const OnnxModel& model);

    /// Adds it as a parameter or a constant.
    View add(const OnnxTensor& tensor, Net& net) const;

private:
    Role roleOf(const OnnxTensor& tensor) const;

    const OnnxModel& m_model;
    std::set<std::string> m_weights;  ///< Inputs that can only be a layer's weight or bias.
    std::set<std::string> m_biases;   ///< Inputs that are added to a product.
    std::set<std::string> m_settings; ///< Inputs that no gradient can reach.
    bool m_fromKeras;                 ///< PyTorch has taken all its weights for constants.
    bool m_allFromState;              ///< Every initializer is, or was folded from, a module's.
};

} // namespace thaw::importer
