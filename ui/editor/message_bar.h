#pragma once

#include <QWidget>

class QBoxLayout;
class QLabel;
class QPushButton;

namespace thaw {

/// A few words on a tinted ground, with buttons beside them if they ask for a decision.
class MessageBar : public QWidget {
    Q_OBJECT

public:
    enum class Tone { Plain, Good, Warning, Danger };

    explicit MessageBar(QWidget* parent = nullptr);

    void say(const QString& text, Tone tone);
    QString text() const;
    Tone tone() const { return m_tone; }
    QPushButton* addButton(const QString& text, const QString& tip, const QString& name);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QBoxLayout* m_row;
    QLabel* m_words;
    Tone m_tone = Tone::Plain;
};

/// Asks a question with Cancel and the given buttons, and shows `text` as it is. Returns the index
/// of the answer, or -1.
int ask(QWidget* parent, const QString& title, const QString& text, const QStringList& answers);

} // namespace thaw
