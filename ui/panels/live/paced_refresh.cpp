#include "ui/panels/live/paced_refresh.h"

#include <QEvent>
#include <QWidget>

namespace thaw {

namespace {

constexpr double kRestFactor = 32;
constexpr double kLeastRest = 0.4;

} // namespace

PacedRefresh::PacedRefresh(Controller& controller, QWidget* panel)
    : QObject(panel), m_controller(controller), m_panel(panel) {
    m_rest.setSingleShot(true);
    panel->installEventFilter(this);
    connect(&m_rest, &QTimer::timeout, this, &PacedRefresh::consider);
    connect(&controller, &Controller::statusChanged, this, &PacedRefresh::consider);
    connect(&controller, &Controller::trainingChanged, this, &PacedRefresh::consider);
    connect(&controller, &Controller::runChanged, this, [this] {
        m_job.cancel();
        m_lastCost = 0;
        m_shownStep.reset();
    });
}

void PacedRefresh::invalidate() {
    m_job.cancel();
    m_shownStep.reset();
    consider();
}

bool PacedRefresh::eventFilter(QObject* /*watched*/, QEvent* event) {
    if (event->type() == QEvent::Paint || event->type() == QEvent::Show) {
        QMetaObject::invokeMethod(this, &PacedRefresh::consider, Qt::QueuedConnection);
    }
    return false;
}

void PacedRefresh::consider() {
    const std::int64_t step = m_controller.status().stepsDone;
    const bool resting = m_shownStep && m_controller.isTraining() && m_rest.isActive();
    if (!m_job.busy() && !resting && m_shownStep != step && m_controller.hasRun() &&
        inSight(*m_panel)) {
        m_shownStep = step;
        emit due();
    }
}

void PacedRefresh::rest(double cost) {
    // One slow look, such as the first, which makes its plan, should not put the next far off.
    const double usual = std::min(cost, std::exchange(m_lastCost, cost));
    m_rest.start(static_cast<int>(1000 * std::max(kLeastRest, kRestFactor * usual)));
    QMetaObject::invokeMethod(this, &PacedRefresh::consider, Qt::QueuedConnection);
}

bool inSight(const QWidget& widget) {
    return widget.isVisible() && !widget.window()->isMinimized() &&
           !widget.visibleRegion().isEmpty();
}

} // namespace thaw
