#include "core/engine/optim/optimizer.h"

#include <cmath>

namespace thaw {

Optimizer::Optimizer(OptimizerSettings settings, std::size_t variables)
    : m_settings(std::move(settings)), m_rule(&updateRule(m_settings.type)),
      m_slotNames(m_rule->slots(m_settings)), m_moments(variables) {}

double Optimizer::bytesToStart(const Variable& variable) const {
    const std::size_t slots = m_moments[variable.index].count == 0 ? m_slotNames.size() : 0;
    return static_cast<double>(variable.size()) * static_cast<double>(slots * sizeof(float));
}

float Optimizer::clipFactor(double squares) const {
    if (m_settings.clipNorm == 0) {
        return 1;
    }
    return static_cast<float>(std::min(1.0, m_settings.clipNorm / (std::sqrt(squares) + 1e-6)));
}

void Optimizer::update(Cpu& cpu, Variable& variable, const float* gradient, double rate,
                       float gradientScale) {
    Moments& moments = m_moments[variable.index];
    if (moments.count == 0) {
        for (std::size_t slot = 0; slot < m_slotNames.size(); ++slot) {
            moments.slots[slot].assign(static_cast<std::size_t>(variable.size()), 0);
        }
    }
    const std::pair occasion{++moments.count, rate * variable.rateScale};
    if (std::exchange(m_preparedFor, occasion) != occasion) {
        m_rule->prepare(m_settings, occasion.second, occasion.first, m_coefficients);
    }
    m_coefficients.gradientScale = gradientScale;
    float* weights = variable.edit();
    const auto kernel = cpu.kernels().*m_rule->kernel;
    cpu.splitNumbers(variable.size(), 4 * kTouchCost, [&](Part part) {
        const auto within = [&](Floats& slot) {
            return slot.empty() ? nullptr : slot.data() + part.begin;
        };
        kernel(m_coefficients, gradient + part.begin, weights + part.begin,
               within(moments.slots[0]), within(moments.slots[1]), part.size());
    });
}

} // namespace thaw
