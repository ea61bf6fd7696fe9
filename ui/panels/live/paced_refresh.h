#pragma once

#include "ui/document/controller.h"

#include <QElapsedTimer>
#include <QTimer>

class QWidget;

namespace thaw {

/// Keeps a panel that looks into the trainer up to date: never while the panel is out of sight,
/// and during training so seldom that it takes about 3% of the time.
class PacedRefresh : public QObject {
    Q_OBJECT

public:
    PacedRefresh(Controller& controller, QWidget* panel);

    /// The panel wants something else now, and `due` comes without the usual wait.
    void invalidate();

    /// Answers `due`. `work(Trainer&)` returns an optional, and is called until that holds a
    /// result; commands get their turn in between. All of it ends if `invalidate` is called.
    template <typename Work, typename Done>
    void run(Work work, Done done, const std::function<void(const QString&)>& onError) {
        m_busy = true;
        m_controller.withTrainer(
            this,
            [work](Trainer& trainer) {
                QElapsedTimer clock;
                clock.start();
                auto result = work(trainer);
                return std::pair(std::move(result), clock.elapsed());
            },
            [this, work, done, onError](auto timed) {
                m_cost += timed.second;
                if (!timed.first && m_shownStep) {
                    run(work, done, onError);
                } else if (finish()) {
                    done(std::move(*timed.first));
                }
            },
            [this, onError](const QString& message) {
                m_cost += kFailureCost;
                if (finish()) {
                    onError(message);
                }
            });
    }

signals:
    void due();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    static constexpr qint64 kFailureCost = 100;

    void consider();
    /// Whether the result is still wanted.
    bool finish();

    Controller& m_controller;
    QWidget* m_panel;
    QTimer m_rest;
    bool m_busy = false;
    qint64 m_cost = 0; ///< Milliseconds for which this look has kept the trainer.
    qint64 m_lastCost = 0;
    std::optional<std::int64_t> m_shownStep;
};

/// Whether any of a widget can be seen. A dock behind another's tab counts as visible to Qt.
bool inSight(const QWidget& widget);

} // namespace thaw
