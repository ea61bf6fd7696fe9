#include "core/onnx/shared_tensor.h"

#include <algorithm>
#include <bit>

namespace thaw {

TensorStream SharedTensor::stream() const {
    return {shape, [numbers = values](std::uint64_t first, std::span<char> out) {
                std::copy_n(numbers->data() + first / sizeof(float), out.size() / sizeof(float),
                            reinterpret_cast<float*>(out.data()));
            }};
}

bool SharedTensor::operator==(const SharedTensor& other) const {
    const auto bits = [](double x) { return std::bit_cast<std::uint32_t>(static_cast<float>(x)); };
    return shape == other.shape &&
           (values == other.values || std::ranges::equal(*values, *other.values, {}, bits, bits));
}

TensorStreams streamsOf(const SharedTensors& tensors) {
    TensorStreams streams;
    for (const auto& [name, tensor] : tensors) {
        streams[name] = tensor.stream();
    }
    return streams;
}

} // namespace thaw
