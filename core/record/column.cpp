#include "core/record/column.h"

#include <fmt/format.h>

#include <array>

namespace thaw {

std::string Column::heading() const {
    constexpr std::array kPrefixes{"loss",
                                   "objective",
                                   "grad_norm",
                                   "accuracy",
                                   "validation",
                                   "validation_accuracy",
                                   "layer_grad_norm",
                                   "probe_norm",
                                   "trained",
                                   "frozen",
                                   "epoch",
                                   "learning_rate",
                                   "metric",
                                   "weight_norm"};
    return fmt::format("{}{}{}{}{}", kPrefixes.at(static_cast<std::size_t>(kind)),
                       kind == Kind::Epoch ? "" : "/", subject, objective.empty() ? "" : "@",
                       objective);
}

} // namespace thaw
