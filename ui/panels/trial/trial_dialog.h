#pragma once

#include "core/session/trial.h"
#include "ui/kit/form_dialog.h"

class QPlainTextEdit;

namespace thaw {

class Controller;
class StepBox;

/// Asks what to try on the open run. The trial then runs as a task, and ends in a TrialWindow.
class TrialDialog : public FormDialog {
    Q_OBJECT

public:
    /// It offers to thaw each of the `chosen` parts, or without any each that is frozen.
    TrialDialog(Controller& controller, const Names& chosen, QWidget* parent);

private:
    Names candidates() const;
    void check();
    void start();

    Controller& m_controller;
    QPlainTextEdit* m_candidates;
    StepBox* m_steps;
    StepBox* m_seeds;
    QLabel* m_verdict = nullptr;
};

} // namespace thaw
