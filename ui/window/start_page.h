#pragma once

#include "core/record/run_folder.h"

#include <QScrollArea>

class QPushButton;
class QVBoxLayout;

namespace thaw {

class Controller;
class FileActions;

/// The examples, each with a line on what to try, and the recent runs.
class StartPage : public QScrollArea {
    Q_OBJECT

public:
    StartPage(Controller& controller, const FileActions& files, QWidget* parent = nullptr);

signals:
    /// The user wants to go back to the open run.
    void left();

protected:
    void showEvent(QShowEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    QLayout* makeHead(const FileActions& files);
    QLayout* makeExamples();
    void showRuns(const std::vector<RunSummary>& runs);

    Controller& m_controller;
    QPushButton* m_back = nullptr;
    QVBoxLayout* m_runs;
};

} // namespace thaw
