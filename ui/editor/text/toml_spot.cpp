#include "ui/editor/text/toml_spot.h"

#include "ui/editor/text/toml_scanner.h"

#include <map>

namespace thaw {

namespace {

TomlSpot spotIn(const TomlWalk::Frame& frame, const TomlToken& token, QStringView word,
                qsizetype position) {
    TomlSpot spot{.kind = frame.key.isEmpty() ? TomlSpot::Kind::Key : TomlSpot::Kind::Value,
                  .table = frame.table,
                  .key = frame.key,
                  .start = position,
                  .end = position};
    if (token.start > position || token.kind == TomlToken::Kind::Mark) {
        return spot;
    }
    spot.start = token.start;
    spot.end = token.start + token.length;
    if (token.kind == TomlToken::Kind::Header) {
        spot.kind = TomlSpot::Kind::Header;
    } else if (token.kind == TomlToken::Kind::String) {
        spot.quoted = true;
        spot.start += 1;
        spot.end -= word.size() > 1 && word.back() == word.front() ? 1 : 0;
    }
    if (token.kind == TomlToken::Kind::Comment || position < spot.start || position > spot.end) {
        spot.kind = TomlSpot::Kind::Nothing;
    }
    return spot;
}

} // namespace

TomlSpot spotAt(const QString& text, qsizetype position) {
    TomlSpot spot;
    int table = -1;
    std::map<int, QStringList> keys;
    std::map<int, QString> types;
    TomlWalk walk;
    walk.over(text, [&](const TomlToken& token, QStringView word) {
        const TomlWalk::Frame& frame = walk.frame();
        const qsizetype reach =
            token.start + (token.kind == TomlToken::Kind::Mark ? 0 : token.length);
        if (table < 0 && position <= reach) {
            table = frame.id;
            spot = spotIn(frame, token, word, position);
        } else if (token.kind == TomlToken::Kind::Key) {
            keys[frame.id] << withoutQuotes(word);
        }
        if (token.kind == TomlToken::Kind::String && frame.key == "type") {
            types[frame.id] = withoutQuotes(word);
        }
    });
    spot.present = keys[table];
    spot.type = types[table];
    return spot;
}

} // namespace thaw
