#pragma once

#include <QList>
#include <QMetaType>
#include <QString>

namespace thaw {

/// The name of a submodel on its colour.
struct Chip {
    QString name;
    std::size_t submodel = 0;
    bool faint = false;

    bool operator==(const Chip&) const = default;
};

} // namespace thaw

Q_DECLARE_METATYPE(thaw::Chip)
