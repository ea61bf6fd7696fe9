#pragma once

#include "ui/document/controller.h"

#include <QTimer>

class QWidget;

namespace thaw {

/// Keeps a panel that looks into the model up to date: never while the panel is out of sight,
/// and during training so seldom that it takes about 3% of the time.
class PacedRefresh : public QObject {
    Q_OBJECT

public:
    PacedRefresh(Controller& controller, QWidget* panel);

    /// The panel wants something else now, and `due` comes without the usual wait.
    void invalidate();

    /// Answers `due`: runs `work(const Asker&)` in a Job. It ends if `invalidate` is called.
    template <typename Work, typename Done>
    void run(Work work, Done done, const std::function<void(const QString&)>& onError) {
        const auto timed = [work, ask = m_controller.asker()](const Progress& progress) {
            double seconds = 0;
            auto result = work([&](Request request) {
                progress.report({}, 0);
                Reply reply = ask(std::move(request));
                seconds += reply.seconds;
                return reply;
            });
            return std::pair(std::move(result), seconds);
        };
        m_job.start(
            timed,
            [this, done](auto result) {
                rest(result.second);
                done(std::move(result.first));
            },
            [this, onError](const Error& error) {
                rest(kFailureCost);
                onError(QString::fromUtf8(error.what()));
            });
    }

signals:
    void due();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    static constexpr double kFailureCost = 0.1;

    void consider();
    /// `cost` is the seconds for which a look has kept the back end.
    void rest(double cost);

    Controller& m_controller;
    QWidget* m_panel;
    QTimer m_rest;
    Job m_job;
    double m_lastCost = 0;
    std::optional<std::int64_t> m_shownStep;
};

/// Whether any of a widget can be seen. A dock behind another's tab counts as visible to Qt.
bool inSight(const QWidget& widget);

} // namespace thaw
