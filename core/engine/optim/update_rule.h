#pragma once

#include "core/engine/kernels/kernels.h"
#include "core/experiment/optimizer_settings.h"

#include <span>

namespace thaw {

/// A type of optimizer: its state, and the kernel that takes its step.
struct UpdateRule {
    std::string type;
    /// The names of the moments that it keeps for a variable; at most two.
    Names (*slotNames)(const OptimizerSettings& settings) = nullptr;
    /// Fills in the coefficients for a variable's `count`-th update, from 1.
    void (*prepare)(const OptimizerSettings& settings, double rate, std::int64_t count,
                    Update& update) = nullptr;
    Kernels::UpdateKernel Kernels::* kernel = nullptr;
    bool divides = true; ///< By a root plus `eps`.
};

const UpdateRule& adamRule();
const UpdateRule& adamWRule();
const UpdateRule& sgdRule();
const UpdateRule& rmsPropRule();

std::span<const UpdateRule* const> updateRules();

/// The rule of a type that exists.
const UpdateRule& updateRule(std::string_view type);

} // namespace thaw
