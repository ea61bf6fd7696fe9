#pragma once

#include "core/base/pages.h"
#include "core/base/shape.h"

#include <map>
#include <new>
#include <span>
#include <string>
#include <vector>

namespace thaw {

/// Starts every block on a cache line, so that no vector load straddles two.
template <typename Element>
struct LineAllocator {
    using value_type = Element; // NOLINT(readability-identifier-naming)
    static constexpr std::align_val_t kLine{64};

    LineAllocator() = default;
    template <typename Other>
    explicit LineAllocator(const LineAllocator<Other>& /*other*/) {}

    Element* allocate(std::size_t count) {
        void* block = ::operator new(count * sizeof(Element), kLine);
        adviseLargePages(block, count * sizeof(Element));
        return static_cast<Element*>(block);
    }
    void deallocate(Element* block, std::size_t /*count*/) { ::operator delete(block, kLine); }
    bool operator==(const LineAllocator&) const = default;
};

using Floats = std::vector<float, LineAllocator<float>>;

/// The place of the first number that is not finite, or else their count.
Index firstNotFinite(std::span<const float> numbers);

/// Numbers with a shape, in row-major order.
struct Tensor {
    Shape shape;
    Floats values;

    static Tensor zeros(const Shape& shape) {
        return {shape, Floats(static_cast<std::size_t>(elementCount(shape)))};
    }

    Index size() const { return static_cast<Index>(values.size()); }
    float* data() { return values.data(); }
    const float* data() const { return values.data(); }

    /// Bit for bit: -0 differs from 0, and a not-a-number equals itself.
    bool operator==(const Tensor& other) const;
};

using TensorMap = std::map<std::string, Tensor, std::less<>>;

} // namespace thaw
