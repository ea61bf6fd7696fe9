#pragma once

#include "core/experiment/command.h"

#include <QString>

namespace thaw {

/// The members of a rotation: "A, B + C".
QString membersText(const std::vector<Names>& members);

/// A command that has not happened yet: "Freeze B".
QString orderText(const Command& command);

} // namespace thaw
