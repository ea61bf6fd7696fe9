#pragma once

#include "core/base/names.h"
#include "core/base/tensor.h"

#include <cstdint>
#include <string>

namespace thaw {

/// How a variable's numbers are drawn before the first step.
struct Initial {
    enum class Kind { Constant, Uniform, Normal };

    Kind kind = Kind::Constant;
    float size = 0;     ///< The constant, the bound on both sides, or the deviation.
    Index zeroRow = -1; ///< A row that starts as zeros all the same.

    static Initial constant(float value) { return {Kind::Constant, value}; }
    static Initial normal() { return {Kind::Normal, 1}; }
    static Initial normalBut(Index zeroRow) { return {Kind::Normal, 1, zeroRow}; }
    /// PyTorch's default for weights and biases with this many inputs each.
    static Initial forInputs(double count);
};

/// Named numbers that outlive a step: a variable, or a statistic, which no optimizer touches.
class Variable {
public:
    Variable(std::string fullName, Shape sizes, int place)
        : name(std::move(fullName)), shape(std::move(sizes)), index(place),
          m_size(elementCount(shape)) {}

    const std::string name;
    const Shape shape;
    const int index; ///< Among the registry's variables, or among its statistics.
    Initial initial;

    Index size() const { return m_size; }
    const float* data() const { return m_values.data(); }

    /// The only way to change the numbers, so that whatever was derived from them can tell.
    float* edit() {
        ++m_version;
        return m_values.data();
    }
    std::uint64_t version() const { return m_version; }

    void allocate() { m_values.resize(static_cast<std::size_t>(size())); }
    void assign(const Floats& values);
    /// Takes the memory of the same variable in another build of the model.
    void takeValues(Variable& other) { m_values = std::move(other.m_values); }
    Tensor tensor() const { return {shape, m_values}; }

private:
    Index m_size;
    Floats m_values;
    std::uint64_t m_version = 1;
};

} // namespace thaw
