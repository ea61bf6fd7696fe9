#include "ui/editor/text/toml_scanner.h"

#include <algorithm>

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

QString withoutQuotes(QStringView word) {
    return word.toString().remove('"').remove('\'');
}

void TomlWalk::take(TokenKind kind, QStringView word) {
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
        m_frames.push_back({outer + (outer.isEmpty() ? "" : ".") + frame().key, {}, ++m_tables});
    } else if (word != u"," && m_frames.size() > 1) {
        m_frames.pop_back();
    }
}

} // namespace thaw
