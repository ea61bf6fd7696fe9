#pragma once

#include <QTimer>
#include <QWidget>

class QLabel;
class QProgressBar;

namespace thaw {

class Controller;
class ElidedLabel;

/// How far the run is on the left. On the right, long work with its Cancel button, or else a
/// notice, or else what the experiment says of itself.
class StatusLine : public QWidget {
    Q_OBJECT

public:
    explicit StatusLine(Controller& controller, QWidget* parent = nullptr);

private:
    void showProgress();
    void showTask();
    void showNotice(const QString& text);

    Controller& m_controller;
    QLabel* m_progress;
    ElidedLabel* m_notice;
    QProgressBar* m_bar;
    QWidget* m_cancel = nullptr;
    QString m_noticeText;
    QTimer m_noticeEnd;
    QTimer m_taskDelay; ///< Work that is over at once is never shown.
};

} // namespace thaw
