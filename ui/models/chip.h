#pragma once

#include <QList>
#include <QMetaType>
#include <QString>

#include <optional>

namespace thaw {

/// The name of a block on its colour, or of several on grey.
struct Chip {
    QString name;
    std::optional<std::size_t> color;
    bool faint = false;

    bool operator==(const Chip&) const = default;
};

} // namespace thaw

Q_DECLARE_METATYPE(thaw::Chip)
