#pragma once

#include "core/steer/schedule_entry.h"
#include "ui/kit/form_dialog.h"

class QComboBox;
class QListWidget;

namespace thaw {

class Controller;
class NamePicker;
class StepBox;

/// Shows the entries that a preset stands for, and adds them to the schedule.
class PresetDialog : public FormDialog {
    Q_OBJECT

public:
    PresetDialog(Controller& controller, QWidget* parent);

private:
    std::vector<ScheduleEntry> entries() const;
    void suggest();
    void showEntries();

    Controller& m_controller;
    QComboBox* m_preset;
    QLabel* m_hint = nullptr;
    NamePicker* m_stages;
    StepBox* m_first;
    StepBox* m_every;
    StepBox* m_patience;
    QListWidget* m_preview;
    Condition m_plateau;
    std::vector<Names> m_suggested;
};

} // namespace thaw
