#pragma once

#include "core/steer/schedule_entry.h"
#include "ui/kit/form_dialog.h"
#include "ui/models/command_form.h"

class QComboBox;
class QLineEdit;

namespace thaw {

class Controller;
class NamePicker;
class StepBox;

/// Adds an entry to the schedule, or changes one.
class EntryDialog : public FormDialog {
    Q_OBJECT

public:
    EntryDialog(Controller& controller, const std::optional<ScheduleEntry>& entry, QWidget* parent);

private:
    void showKind();
    void check();

    Controller& m_controller;
    CommandForm m_shown;
    Command m_command;
    StepBox* m_step;
    QComboBox* m_kind;
    NamePicker* m_names;
    QLabel* m_numberLabel;
    QLineEdit* m_number;
    QComboBox* m_objective;
    QLabel* m_verdict = nullptr;
};

} // namespace thaw
