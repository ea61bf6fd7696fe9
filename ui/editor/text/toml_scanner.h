#pragma once

#include <QString>
#include <QStringTokenizer>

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

QString withoutQuotes(QStringView word);

/// Follows the tables and lists that the tokens open and close.
class TomlWalk {
public:
    struct Frame {
        QString table;
        QString key; ///< Empty until its `=`.
        int id = 0;  ///< Of the table. A list has that of the table around it.
        bool list = false;
    };

    const Frame& frame() const { return m_frames.back(); }

    /// Calls `visit(token, word)` before each token takes effect. A line's end is an empty Mark.
    template <typename Visit>
    void over(const QString& text, Visit visit) {
        int state = 0;
        qsizetype offset = 0;
        for (const QStringView line : qTokenize(text, u'\n')) {
            for (TomlToken token : scanTomlLine(line, state)) {
                const QStringView word = line.mid(token.start, token.length);
                token.start += offset;
                visit(token, word);
                take(token.kind, word);
            }
            offset += line.size() + 1;
            visit(TomlToken{TomlToken::Kind::Mark, offset - 1, 0}, QStringView());
            while (m_frames.size() > 1 && !frame().list) {
                m_frames.pop_back();
            }
            if (m_frames.size() == 1 && state == 0) {
                m_frames[0].key.clear();
            }
        }
    }

private:
    void take(TomlToken::Kind kind, QStringView word);

    std::vector<Frame> m_frames{1};
    QString m_lastKey;
    int m_tables = 0;
};

} // namespace thaw
