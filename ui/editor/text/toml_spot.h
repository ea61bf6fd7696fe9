#pragma once

#include <QStringList>

namespace thaw {

/// Where in the file's structure a position lies.
struct TomlSpot {
    enum class Kind { Nothing, Header, Key, Value };

    Kind kind = Kind::Nothing;
    QString table;       ///< Such as "model.layers".
    QString key;         ///< Whose value this is.
    QString type;        ///< The table's `type`.
    QStringList present; ///< The table's other keys.
    qsizetype start = 0; ///< Of the word that is there, without quotes or brackets.
    qsizetype end = 0;
    bool quoted = false;
};

TomlSpot spotAt(const QString& text, qsizetype position);

} // namespace thaw
