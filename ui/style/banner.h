#pragma once

#include <QWidget>

#include <functional>

class QHBoxLayout;

namespace thaw {

/// A message in a tinted strip, with buttons that act on it. A long one is cut short, and then
/// has a button that shows it whole.
class Banner : public QWidget {
    Q_OBJECT

public:
    enum class Tone { Note, Warning, Danger };

    Banner(Tone tone, const QString& title, const QString& message, QWidget* parent = nullptr);

    const QString& title() const { return m_title; }
    const QString& message() const { return m_message; }

    void addButton(const QString& text, const QString& tip, std::function<void()> clicked);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    void showWhole();

    Tone m_tone;
    QString m_title;
    QString m_message;
    QHBoxLayout* m_row;
};

} // namespace thaw
