#include "ui/editor/text/toml_scanner.h"

#include "core/formats/toml.h"
#include "ui/style/text.h"

#include <map>

namespace thaw {

namespace {

using TokenKind = TomlToken::Kind;

// A state is four times the depth of lists, plus the long string that is open, if any.
constexpr int kLevel = 4;
constexpr int kLongBasic = 1;
constexpr int kLongLiteral = 2;
constexpr QStringView kTomlMarks = u"[]{}=,";

/// Just past the closing `quote`, or -1.
qsizetype endOfString(QStringView line, qsizetype at, QStringView quote) {
    for (; at < line.size(); ++at) {
        if (line[at] == '\\' && quote[0] == '"') {
            ++at;
        } else if (line.mid(at).startsWith(quote)) {
            return at + quote.size();
        }
    }
    return -1;
}

qsizetype scanString(QStringView line, qsizetype at, int& state) {
    QStringView quote = state % kLevel == kLongBasic ? u"\"\"\"" : u"'''";
    if (state % kLevel == 0) {
        const bool triple = line.mid(at).startsWith(QString(3, line[at]));
        quote = line.mid(at, triple ? 3 : 1);
        at += quote.size();
    }
    const qsizetype end = endOfString(line, at, quote);
    state -= state % kLevel;
    if (end < 0 && quote.size() == 3) {
        state += quote[0] == '"' ? kLongBasic : kLongLiteral;
    }
    return end < 0 ? line.size() : end;
}

QString withoutQuotes(QStringView word) {
    return word.toString().remove('"').remove('\'');
}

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
            visit(TomlToken{TokenKind::Mark, offset - 1, 0}, QStringView());
            while (m_frames.size() > 1 && !frame().list) {
                m_frames.pop_back();
            }
            if (m_frames.size() == 1 && state == 0) {
                m_frames[0].key.clear();
            }
        }
    }

private:
    void take(TokenKind kind, QStringView word) {
        if (kind == TokenKind::Header) {
            m_frames = {{withoutQuotes(word).remove('[').remove(']').remove(' '), {}, ++m_tables}};
        } else if (kind == TokenKind::Key) {
            m_lastKey = withoutQuotes(word);
        } else if (kind != TokenKind::Mark) {
            return;
        } else if (word == u"=") {
            m_frames.back().key = m_lastKey;
        } else if (word == u"," && !frame().list) {
            m_frames.back().key.clear();
        } else if (word == u"[") {
            m_frames.push_back({frame().table, frame().key, frame().id, true});
        } else if (word == u"{") {
            // Nothing is known of deeper tables, and their names must not grow without end.
            const QString outer = frame().table.left(200);
            m_frames.push_back(
                {outer + (outer.isEmpty() ? "" : ".") + frame().key, {}, ++m_tables});
        } else if (word != u"," && m_frames.size() > 1) {
            m_frames.pop_back();
        }
    }

    std::vector<Frame> m_frames{1};
    QString m_lastKey;
    int m_tables = 0;
};

TomlSpot spotIn(const TomlWalk::Frame& frame, const TomlToken& token, QStringView word,
                qsizetype position) {
    TomlSpot spot{.kind = frame.key.isEmpty() ? TomlSpot::Kind::Key : TomlSpot::Kind::Value,
                  .table = frame.table,
                  .key = frame.key,
                  .start = position,
                  .end = position};
    if (token.start > position || token.kind == TokenKind::Mark) {
        return spot;
    }
    spot.start = token.start;
    spot.end = token.start + token.length;
    if (token.kind == TokenKind::Header) {
        spot.kind = TomlSpot::Kind::Header;
    } else if (token.kind == TokenKind::String) {
        spot.quoted = true;
        spot.start += 1;
        spot.end -= word.size() > 1 && word.back() == word.front() ? 1 : 0;
    }
    if (token.kind == TokenKind::Comment || position < spot.start || position > spot.end) {
        spot.kind = TomlSpot::Kind::Nothing;
    }
    return spot;
}

} // namespace

std::vector<TomlToken> scanTomlLine(QStringView line, int& state) {
    std::vector<TomlToken> tokens;
    const auto endsWord = [](QChar c) {
        return c.isSpace() || c == '#' || c == '"' || c == '\'' || kTomlMarks.contains(c);
    };
    for (qsizetype at = 0; at < line.size();) {
        const QChar first = line[at];
        TomlToken token{TokenKind::Word, at};
        if (state % kLevel != 0 || first == '"' || first == '\'') {
            token.kind = TokenKind::String;
            at = scanString(line, at, state);
        } else if (first.isSpace()) {
            ++at;
            continue;
        } else if (first == '#') {
            token.kind = TokenKind::Comment;
            at = line.size();
        } else if (first == '[' && tokens.empty() && state == 0) {
            token.kind = TokenKind::Header;
            const qsizetype comment = line.indexOf('#');
            at += line.left(comment < 0 ? line.size() : comment).trimmed().size();
        } else if (kTomlMarks.contains(first)) {
            token.kind = TokenKind::Mark;
            state = std::max(0, state + (first == '[' ? kLevel : first == ']' ? -kLevel : 0));
            if (first == '=' && !tokens.empty() && tokens.back().kind != TokenKind::Mark) {
                tokens.back().kind = TokenKind::Key;
            }
            ++at;
        } else {
            at = std::find_if(line.begin() + at, line.end(), endsWord) - line.begin();
        }
        token.length = at - token.start;
        tokens.push_back(token);
    }
    return tokens;
}

TomlSpot spotAt(const QString& text, qsizetype position) {
    TomlSpot spot;
    int table = -1;
    std::map<int, QStringList> keys;
    std::map<int, QString> types;
    TomlWalk walk;
    walk.over(text, [&](const TomlToken& token, QStringView word) {
        const TomlWalk::Frame& frame = walk.frame();
        const qsizetype reach = token.start + (token.kind == TokenKind::Mark ? 0 : token.length);
        if (table < 0 && position <= reach) {
            table = frame.id;
            spot = spotIn(frame, token, word, position);
        } else if (token.kind == TokenKind::Key) {
            keys[frame.id] << withoutQuotes(word);
        }
        if (token.kind == TokenKind::String && frame.key == "type") {
            types[frame.id] = withoutQuotes(word);
        }
    });
    spot.present = keys[table];
    spot.type = types[table];
    return spot;
}

QString withPathsMoved(const QString& text, const std::filesystem::path& from,
                       const std::filesystem::path& to) {
    QString moved;
    qsizetype copied = 0;
    TomlWalk walk;
    walk.over(text, [&](const TomlToken& token, QStringView word) {
        const TomlWalk::Frame& frame = walk.frame();
        const bool source = frame.key == "file" || frame.key == "audio" || frame.key == "images";
        const bool path = frame.table == "data.train" || frame.table == "data.validation" ||
                          (frame.table.startsWith("data.") && source) ||
                          (frame.table == "model" && frame.key == "weights");
        if (token.kind != TokenKind::String || frame.list || !path || from == to) {
            return;
        }
        try {
            const std::filesystem::path written =
                parseToml("path = " + word.toString().toStdString(), {}).at("path").asString();
            if (written.is_relative()) {
                moved += text.mid(copied, token.start - copied) +
                         qt(inlineToml(pathFrom(to, from / written)));
                copied = token.start + token.length;
            }
        } catch (const Error&) {
            return; // A string that is still being typed stays as it is.
        }
    });
    return moved + text.mid(copied);
}

std::string pathFrom(const std::filesystem::path& folder, const std::filesystem::path& file) {
    const std::filesystem::path whole = std::filesystem::absolute(file).lexically_normal();
    const std::filesystem::path relative =
        whole.lexically_relative(std::filesystem::absolute(folder).lexically_normal());
    return relative.empty() || *relative.begin() == ".." ? whole.string() : relative.string();
}

} // namespace thaw
