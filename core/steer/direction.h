#pragma once

#include <optional>
#include <string_view>

namespace thaw {

/// What a metric's name, such as "val_F1" or "dice_loss", says of the way in which it is better.
/// Absent if it is none of the usual ones.
std::optional<bool> higherIsBetter(std::string_view name);

} // namespace thaw
