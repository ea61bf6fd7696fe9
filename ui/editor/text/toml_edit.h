#pragma once

#include "ui/editor/text/suggestions.h"

#include <QPlainTextEdit>

#include <functional>

class QCompleter;
class QStandardItemModel;

namespace thaw {

class TomlHighlighter;

/// An experiment's text, with colours, line numbers, a marked error, hints and completion.
class TomlEdit : public QPlainTextEdit {
    Q_OBJECT

public:
    explicit TomlEdit(QWidget* parent = nullptr);

    /// Character for character, unlike `toPlainText`.
    QString text() const;
    /// As one edit that can be undone, with the cursor and the view where they were.
    void replaceText(const QString& text);

    void setKnownNames(KnownNames names) { m_names = std::move(names); }
    /// Lines count from 1, and 0 takes the mark away.
    void markError(int line, const QString& message);
    int errorLine() const;
    void goToLine(int line);
    void toggleComment();

protected:
    void changeEvent(QEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    bool viewportEvent(QEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    /// As one edit. `edit` gets each selected line that is not blank: a cursor at its first word,
    /// and its text from there.
    void editLines(const std::function<void(QTextCursor&, const QString&)>& edit);
    void indentLines(bool deeper);
    void placeGutter();
    void paintGutter();
    void shadeLines();
    void suggest(bool asked);
    void complete(const QString& word);

    QWidget* m_gutter;
    TomlHighlighter* m_highlighter;
    QStandardItemModel* m_suggestions;
    QCompleter* m_completer;
    KnownNames m_names;
    QTextCursor m_error; ///< It moves with its line while the next check is under way.
    QString m_errorMessage;
};

} // namespace thaw
