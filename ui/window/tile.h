#pragma once

#include <QAbstractButton>

#include <optional>

namespace thaw {

/// A card to click, with a title and some lines under it.
class Tile : public QAbstractButton {
    Q_OBJECT

public:
    /// It has room for `lines` lines of `hint`.
    Tile(const QString& title, const QString& hint, int lines, QWidget* parent = nullptr);

    /// Puts a dot in the colour of that submodel before the title.
    void setDot(std::size_t submodel) { m_dot = submodel; }

    QSize sizeHint() const override;

protected:
    void paintEvent(QPaintEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    QString m_title;
    QString m_hint;
    int m_lines;
    std::optional<std::size_t> m_dot;
};

} // namespace thaw
