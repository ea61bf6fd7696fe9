#include "core/base/tensor.h"

#include <cstring>

namespace thaw {

bool Tensor::operator==(const Tensor& other) const {
    return shape == other.shape && size() == other.size() &&
           (values.empty() ||
            std::memcmp(data(), other.data(), values.size() * sizeof(float)) == 0);
}

} // namespace thaw
