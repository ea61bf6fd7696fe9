#pragma once

#include <QLabel>
#include <QWidget>

class QAbstractButton;

namespace thaw {

/// A label that shows its text as it is, never as markup.
QLabel* plainLabel(const QString& text = {}, QWidget* parent = nullptr);

/// The same in the muted colour, for hints and the names of controls.
QLabel* mutedLabel(const QString& text = {}, QWidget* parent = nullptr);

/// The same in semibold, for the title of a card.
QLabel* headingLabel(const QString& text, QWidget* parent = nullptr);

/// Fills a button with the accent colour.
void makePrimary(QAbstractButton* button);

/// Takes every widget out of a layout, and deletes it once the present event is over.
void clearLayout(QLayout& layout);

/// Says what would fill a panel that is empty. It covers `host`, follows its size, and starts
/// visible: hide it while there is something to show.
class EmptyState : public QWidget {
    Q_OBJECT

public:
    EmptyState(QWidget* host, QString title, QString hint);

    void setText(QString title, QString hint);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;
    void showEvent(QShowEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    QString m_title;
    QString m_hint;
};

/// One line of plain text that ends in an ellipsis, and shows as a tooltip, if it lacks room.
class ElidedLabel : public QLabel {
    Q_OBJECT

public:
    explicit ElidedLabel(QWidget* parent = nullptr);

    QSize minimumSizeHint() const override;

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
};

} // namespace thaw
