#pragma once

#include <QSyntaxHighlighter>

namespace thaw {

class TomlHighlighter : public QSyntaxHighlighter {
public:
    using QSyntaxHighlighter::QSyntaxHighlighter;

protected:
    void highlightBlock(const QString& text) override;
};

} // namespace thaw
