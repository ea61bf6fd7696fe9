#pragma once

#include <QStringList>

#include <filesystem>
#include <vector>

// A forgiving reader of TOML that is being typed. It never fails, and decides nothing: the
// experiment's own parser does.

namespace thaw {

struct TomlToken {
    enum class Kind { Comment, Header, Key, String, Word, Mark };

    Kind kind = Kind::Word;
    qsizetype start = 0;
    qsizetype length = 0;
};

/// `state` carries open brackets and strings from one line to the next, and starts at 0.
std::vector<TomlToken> scanTomlLine(QStringView line, int& state);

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

/// An experiment's text with its relative paths changed to name the same files from another folder.
QString withPathsMoved(const QString& text, const std::filesystem::path& from,
                       const std::filesystem::path& to);

/// Relative to `folder` if the file lies below it, and else absolute.
std::string pathFrom(const std::filesystem::path& folder, const std::filesystem::path& file);

} // namespace thaw
