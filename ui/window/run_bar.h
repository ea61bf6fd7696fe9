#pragma once

#include <QToolBar>

class QMenu;

namespace thaw {

class Controller;
class RunActions;

/// The row of controls above the workspace.
class RunBar : public QToolBar {
    Q_OBJECT

public:
    RunBar(Controller& controller, const RunActions& run, QAction* startPage, QMenu* exports,
           QWidget* parent);

private:
    void addGroup(const QList<QWidget*>& widgets);
    void addPace();
    void addLearningRate();

    Controller& m_controller;
};

} // namespace thaw
