#include "ui/plots/plot_navigator.h"

#include "ui/kit/text.h"
#include "ui/plots/scene_plan.h"

#include <QApplication>
#include <QKeyEvent>
#include <QToolTip>
#include <QWidget>

#include <algorithm>

namespace thaw {

namespace {

/// Whether hiding `wide` hides `key`, which may be of one objective or of one overlaid run.
bool covers(const QString& wide, const QString& key) {
    return key == wide || key.startsWith(wide + '@') || key.startsWith(wide + " (");
}

} // namespace

PlotNavigator::PlotNavigator(QWidget* host, Chart& chart, PlotSettings& settings)
    : m_host(host), m_chart(chart), m_settings(settings) {
    host->setMouseTracking(true);
    host->installEventFilter(this);
}

StepRange PlotNavigator::steps() const {
    return m_settings.window.within(m_chart.scene()->all);
}

void PlotNavigator::moveTo(const StepRange& wanted) {
    const StepRange& all = m_chart.scene()->all;
    StepWindow window;
    if (wanted.span() < all.span()) {
        window.span = std::max(wanted.span(), StepWindow::kLeastSpan);
        window.end = wanted.to < all.to ? std::optional(wanted.to) : std::nullopt;
    }
    if (std::exchange(m_settings.window, window) != window) {
        emit settingsChanged();
    }
}

void PlotNavigator::zoom(double factor, std::optional<double> anchor) {
    const StepRange now = steps();
    const double fixed =
        anchor.value_or(m_settings.window.end ? now.from + now.span() / 2 : now.to);
    factor = std::max(factor, StepWindow::kLeastSpan / now.span());
    moveTo({fixed - (fixed - now.from) * factor, fixed + (now.to - fixed) * factor});
}

void PlotNavigator::showAll() {
    moveTo(m_chart.scene()->all);
}

void PlotNavigator::setFollowing(bool following) {
    const StepRange now = steps();
    m_settings.window.end = following ? std::nullopt : std::optional(now.to);
    m_settings.window.span = following && now.span() >= m_chart.scene()->all.span()
                                 ? std::nullopt
                                 : std::optional(now.span());
    emit settingsChanged();
}

void PlotNavigator::showStep(std::int64_t step) {
    const StepRange now = steps();
    const auto middle = static_cast<double>(step);
    if (!now.contains(middle)) {
        moveTo({middle - now.span() / 2, middle + now.span() / 2});
    }
    m_pointer.reset();
    m_chart.setCrosshair(Crosshair{step});
}

void PlotNavigator::setShown(const QString& key, bool shown) {
    if (shown) {
        m_settings.shown.insert(key);
        m_settings.hidden.removeIf([&](const QString& other) { return covers(other, key); });
    } else {
        m_settings.hidden.insert(key);
    }
    emit settingsChanged();
}

/// Whether it has a curve without being asked for one.
bool PlotNavigator::hasOwnCurve(const std::string& node) const {
    const Scene& scene = *m_chart.scene();
    return !scene.hasHeat() && std::ranges::any_of(scene.lanes, [&](const Lane& lane) {
        return lane.node.name == node && !lane.node.open;
    });
}

void PlotNavigator::setPlotted(const std::string& node, bool plotted) {
    Names& added = m_settings.nodes.added;
    const bool own = hasOwnCurve(node);
    std::erase(added, node);
    if (plotted && !own) {
        added.push_back(node);
    }
    setShown(submodelKey(node), plotted || !own);
}

bool PlotNavigator::isPlotted(const std::string& node) const {
    return !m_settings.hidden.contains(submodelKey(node)) &&
           (hasOwnCurve(node) || std::ranges::count(m_settings.nodes.added, node) > 0);
}

void PlotNavigator::toggleLane(const std::string& node) {
    if (std::erase(m_settings.nodes.opened, node) == 0) {
        m_settings.nodes.opened.push_back(node);
    }
    emit settingsChanged();
}

void PlotNavigator::moveLoss(const QString& loss, std::optional<std::size_t> plot) {
    // Odd numbers are free for a new strip below the one that the loss leaves.
    int number = 0;
    for (const Plot& strip : m_chart.scene()->plots) {
        for (const QString& other : strip.losses) {
            m_settings.strips[other] =
                other != loss ? number : (plot ? 2 * static_cast<int>(*plot) : number + 1);
        }
        number += 2;
    }
    emit settingsChanged();
}

void PlotNavigator::sceneChanged() {
    if (m_pointer) {
        hover(m_pointer);
    }
}

void PlotNavigator::hover(std::optional<QPoint> point) {
    m_pointer = point;
    const auto hit = point ? legendAt(m_chart.frame(), *point) : std::nullopt;
    const Lane* lane = point ? laneLabelAt(m_chart.frame(), *point) : nullptr;
    m_host->setCursor(hit || (lane != nullptr && lane->node.branches) ||
                              (point && heatRowAt(m_chart.frame(), *point) != nullptr)
                          ? Qt::PointingHandCursor
                          : Qt::ArrowCursor);
    m_chart.emphasize(hit && hit->entry != nullptr ? hit->entry->key : QString());
    const ChartFrame frame = m_chart.frame();
    const bool inside =
        point && std::ranges::any_of(frame.layout.plots, [&](const PlotLayout& plot) {
            return !plot.area.isEmpty() && plot.area.adjusted(-4, 0, 4, 0).contains(*point);
        });
    if (inside && frame.scene.own.span() > 0) {
        const double step = std::max(
            std::min(std::round(frame.layout.stepAt(point->x())), std::floor(frame.scene.steps.to)),
            std::ceil(frame.scene.steps.from));
        m_chart.setCrosshair(Crosshair{std::llround(step), point});
    } else {
        m_chart.setCrosshair({});
    }
}

void PlotNavigator::moveCrosshair(int pixels) {
    const StepRange now = steps();
    const auto& crosshair = m_chart.crosshair();
    const StepRange& all = m_chart.scene()->all;
    const double stride = std::ceil(now.span() / std::max(m_chart.frame().layout.span.width(), 1));
    const double step = crosshair ? static_cast<double>(crosshair->step) + pixels * stride
                                  : std::floor(std::min(now.to, m_chart.scene()->own.to));
    showStep(std::llround(std::clamp(step, all.from, all.to)));
}

void PlotNavigator::clickLegend(const LegendHit& hit, const QMouseEvent& event) {
    if (hit.entry == nullptr) {
        emit legendListWanted(event.globalPosition().toPoint());
        return;
    }
    const QString chosen = hit.entry->key;
    if (!event.modifiers().testFlag(Qt::ControlModifier)) {
        setShown(chosen, std::ranges::any_of(m_settings.hidden, [&](const QString& key) {
                     return covers(key, chosen);
                 }));
        return;
    }
    // Alone among its kind, series or runs; a second click brings the others back.
    std::vector<LegendEntry> others = m_chart.scene()->plots.at(hit.plot).legend;
    std::erase_if(others, [&](const LegendEntry& other) {
        return other.key == chosen || other.general ||
               other.key.startsWith("run:") != chosen.startsWith("run:");
    });
    const bool alone = hit.entry->shown && std::ranges::none_of(others, &LegendEntry::shown);
    for (const LegendEntry& other : others) {
        setShown(other.key, alone);
    }
    setShown(chosen, true);
}

bool PlotNavigator::press(const QMouseEvent& event) {
    if (event.button() != Qt::LeftButton) {
        return false;
    }
    if (const auto hit = legendAt(m_chart.frame(), event.pos())) {
        clickLegend(*hit, event);
    } else if (const Lane* lane = laneLabelAt(m_chart.frame(), event.pos());
               lane != nullptr && lane->node.branches) {
        toggleLane(lane->node.name);
    } else if (event.type() == QEvent::MouseButtonDblClick) {
        // Its first click was no choice of a row.
        if (const Lane* row = heatRowAt(m_chart.frame(), event.pos())) {
            setPlotted(row->node.name, !isPlotted(row->node.name));
        }
        showAll();
    } else {
        m_drag = Drag{event.pos(), steps(), event.modifiers().testFlag(Qt::ShiftModifier)};
    }
    return true;
}

void PlotNavigator::drag(int x, bool released) {
    if (!m_drag) {
        return;
    }
    m_drag->moved = m_drag->moved || std::abs(x - m_drag->start.x()) > 4;
    const Drag state = *m_drag;
    const ChartLayout& layout = m_chart.frame().layout;
    if (released) {
        m_drag.reset();
    }
    if (!state.moved) {
        if (const Lane* row = released ? heatRowAt(m_chart.frame(), state.start) : nullptr) {
            setPlotted(row->node.name, !isPlotted(row->node.name));
        }
        return;
    }
    hover({});
    if (state.selects) {
        const StepRange chosen{layout.steps.bounded(layout.stepAt(std::min(x, state.start.x()))),
                               layout.steps.bounded(layout.stepAt(std::max(x, state.start.x())))};
        m_chart.setSelection(released ? std::nullopt : std::optional(chosen));
        if (released) {
            moveTo(chosen);
        }
        return;
    }
    m_host->setCursor(released ? Qt::ArrowCursor : Qt::ClosedHandCursor);
    const double shift =
        (state.start.x() - x) * state.steps.span() / std::max(layout.span.width(), 1);
    const StepWindow held{state.steps.span(), state.steps.to + shift};
    if (shift < 0) {
        // Even a view of every step stops following, so that a growing run can be studied.
        m_settings.window = {held.span, held.within(m_chart.scene()->all).to};
        emit settingsChanged();
    } else {
        moveTo({state.steps.from + shift, state.steps.to + shift});
    }
}

bool PlotNavigator::wheel(const QWheelEvent& event) {
    const QPointF notches = QPointF(event.angleDelta()) / 120;
    const StepRange now = steps();
    const bool sideways = std::abs(notches.x()) > std::abs(notches.y());
    if (sideways || event.modifiers().testFlag(Qt::ShiftModifier)) {
        const double shift = -(sideways ? notches.x() : notches.y()) * now.span() / 10;
        moveTo({now.from + shift, now.to + shift});
        return true;
    }
    const QRect& span = m_chart.frame().layout.span;
    const double share =
        std::max((event.position().x() - span.left()) / std::max(span.width(), 1), 0.0);
    zoom(std::pow(0.8, notches.y()), share > 0.95 ? now.to : std::lerp(now.from, now.to, share));
    return true;
}

bool PlotNavigator::key(const QKeyEvent& event) {
    const StepRange now = steps();
    const int pixels = event.modifiers().testFlag(Qt::ShiftModifier) ? 25 : 1;
    std::optional<double> anchor;
    if (const auto& crosshair = m_chart.crosshair()) {
        anchor = std::clamp(static_cast<double>(crosshair->step), now.from, now.to);
    }
    const double page = (event.key() == Qt::Key_PageUp ? -0.5 : 0.5) * now.span();
    switch (event.key()) {
    case Qt::Key_Left:
    case Qt::Key_Right:
        moveCrosshair(event.key() == Qt::Key_Left ? -pixels : pixels);
        return true;
    case Qt::Key_Up:
    case Qt::Key_Plus:
    case Qt::Key_Equal:
        zoom(0.5, anchor);
        return true;
    case Qt::Key_Down:
    case Qt::Key_Minus:
        zoom(2, anchor);
        return true;
    case Qt::Key_PageUp:
    case Qt::Key_PageDown:
        moveTo({now.from + page, now.to + page});
        return true;
    case Qt::Key_Home:
        showAll();
        return true;
    case Qt::Key_End:
        setFollowing(true);
        return true;
    case Qt::Key_Escape:
        hover({});
        return true;
    default:
        return false;
    }
}

bool PlotNavigator::eventFilter(QObject*, QEvent* event) {
    switch (event->type()) {
    case QEvent::MouseButtonPress:
    case QEvent::MouseButtonDblClick:
        return press(*static_cast<QMouseEvent*>(event));
    case QEvent::MouseMove:
    case QEvent::MouseButtonRelease:
        drag(static_cast<QMouseEvent*>(event)->pos().x(), event->type() != QEvent::MouseMove);
        if (!m_drag) {
            hover(static_cast<QMouseEvent*>(event)->pos());
        }
        return true;
    case QEvent::Wheel:
        return wheel(*static_cast<QWheelEvent*>(event));
    case QEvent::KeyPress:
        return key(*static_cast<QKeyEvent*>(event));
    case QEvent::FocusIn:
        // The crosshair is what shows that the plots have the keys.
        if (const auto reason = static_cast<QFocusEvent*>(event)->reason();
            reason == Qt::TabFocusReason || reason == Qt::BacktabFocusReason) {
            moveCrosshair(0);
        }
        return false;
    case QEvent::Leave:
    case QEvent::FocusOut:
        if (QApplication::activePopupWidget() == nullptr) {
            hover({});
        }
        return false;
    case QEvent::ToolTip: {
        const auto* help = static_cast<QHelpEvent*>(event);
        QToolTip::showText(help->globalPos(), plainTip(tipAt(m_chart.frame(), help->pos())), m_host,
                           QRect(help->pos() - QPoint(10, 10), QSize(20, 20)));
        return true;
    }
    default:
        return false;
    }
}

} // namespace thaw
