#include "core/engine/optim/optimizer.h"

#include "core/engine/kernels/arrays.h"

#include <algorithm>
#include <cmath>

namespace thaw {

Optimizer::Optimizer(OptimizerSettings settings, std::size_t variables)
    : m_settings(std::move(settings)), m_rule(&updateRule(m_settings.type)),
      m_slotNames(m_rule->slotNames(m_settings)), m_moments(variables) {}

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

void Optimizer::prepare(const Variable& variable, double rate, float gradientScale) {
    const std::pair occasion{m_moments[variable.index].count + 1, rate};
    if (std::exchange(m_preparedFor, occasion) != occasion) {
        m_rule->prepare(m_settings, occasion.second, occasion.first, m_coefficients);
    }
    m_coefficients.gradientScale = gradientScale;
}

bool Optimizer::staysFinite(Cpu& cpu, const Variable& variable, const float* gradient,
                            double squares, double rate, float gradientScale) {
    prepare(variable, rate, gradientScale);
    const Update& u = m_coefficients;
    const auto lengthOf = [&](const float* numbers) {
        return std::sqrt(arrays::sumOfSquares(cpu, numbers, variable.size()));
    };
    Moments& moments = m_moments[variable.index];
    if (moments.bound < 0) {
        moments.bound = 0;
        for (const Floats& slot : moments.values) {
            moments.bound += slot.empty() ? 0 : lengthOf(slot.data());
        }
    }
    const double push = std::sqrt(squares) * gradientScale +
                        (u.decay != 0 ? std::abs(u.decay) * lengthOf(variable.data()) : 0);
    const double gain = m_rule->divides ? 1 / std::min<double>(u.eps, 1) : 1;
    moments.bound = std::max(1.0F, u.momentum) * moments.bound + push * (u.momentum > 0 ? gain : 1);
    const double direction = (2 + u.momentum) * (1 + moments.bound) * gain;
    // A change below 1e30 is less than half the gap between the largest floats, so whatever the
    // weight, it cannot overflow.
    if (push < 1e15 && direction < 1e36 && std::abs(u.rate) * direction < 1e30 &&
        std::abs(u.shrink) <= 1) {
        return true;
    }
    moments.bound = -1;
    return tryUpdate(cpu, variable, gradient);
}

bool Optimizer::tryUpdate(Cpu& cpu, const Variable& variable, const float* gradient) const {
    constexpr Index kPiece = 4096;
    const Moments& moments = m_moments[variable.index];
    const auto slots = std::ssize(m_slotNames);
    float* room = cpu.workspace(0);
    for (Index first = 0; first < variable.size(); first += kPiece) {
        const Index count = std::min(kPiece, variable.size() - first);
        std::copy_n(variable.data() + first, count, room);
        std::fill_n(room + count, slots * count, 0.0F);
        for (Index slot = 0; moments.count > 0 && slot < slots; ++slot) {
            std::copy_n(moments.values[slot].data() + first, count, room + (slot + 1) * count);
        }
        (cpu.kernels().*m_rule->kernel)(m_coefficients, gradient + first, room,
                                        slots > 0 ? room + count : nullptr,
                                        slots > 1 ? room + 2 * count : nullptr, count);
        if (!std::all_of(room, room + (slots + 1) * count,
                         [](float x) { return std::isfinite(x); })) {
            return false;
        }
    }
    return true;
}

void Optimizer::update(Cpu& cpu, Variable& variable, const float* gradient, double rate,
                       float gradientScale) {
    Moments& moments = m_moments[variable.index];
    if (moments.count == 0) {
        for (std::size_t slot = 0; slot < m_slotNames.size(); ++slot) {
            moments.values[slot].assign(static_cast<std::size_t>(variable.size()), 0);
        }
    }
    prepare(variable, rate, gradientScale);
    ++moments.count;
    float* weights = variable.edit();
    const auto kernel = cpu.kernels().*m_rule->kernel;
    cpu.splitNumbers(variable.size(), 4 * kTouchCost, [&](Part part) {
        const auto within = [&](Floats& slot) {
            return slot.empty() ? nullptr : slot.data() + part.begin;
        };
        kernel(m_coefficients, gradient + part.begin, weights + part.begin,
               within(moments.values[0]), within(moments.values[1]), part.size());
    });
}

} // namespace thaw
