#pragma once

#include "core/base/tensor.h"

#include <algorithm>
#include <functional>
#include <span>

namespace thaw {

/// The examples that a model is run on, which it fetches a batch at a time.
struct ModelInputs {
    std::map<std::string, Shape, std::less<>> shapes; ///< By field, with the examples' axis.
    /// Several threads call it at once.
    std::function<void(const std::string& field, std::span<const Index> rows, float* out)> gather;
    /// If there is one, it is shown each whole batch.
    std::function<void(const std::string& field, std::span<const Index> rows, const float* values)>
        watch;

    /// The tensors must outlive it.
    static ModelInputs of(const TensorMap& tensors) {
        ModelInputs inputs{{},
                           [&](const std::string& field, std::span<const Index> rows, float* out) {
                               const Tensor& tensor = tensors.at(field);
                               const Index width = tensor.size() / tensor.shape[0];
                               for (const Index row : rows) {
                                   out = std::copy_n(tensor.data() + row * width, width, out);
                               }
                           }};
        for (const auto& [name, tensor] : tensors) {
            inputs.shapes[name] = tensor.shape;
        }
        return inputs;
    }
};

} // namespace thaw
