#pragma once

#include "core/formats/tensor_stream.h"

#include <memory>

namespace thaw {

/// A weight of an imported model. It shares its numbers with the file's tensor where it can, since
/// a model is converted several times, with other sizes.
struct SharedTensor {
    Shape shape;
    std::shared_ptr<const std::vector<double>> values;

    SharedTensor() = default;
    SharedTensor(Shape sizes, std::shared_ptr<const std::vector<double>> shared)
        : shape(std::move(sizes)), values(std::move(shared)) {}
    SharedTensor(Shape sizes, std::vector<double> own)
        : SharedTensor(std::move(sizes), std::make_shared<std::vector<double>>(std::move(own))) {}

    /// As the float32 that it is stored as.
    float at(Index i) const { return static_cast<float>(values->begin()[i]); }
    TensorStream stream() const;

    /// By the bits of those floats.
    bool operator==(const SharedTensor& other) const;
};

using SharedTensors = std::map<std::string, SharedTensor>;

TensorStreams streamsOf(const SharedTensors& tensors);

} // namespace thaw
