#pragma once

#include "core/session/trial/trial.h"
#include "core/session/trial/trial_candidates.h"
#include "ui/jobs/job.h"
#include "ui/kit/form_dialog.h"

class QLineEdit;
class QTreeWidget;
class QTreeWidgetItem;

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
    void offerParts(const Names& chosen);
    void offerRates();
    QTreeWidgetItem* offer(const Command& command, bool ticked);
    void showProbe(const std::vector<ProbeNorms>& norms);
    void addTyped();
    TrialQuestion question() const;
    void estimate();
    void start();

    Controller& m_controller;
    std::vector<FrozenPart> m_parts; ///< The first rows of the list.
    bool m_touched = false;          ///< The user has ticked, so a probe leaves the ticks alone.
    QTreeWidget* m_list;
    QLineEdit* m_typed;
    StepBox* m_steps;
    StepBox* m_seeds;
    QLabel* m_estimate = nullptr;
    std::optional<TrialCost> m_cost;
    Job m_measuring;
};

} // namespace thaw
