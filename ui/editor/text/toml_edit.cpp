#include "ui/editor/text/toml_edit.h"

#include "core/formats/toml.h"
#include "ui/editor/text/toml_highlighter.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"

#include <QCompleter>
#include <QPainter>
#include <QScrollBar>
#include <QStandardItemModel>
#include <QTextBlock>
#include <QToolTip>
#include <QTreeView>

namespace thaw {

TomlEdit::TomlEdit(QWidget* parent)
    : QPlainTextEdit(parent), m_gutter(new QWidget(this)),
      m_highlighter(new TomlHighlighter(document())), m_suggestions(new QStandardItemModel(this)),
      m_completer(new QCompleter(m_suggestions, this)) {
    QFont fixed = smallFont();
    fixed.setFamilies({QFontDatabase::systemFont(QFontDatabase::FixedFont).family(), "monospace"});
    fixed.setStyleHint(QFont::Monospace);
    setFont(fixed);
    setFrameShape(QFrame::NoFrame);
    setLineWrapMode(NoWrap);
    setTabStopDistance(4 * fontMetrics().horizontalAdvance(' '));
    setAccessibleName("Experiment file");
    m_gutter->installEventFilter(this);

    auto* list = new QTreeView;
    list->setHeaderHidden(true);
    list->setRootIsDecorated(false);
    list->setUniformRowHeights(true);
    m_completer->setPopup(list);
    m_completer->setWidget(this);
    m_completer->setMaxVisibleItems(9);
    m_completer->setCompletionMode(QCompleter::UnfilteredPopupCompletion);
    connect(m_completer, qOverload<const QString&>(&QCompleter::activated), this,
            &TomlEdit::complete);
    connect(this, &QPlainTextEdit::blockCountChanged, this, &TomlEdit::placeGutter);
    connect(this, &QPlainTextEdit::updateRequest, m_gutter, qOverload<>(&QWidget::update));
    connect(this, &QPlainTextEdit::cursorPositionChanged, this, &TomlEdit::shadeLines);
    placeGutter();
}

QString TomlEdit::text() const {
    return document()->toRawText().replace(QChar::ParagraphSeparator, '\n');
}

void TomlEdit::replaceText(const QString& text) {
    const int position = textCursor().position();
    const int scroll = verticalScrollBar()->value();
    QTextCursor cursor(document());
    cursor.select(QTextCursor::Document);
    cursor.insertText(text);
    cursor.setPosition(std::min(position, document()->characterCount() - 1));
    setTextCursor(cursor);
    verticalScrollBar()->setValue(scroll);
}

void TomlEdit::markError(int line, const QString& message) {
    m_error = line <= 0
                  ? QTextCursor()
                  : QTextCursor(document()->findBlockByNumber(std::min(line, blockCount()) - 1));
    m_errorMessage = message;
    shadeLines();
}

int TomlEdit::errorLine() const {
    return m_error.isNull() ? 0 : m_error.blockNumber() + 1;
}

void TomlEdit::goToLine(int line) {
    setTextCursor(
        QTextCursor(document()->findBlockByNumber(std::clamp(line, 1, blockCount()) - 1)));
    centerCursor();
}

void TomlEdit::editLines(const std::function<void(QTextCursor&, const QString&)>& edit) {
    QTextCursor cursor = textCursor();
    const QTextBlock first = document()->findBlock(cursor.selectionStart());
    const QTextBlock end =
        document()->findBlock(cursor.selectionEnd() - (cursor.hasSelection() ? 1 : 0)).next();
    cursor.beginEditBlock();
    for (QTextBlock block = first; block.isValid() && block != end; block = block.next()) {
        if (const QString words = block.text().trimmed(); !words.isEmpty()) {
            cursor.setPosition(block.position() + static_cast<int>(block.text().indexOf(words)));
            edit(cursor, words);
        }
    }
    cursor.endEditBlock();
}

void TomlEdit::toggleComment() {
    std::optional<bool> commented; // The first line decides for all.
    editLines([&](QTextCursor& cursor, const QString& words) {
        commented = commented.value_or(words.startsWith('#'));
        if (!*commented) {
            cursor.insertText("# ");
        } else if (words.startsWith('#')) {
            cursor.setPosition(cursor.position() + (words.startsWith("# ") ? 2 : 1),
                               QTextCursor::KeepAnchor);
            cursor.removeSelectedText();
        }
    });
}

void TomlEdit::indentLines(bool deeper) {
    editLines([deeper](QTextCursor& cursor, const QString& /*words*/) {
        if (deeper) {
            cursor.insertText("  ");
        } else {
            cursor.setPosition(cursor.position() - std::min(cursor.positionInBlock(), 2),
                               QTextCursor::KeepAnchor);
            cursor.removeSelectedText();
        }
    });
}

void TomlEdit::shadeLines() {
    QList<QTextEdit::ExtraSelection> shades;
    const auto shade = [&](QTextCursor cursor, const QColor& color) {
        cursor.clearSelection();
        QTextCharFormat format;
        format.setBackground(color);
        format.setProperty(QTextFormat::FullWidthSelection, true);
        shades.append({cursor, format});
    };
    shade(textCursor(), mixed(theme().card, theme().grid, 0.7));
    if (!m_error.isNull()) {
        shade(m_error, mixed(theme().card, theme().danger, 0.14));
    }
    setExtraSelections(shades);
    m_gutter->update();
}

void TomlEdit::placeGutter() {
    const QString widest = QString::number(std::max(blockCount(), 99));
    const int width = fontMetrics().horizontalAdvance(widest) + 22;
    setViewportMargins(width, 0, 0, 0);
    m_gutter->setGeometry(0, 0, width, height());
}

void TomlEdit::paintGutter() {
    QPainter painter(m_gutter);
    painter.fillRect(m_gutter->rect(), theme().card);
    for (QTextBlock block = firstVisibleBlock(); block.isValid(); block = block.next()) {
        const QRectF line = blockBoundingGeometry(block).translated(contentOffset());
        if (line.top() > viewport()->height()) {
            break;
        }
        const int number = block.blockNumber() + 1;
        const QRectF box(0, line.top(), m_gutter->width() - 8,
                         block.layout()->boundingRect().height());
        if (number == errorLine()) {
            painter.fillRect(QRectF(box.topLeft(), QSizeF(3, box.height())), theme().danger);
        }
        painter.setPen(number == errorLine()           ? theme().danger
                       : block == textCursor().block() ? theme().text
                                                       : mixed(theme().muted, theme().card, 0.3));
        painter.drawText(box, Qt::AlignRight | Qt::AlignVCenter, QString::number(number));
    }
}

bool TomlEdit::eventFilter(QObject* watched, QEvent* event) {
    if (watched == m_gutter && event->type() == QEvent::Paint) {
        paintGutter();
        return true;
    }
    return QPlainTextEdit::eventFilter(watched, event);
}

bool TomlEdit::viewportEvent(QEvent* event) {
    if (event->type() != QEvent::ToolTip) {
        return QPlainTextEdit::viewportEvent(event);
    }
    const auto* help = static_cast<QHelpEvent*>(event);
    const QTextCursor under = cursorForPosition(help->pos());
    const QString tip = under.blockNumber() + 1 == errorLine() ? m_errorMessage
                        : under.atBlockEnd()                   ? QString()
                                                               : hintAt(text(), under.position());
    QToolTip::showText(help->globalPos(), plainTip(tip), this);
    return true;
}

void TomlEdit::changeEvent(QEvent* event) {
    QPlainTextEdit::changeEvent(event);
    if (event->type() == QEvent::PaletteChange) {
        m_highlighter->rehighlight();
        shadeLines();
    }
}

void TomlEdit::resizeEvent(QResizeEvent* event) {
    QPlainTextEdit::resizeEvent(event);
    placeGutter();
}

void TomlEdit::keyPressEvent(QKeyEvent* event) {
    const int key = event->key();
    const bool enter = key == Qt::Key_Return || key == Qt::Key_Enter;
    const bool suggesting = m_completer->popup()->isVisible();
    if (suggesting && (enter || key == Qt::Key_Tab || key == Qt::Key_Escape)) {
        event->ignore(); // The completer takes it from here.
    } else if (key == Qt::Key_Space && event->modifiers().testFlag(Qt::ControlModifier)) {
        suggest(true);
    } else if (enter) {
        const QString line = textCursor().block().text().left(textCursor().positionInBlock());
        const QString indent =
            line.trimmed().isEmpty() ? line : line.left(line.indexOf(line.trimmed()));
        insertPlainText('\n' + indent + (line.endsWith('[') ? "  " : ""));
        ensureCursorVisible();
    } else if (key == Qt::Key_Backtab || (key == Qt::Key_Tab && textCursor().hasSelection())) {
        indentLines(key == Qt::Key_Tab);
    } else if (key == Qt::Key_Tab) {
        insertPlainText("  ");
    } else {
        const int before = document()->revision();
        QPlainTextEdit::keyPressEvent(event);
        const bool typed = !event->text().isEmpty() && event->text()[0].isPrint();
        if (document()->revision() != before && (typed || suggesting)) {
            suggest(false);
        } else if (key != Qt::Key_Shift) {
            m_completer->popup()->hide();
        }
    }
}

void TomlEdit::suggest(bool asked) {
    const QString all = text();
    const int position = textCursor().position();
    const TomlSpot spot = spotAt(all, position);
    const QString typed = all.mid(spot.start, position - spot.start);
    const bool header = spot.kind == TomlSpot::Kind::Header;
    m_suggestions->clear();
    int widest = 0;
    bool helped = false;
    for (const Suggestion& suggestion : suggestionsAt(spot, m_names)) {
        if (!asked && (suggestion.word == typed || (typed.isEmpty() && !spot.quoted))) {
            // What is there is right already, and Enter should start a new line.
            m_suggestions->clear();
            break;
        }
        if (header ? suggestion.word.contains(typed) : suggestion.word.startsWith(typed)) {
            auto* help = new QStandardItem(suggestion.help);
            help->setForeground(theme().muted);
            m_suggestions->appendRow({new QStandardItem(suggestion.word), help});
            widest = std::max(
                widest, m_completer->popup()->fontMetrics().horizontalAdvance(suggestion.word));
            helped = helped || !suggestion.help.isEmpty();
        }
    }
    if (m_suggestions->rowCount() == 0) {
        m_completer->popup()->hide();
        return;
    }
    auto* list = static_cast<QTreeView*>(m_completer->popup());
    QRect anchor = cursorRect().translated(viewport()->pos());
    anchor.setWidth(widest + (helped ? 460 : 50));
    m_completer->complete(anchor);
    list->setColumnWidth(0, widest + 24);
    list->setCurrentIndex(m_completer->completionModel()->index(0, 0));
}

void TomlEdit::complete(const QString& word) {
    const QString all = text();
    QTextCursor cursor = textCursor();
    const TomlSpot spot = spotAt(all, cursor.position());
    // A string that is not closed yet seems to run on over the rest of the line.
    const qsizetype end = spot.quoted && all.mid(spot.start, spot.end - spot.start).contains(' ')
                              ? cursor.position()
                              : spot.end;
    const QString after = all.mid(end, 40);
    QString written = word;
    if (spot.kind == TomlSpot::Kind::Key && !after.trimmed().startsWith('=')) {
        written += " = ";
    } else if (spot.kind == TomlSpot::Kind::Value) {
        written = qt(inlineToml(word.toStdString())).mid(spot.quoted ? 1 : 0);
    }
    const bool closed = spot.quoted && after.startsWith(all[spot.start - 1]);
    if (spot.quoted) {
        written.back() = all[spot.start - 1];
    }
    cursor.setPosition(static_cast<int>(spot.start));
    cursor.setPosition(static_cast<int>(end) + (closed ? 1 : 0), QTextCursor::KeepAnchor);
    cursor.insertText(written);
    setTextCursor(cursor);
}

} // namespace thaw
