#pragma once

#include "core/formats/undecided.h"

#include <QWidget>

class QFormLayout;

namespace thaw {

/// Asks what the data leaves open, such as its encoding. An answer stays there to be changed.
class Questions : public QWidget {
    Q_OBJECT

public:
    explicit Questions(QWidget* parent = nullptr);

    /// `chosen` is the choice that holds until another is made, if one does.
    void ask(const Undecided& question, int chosen = -1);
    void clear();

    /// As a field's keys.
    const Value& answers() const { return m_answers; }

signals:
    void answered();

private:
    QFormLayout* m_form;
    Value m_answers;
};

} // namespace thaw
