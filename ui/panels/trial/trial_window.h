#pragma once

#include "core/session/trial/trial_result.h"

#include <QDialog>

namespace thaw {

class Controller;

/// A trial's ranking and curves. Its chosen row can be adopted, or kept as a run.
class TrialWindow : public QDialog {
    Q_OBJECT

public:
    TrialWindow(Controller& controller, TrialResult result, QWidget* parent);

    const TrialResult& trial() const { return m_trial; }

    /// As PNG, SVG or PDF.
    void saveAsFigure(const std::filesystem::path& file);

private:
    void keep(const TrialRow& row);

    Controller& m_controller;
    TrialResult m_trial;
};

} // namespace thaw
