#pragma once

#include "core/steer/rotation.h"

#include <QWidget>

class QCheckBox;
class QPushButton;

namespace thaw {

class Controller;
class StepBox;

/// "Rotate A, B, C, D every 5 steps": starts, changes and ends the rotation.
class RotationControl : public QWidget {
    Q_OBJECT

public:
    explicit RotationControl(Controller& controller, QWidget* parent = nullptr);

private:
    void startOver();
    void follow();
    void showRotation();
    void setRotating(bool rotating);

    Controller& m_controller;
    QCheckBox* m_rotating;
    QWidget* m_details; ///< Hidden until the run has a rotation.
    QPushButton* m_members;
    StepBox* m_every;
    bool m_possible = false; ///< The model has parts that could take turns.
    Turns m_rotation;        ///< The one under way, or else the one that a tick would start.
};

} // namespace thaw
