#pragma once

#include <Qt>

namespace thaw {

/// What the item models give beside Qt's own roles.
enum ItemRole {
    NameRole = Qt::UserRole, ///< The whole name, as commands take it.
    DetailRole,              ///< Muted text that follows the display text.
    DotRole,                 ///< The colour of a dot in front of the text.
    ChipsRole,               ///< A list of Chip, drawn in place of text.
    TintedRole,              ///< Whether the row is drawn as frozen.
};

} // namespace thaw
