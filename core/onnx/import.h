#pragma once

#include "core/base/progress.h"
#include "core/base/tensor.h"
#include "core/base/value.h"
#include "core/onnx/shared_tensor.h"

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace thaw {

/// An ONNX model as an ordinary experiment, which trains at once on generated placeholder data.
struct ImportedModel {
    struct Input {
        std::string field;
        Shape shape;       ///< Of one example.
        Index indices = 0; ///< If it holds embedding indices: how many rows the embedding has.
    };

    struct Output {
        std::string layer;
        Shape shape; ///< Of one example.
        /// The last dense layer on the way to it, which a new head replaces; empty if there is
        /// none, or if a layer that depends on its width follows it.
        std::string head;
    };

    /// The experiment file, for `experimentText`. It names its weights "weights.safetensors".
    Value document;
    SharedTensors weights;
    std::vector<Input> inputs;
    std::vector<Output> outputs;          ///< In the source's order.
    Names warnings;                       ///< Whole sentences, to be shown to the user.
    std::filesystem::path experimentFile; ///< Set by `importOnnx`.
};

/// Reads and converts a model, and writes nothing. One Error lists every unsupported operator.
/// `freeSize` is taken for the sizes that the file leaves free, but the batch's.
ImportedModel convertOnnx(const std::filesystem::path& model, const Progress& progress = {},
                          std::optional<Index> freeSize = {});

/// Converts a model and writes experiment.toml and weights.safetensors into `folder`, which it
/// makes if need be. It never overwrites either file, and writes nothing if the conversion fails.
ImportedModel importOnnx(const std::filesystem::path& model, const std::filesystem::path& folder,
                         const Progress& progress = {}, std::optional<Index> freeSize = {});

} // namespace thaw
