#pragma once

#include <QWidget>

#include <functional>

class QHBoxLayout;
class QLabel;
class QPushButton;

namespace thaw {

/// A message in a tinted strip, with buttons that act on it. A long one is cut short, and then
/// has a button that shows it whole.
class Banner : public QWidget {
    Q_OBJECT

public:
    /// The first two are for a line of status that is always there, and have no tint.
    enum class Tone { Plain, Good, Note, Warning, Danger };
    Q_ENUM(Tone)

    explicit Banner(QWidget* parent = nullptr);
    Banner(Tone tone, const QString& title, const QString& message, QWidget* parent = nullptr);

    /// Replaces the message, and shows the banner if it was hidden. The buttons stay.
    void say(Tone tone, const QString& message);

    Tone tone() const { return m_tone; }
    const QString& title() const { return m_title; }
    const QString& message() const { return m_message; }

    QPushButton* addButton(const QString& text, const QString& tip, std::function<void()> clicked);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    void setMessage(Tone tone, const QString& message);
    void showWhole();

    Tone m_tone = Tone::Plain;
    QString m_title;
    QString m_message;
    QHBoxLayout* m_row;
    QLabel* m_words;
    QPushButton* m_readAll = nullptr; ///< Made for the first message that needs it.
};

} // namespace thaw
