#include "ui/panels/live/paced_refresh.h"

#include <QEvent>
#include <QWidget>

namespace thaw {

namespace {

constexpr qint64 kRestFactor = 32;
constexpr qint64 kLeastRest = 400;

} // namespace

PacedRefresh::PacedRefresh(Controller& controller, QWidget* panel)
    : QObject(panel), m_controller(controller), m_panel(panel) {
    m_rest.setSingleShot(true);
    panel->installEventFilter(this);
    connect(&m_rest, &QTimer::timeout, this, &PacedRefresh::consider);
    connect(&controller, &Controller::statusChanged, this, &PacedRefresh::consider);
    connect(&controller, &Controller::trainingChanged, this, &PacedRefresh::consider);
    connect(&controller, &Controller::runChanged, this, [this] {
        m_busy = false;
        m_cost = m_lastCost = 0;
        m_shownStep.reset();
    });
}

void PacedRefresh::invalidate() {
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
    if (!m_busy && !resting && m_shownStep != step && m_controller.hasRun() && inSight(*m_panel)) {
        m_shownStep = step;
        emit due();
    }
}

bool PacedRefresh::finish() {
    const qint64 milliseconds = std::exchange(m_cost, 0);
    m_busy = false;
    // One slow look, such as the first, which makes its plan, should not put the next far off.
    const qint64 cost = std::min(milliseconds, std::exchange(m_lastCost, milliseconds));
    m_rest.start(static_cast<int>(std::max(kLeastRest, kRestFactor * cost)));
    QMetaObject::invokeMethod(this, &PacedRefresh::consider, Qt::QueuedConnection);
    return m_shownStep.has_value();
}

bool inSight(const QWidget& widget) {
    return widget.isVisible() && !widget.window()->isMinimized() &&
           !widget.visibleRegion().isEmpty();
}

} // namespace thaw
