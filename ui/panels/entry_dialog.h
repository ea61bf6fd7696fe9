#pragma once

#include "core/steer/schedule_entry.h"
#include "ui/kit/form_dialog.h"
#include "ui/models/command_form.h"

class QComboBox;
class QLineEdit;

namespace thaw {

class Controller;
class MomentFields;
class NamePicker;

/// Adds an entry to the schedule, or changes one.
class EntryDialog : public FormDialog {
    Q_OBJECT

public:
    /// `behind` says how many entries follow the one that is changed.
    EntryDialog(Controller& controller, const std::optional<ScheduleEntry>& entry, QWidget* parent,
                std::vector<std::int64_t> behind = {});

private:
    void showKind();
    void check();

    Controller& m_controller;
    CommandForm m_shown;
    ScheduleEntry m_entry;
    MomentFields* m_moment;
    QComboBox* m_kind;
    NamePicker* m_names;
    QLabel* m_numberLabel;
    QLineEdit* m_number;
    QComboBox* m_objective;
    QLabel* m_verdict = nullptr;
};

} // namespace thaw
