#pragma once

#include <QObject>

class QAction;

namespace thaw {

class Controller;

/// The actions of the Run menu, each enabled when it can work.
class RunActions : public QObject {
    Q_OBJECT

public:
    RunActions(Controller& controller, QWidget* window);

    QList<QAction*> all() const { return m_all; }
    QAction* train() const { return m_train; }
    QAction* step() const { return m_step; }
    QAction* restart() const { return m_restart; }
    QAction* checkpoint() const { return m_checkpoint; }

private:
    void toggleTraining();
    void askForLastStep();
    void askForBranch();
    void askForRestore();
    void update();

    Controller& m_controller;
    QWidget* m_window;
    QAction* m_train;
    QAction* m_step;
    QAction* m_restart;
    QAction* m_checkpoint;
    QAction* m_lastStep;
    QAction* m_branch;
    QAction* m_restore;
    QAction* m_folder;
    QAction* m_account;
    QAction* m_predict;
    QAction* m_evaluate;
    QList<QAction*> m_all;
};

} // namespace thaw
