#include "ui/editor/text/toml_highlighter.h"

#include "ui/editor/text/toml_scanner.h"
#include "ui/kit/theme.h"

namespace thaw {

void TomlHighlighter::highlightBlock(const QString& text) {
    int state = std::max(previousBlockState(), 0);
    for (const TomlToken& token : scanTomlLine(text, state)) {
        QTextCharFormat format;
        switch (token.kind) {
        case TomlToken::Kind::Header:
            format.setFontWeight(QFont::Bold);
            format.setForeground(theme().link);
            break;
        case TomlToken::Kind::Comment:
        case TomlToken::Kind::Mark:
            format.setFontItalic(token.kind == TomlToken::Kind::Comment);
            format.setForeground(theme().muted);
            break;
        case TomlToken::Kind::String:
            format.setForeground(theme().good);
            break;
        case TomlToken::Kind::Word:
            format.setForeground(theme().warning);
            break;
        case TomlToken::Kind::Key:
            break;
        }
        setFormat(static_cast<int>(token.start), static_cast<int>(token.length), format);
    }
    setCurrentBlockState(state);
}

} // namespace thaw
