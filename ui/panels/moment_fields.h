#pragma once

#include "core/steer/schedule_entry.h"

#include <QObject>

class QComboBox;
class QFormLayout;
class QLineEdit;

namespace thaw {

class Controller;
class StepBox;

/// The rows of a form that say when an entry applies: at a step, or on a condition.
class MomentFields : public QObject {
    Q_OBJECT

public:
    /// Adds its rows to `form`, which then owns it.
    MomentFields(const Controller& controller, const ScheduleEntry& shown, QFormLayout& form);

    /// Throws an Error that says what is wrong.
    ScheduleEntry entryOf(const Command& command) const;

    void focus();

signals:
    void changed();

private:
    void showRows();

    const Controller& m_controller;
    QFormLayout& m_form;
    Condition m_shown;
    QComboBox* m_kind;
    StepBox* m_step;
    QComboBox* m_metric;
    QLineEdit* m_threshold;
    StepBox* m_patience;
    QLineEdit* m_minChange;
    StepBox* m_average;
};

/// A plateau of the metric that a rule on the open run most likely wants.
Condition suggestedPlateau(const Controller& controller);

} // namespace thaw
