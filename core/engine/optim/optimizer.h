#pragma once

#include "core/engine/kernels/cpu.h"
#include "core/engine/optim/update_rule.h"
#include "core/engine/variables/variable.h"

namespace thaw {

/// What an optimizer remembers of one variable. It is empty until that variable's first update,
/// and nothing but an update or a reset changes it.
struct Moments {
    std::int64_t count = 0;
    std::array<Floats, 2> values; ///< By slot.
    double bound = -1; ///< No number in them has a greater magnitude. Negative: not known.
};

/// One objective's optimizer.
class Optimizer {
public:
    Optimizer(OptimizerSettings settings, std::size_t variables);

    const OptimizerSettings& settings() const { return m_settings; }
    const Names& slotNames() const { return m_slotNames; }

    /// By variable.
    std::vector<Moments>& moments() { return m_moments; }
    const std::vector<Moments>& moments() const { return m_moments; }

    /// What the variable's first update will allocate, if it has had none.
    double bytesToStart(const Variable& variable) const;

    /// The factor by which gradients with this sum of squares are clipped.
    float clipFactor(double squares) const;

    /// Whether `update` would leave the weights and moments finite. `squares` is the sum of the
    /// gradient's. Bounds mostly prove it at once; where they do not, the update is tried in
    /// pieces.
    bool staysFinite(Cpu& cpu, const Variable& variable, const float* gradient, double squares,
                     double rate, float gradientScale);

    void update(Cpu& cpu, Variable& variable, const float* gradient, double rate,
                float gradientScale);

private:
    void prepare(const Variable& variable, double rate, float gradientScale);
    bool tryUpdate(Cpu& cpu, const Variable& variable, const float* gradient) const;

    OptimizerSettings m_settings;
    const UpdateRule* m_rule;
    Names m_slotNames;
    std::vector<Moments> m_moments;
    /// Variables mostly share their count and rate, and so their coefficients.
    Update m_coefficients;
    std::pair<std::int64_t, double> m_preparedFor{0, 0};
};

} // namespace thaw
