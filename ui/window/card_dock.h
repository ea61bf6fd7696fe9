#pragma once

#include <QDockWidget>

class QLabel;

namespace thaw {

/// A dock with a plain heading. Its CardDeck paints the card behind it.
class CardDock : public QDockWidget {
    Q_OBJECT

public:
    /// `tool`, if there is one, sits beside the heading.
    CardDock(const QString& title, QWidget* panel, QWidget* tool, QWidget* parent);

    /// A dock among tabs needs its heading only to be dragged by.
    void setHeadingShown(bool shown);

protected:
    void closeEvent(QCloseEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    QLabel* m_heading;
    QWidget* m_tool;
};

} // namespace thaw
