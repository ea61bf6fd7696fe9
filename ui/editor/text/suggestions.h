#pragma once

#include "ui/editor/text/toml_spot.h"

#include <vector>

namespace thaw {

struct Suggestion {
    QString word;
    QString help;
};

/// What the experiment named when it last made sense.
struct KnownNames {
    QStringList fields;
    QStringList nodes; ///< Submodels and layers.
    QStringList losses;
    QStringList objectives;
};

/// All that may be written at a spot, whatever has been typed there so far.
std::vector<Suggestion> suggestionsAt(const TomlSpot& spot, const KnownNames& names);

/// A line of help on the key or the layer at a position, or nothing.
QString hintAt(const QString& text, qsizetype position);

} // namespace thaw
