#include "ui/plots/plot_controls.h"

#include <QActionGroup>
#include <QMenu>
#include <QToolButton>

namespace thaw {

namespace {

QString smoothingText(double smoothing) {
    return smoothing > 0 ? QString::number(smoothing) : "off";
}

} // namespace

PlotControls::PlotControls(QWidget* host, PlotNavigator& navigator, PlotSettings& settings)
    : m_host(host), m_settings(settings) {
    connect(addAction("Zoom &in", "Show fewer steps", QKeySequence::ZoomIn), &QAction::triggered,
            this, [&navigator] { navigator.zoom(0.5); });
    connect(addAction("Zoom &out", "Show more steps", QKeySequence::ZoomOut), &QAction::triggered,
            this, [&navigator] { navigator.zoom(2); });
    QAction* all =
        addAction("Show &all steps", "Show the whole run (Ctrl+0)", Qt::CTRL | Qt::Key_0);
    all->setIconText("Show all");
    connect(all, &QAction::triggered, &navigator, &PlotNavigator::showAll);
    QAction* newest = addAction("Follow the &newest step", "Keep the newest step in view (End)");
    newest->setIconText("Follow newest");
    connect(newest, &QAction::triggered, this, [&navigator] { navigator.setFollowing(true); });
    addSmoothing();
    m_actions << addLog("Log axis for &gradients", "logGradients");
    m_actions << addLog("&Log axis for losses", "logLosses");
    QAction* curves =
        addAction("Choose &curves…", "List all that the run has recorded, to draw or hide it");
    curves->setIconText("Curves");
    m_curves = addButton(curves, "curves");
    connect(curves, &QAction::triggered, this,
            [this] { emit curvesWanted(m_curves->mapToGlobal(m_curves->rect().bottomLeft())); });
    m_relative =
        addButton(addSwitch("Gradients &relative to weights",
                            "Divide each gradient norm by the norm of the weights that it updates",
                            &PlotSettings::relative),
                  "relative");
    m_relative->defaultAction()->setIconText("Relative");
    m_mean = addButton(
        addSwitch("&Mean of seeds",
                  "Draw the ticked runs that differ only by their seeds as a mean in a band",
                  &PlotSettings::meanOfSeeds),
        "meanOfSeeds");
    m_showAll = addButton(all, "showAllSteps");
    m_follow = addButton(newest, "followNewest");
    m_mean->setAutoRaise(false);
    m_follow->setAutoRaise(false);
    m_showAll->setAutoRaise(false);
}

QAction* PlotControls::addAction(const QString& text, const QString& tip,
                                 const QKeySequence& keys) {
    auto* action = new QAction(text, this);
    action->setToolTip(tip);
    action->setShortcut(keys);
    m_host->addAction(action);
    m_actions << action;
    return action;
}

QAction* PlotControls::addSwitch(const QString& text, const QString& tip,
                                 bool PlotSettings::* setting) {
    QAction* action = addAction(text, tip);
    action->setCheckable(true);
    connect(action, &QAction::triggered, this, [this, setting](bool on) {
        m_settings.*setting = on;
        emit settingsChanged();
    });
    return action;
}

QToolButton* PlotControls::addButton(QAction* action, const QString& name) {
    auto* button = new QToolButton(m_host);
    button->setObjectName(name);
    button->setDefaultAction(action);
    button->setAutoRaise(true);
    button->setFont(smallFont());
    button->setCursor(Qt::ArrowCursor);
    button->setFocusPolicy(Qt::TabFocus);
    button->hide();
    return button;
}

void PlotControls::addSmoothing() {
    auto* menu = new QMenu("&Smoothing", m_host);
    auto* choices = new QActionGroup(menu);
    for (const double smoothing : {0.0, 0.6, 0.9, 0.97, 0.99, 0.999}) {
        QAction* choice = menu->addAction(smoothing > 0 ? QStringLiteral("%1 (about %2 steps)")
                                                              .arg(smoothing)
                                                              .arg(qRound(1 / (1 - smoothing)))
                                                        : "Off");
        choice->setCheckable(true);
        choice->setChecked(smoothing == m_settings.smoothing);
        choices->addAction(choice);
        connect(choice, &QAction::triggered, this, [this, smoothing] {
            m_settings.smoothing = smoothing;
            m_smoothing->defaultAction()->setIconText("Smoothing " + smoothingText(smoothing));
            emit settingsChanged();
        });
    }
    m_actions << menu->menuAction();
    auto* open = new QAction(this);
    open->setIconText("Smoothing " + smoothingText(m_settings.smoothing));
    open->setToolTip("How much of the past each point of a curve keeps");
    m_smoothing = addButton(open, "smoothing");
    connect(open, &QAction::triggered, this, [this, menu] {
        menu->popup(m_smoothing->mapToGlobal(m_smoothing->rect().bottomLeft()));
    });
}

QAction* PlotControls::addLog(const QString& text, const QString& name) {
    auto* action = new QAction(text, this);
    action->setToolTip("Use a logarithmic axis. Values of zero or less then lie on its floor");
    action->setIconText("Log");
    action->setCheckable(true);
    connect(action, &QAction::triggered, this, [this, action](bool log) {
        m_settings.log[action->data().toString()] = log;
        emit settingsChanged();
    });
    m_log.push_back(addButton(action, name));
    return action;
}

std::pair<int, int> PlotControls::widths() const {
    const auto room = [](const QToolButton* button) { return button->sizeHint().width() + 4; };
    return {room(m_log[0]) + room(m_smoothing) + room(m_curves), room(m_log[0]) + room(m_relative)};
}

void PlotControls::follow(const ChartFrame& frame) {
    const bool shown = frame.scene.hasColumns;
    const int height = QFontMetrics(frame.look.font).height() + 6;
    int right = 0;
    const auto place = [&](QToolButton* button, int middle, bool wanted) {
        const int width = button->sizeHint().width();
        button->setGeometry(right - width, middle - height / 2, width, height);
        button->setVisible(shown && wanted);
        right -= wanted ? width + 4 : 0;
    };
    const int edge = frame.layout.size.width() - 10;
    std::size_t strips = 0;
    m_log[0]->defaultAction()->setEnabled(
        std::ranges::count(frame.scene.plots, "gradients", &Plot::key) > 0);
    if (!m_log[0]->isEnabled()) {
        m_log[0]->hide();
    }
    for (std::size_t index = 0; index < frame.scene.plots.size(); ++index) {
        const Plot& plot = frame.scene.plots[index];
        const int middle = frame.layout.plots[index].title.center().y();
        right = edge;
        if (!plot.key.isEmpty()) {
            const std::size_t button = plot.kind == FigurePlots::Gradients ? 0 : ++strips;
            if (button == m_log.size()) {
                addLog("Log", "logOtherLosses");
            }
            m_log[button]->defaultAction()->setData(plot.key);
            m_log[button]->defaultAction()->setChecked(
                m_settings.log.value(plot.key, plot.extent.log));
            place(m_log[button], middle, true);
        }
        if (index == 0) {
            place(m_smoothing, middle, true);
            place(m_curves, middle, true);
        } else if (plot.kind == FigurePlots::Gradients) {
            place(m_relative, middle, frame.scene.hasWeightNorms);
        }
    }
    m_relative->defaultAction()->setEnabled(frame.scene.hasWeightNorms);
    m_relative->defaultAction()->setChecked(m_settings.relative);
    m_mean->defaultAction()->setEnabled(frame.scene.hasSeeds);
    m_mean->defaultAction()->setChecked(m_settings.meanOfSeeds);
    for (std::size_t spare = strips + 1; spare < m_log.size(); ++spare) {
        m_log[spare]->hide();
    }
    const StepWindow& window = m_settings.window;
    m_follow->defaultAction()->setEnabled(window.end.has_value());
    m_showAll->defaultAction()->setEnabled(window.span.has_value());
    right = edge;
    place(m_follow, frame.layout.stepTitle.center().y() + 3, window.end.has_value());
    place(m_showAll, frame.layout.stepTitle.center().y() + 3, window.span.has_value());
    place(m_mean, frame.layout.stepTitle.center().y() + 3, frame.scene.hasSeeds);
}

} // namespace thaw
