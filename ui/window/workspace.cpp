#include "ui/window/workspace.h"

#include "ui/controller/controller.h"
#include "ui/panels/flow/flow_panel.h"
#include "ui/panels/histograms/histogram_panel.h"
#include "ui/panels/journal_panel.h"
#include "ui/panels/losses_panel.h"
#include "ui/panels/model_panel.h"
#include "ui/panels/preview/preview_panel.h"
#include "ui/panels/runs_panel.h"
#include "ui/panels/schedule_panel.h"
#include "ui/plots/plots_widget.h"
#include "ui/style/actions.h"
#include "ui/style/flat_style.h"
#include "ui/style/painting.h"
#include "ui/style/theme.h"
#include "ui/window/card_dock.h"

#include <QEvent>
#include <QPainter>
#include <QTabBar>

namespace thaw {
namespace {

constexpr int kArrangementVersion = 1;
constexpr double kModelShare = 0.605;
constexpr double kTabsShare = 0.383;

} // namespace

Workspace::Workspace(Controller& controller, QWidget* parent)
    : QMainWindow(parent), m_plots(new PlotsWidget(this)),
      m_model(new ModelPanel(controller, this)) {
    setWindowFlags(Qt::Widget);
    setContextMenuPolicy(Qt::NoContextMenu);
    setDockOptions(AllowTabbedDocks | AllowNestedDocks);
    setTabPosition(Qt::AllDockWidgetAreas, QTabWidget::North);
    setCentralWidget(m_plots);
    m_plots->installEventFilter(this);
    addPanels(controller);

    m_rearrange = makeAction(this, tr("Re&arrange panels"),
                             tr("Give every panel a heading by which to drag it"), {},
                             [this] { updateHeadings(); });
    m_rearrange->setCheckable(true);
    m_panelActions << makeSeparator(this) << m_rearrange
                   << makeAction(this, tr("&Reset panels"), tr("Put every panel back in its place"),
                                 {}, [this] { resetArrangement(); });

    connect(&controller, &Controller::runChanged, m_plots,
            [this, &controller] { m_plots->showRun(controller.folder()); });
    connect(&controller, &Controller::statusChanged, m_plots, [this, &controller] {
        if (!controller.isTraining()) {
            m_plots->refresh();
        }
    });
    connect(m_plots, &PlotsWidget::branchRequested, &controller, &Controller::branch);
    connect(m_plots, &PlotsWidget::message, &controller, &Controller::notice);
    connect(m_model, &ModelPanel::layerPlotted, m_plots, &PlotsWidget::setLayerPlotted);
}

void Workspace::addPanels(Controller& controller) {
    auto* journal = new JournalPanel(controller);
    auto* runs = new RunsPanel(controller.runsFolder());
    auto* flow = new FlowPanel(controller);
    auto* histograms = new HistogramPanel(controller);
    addPanel(tr("Model"), m_model, m_model->filter());
    addPanel(tr("Losses"), new LossesPanel(controller));
    addPanel(tr("Gradient flow"), flow);
    addPanel(tr("Schedule"), new SchedulePanel(controller));
    addPanel(tr("Journal"), journal);
    addPanel(tr("Runs"), runs);
    addPanel(tr("Preview"), new PreviewPanel(controller));
    addPanel(tr("Histograms"), histograms);

    connect(flow, &FlowPanel::layerChosen, m_model, &ModelPanel::showLayer);
    connect(m_model, &ModelPanel::currentLayerChanged, histograms, &HistogramPanel::showLayer);
    connect(journal, &JournalPanel::stepChosen, m_plots, &PlotsWidget::showStep);

    connect(&controller, &Controller::runChanged, runs,
            [runs, &controller] { runs->setOpenRun(controller.folder()); });
    connect(runs, &RunsPanel::openRequested, &controller,
            [&controller](const std::filesystem::path& folder) { controller.open(folder); });
    connect(runs, &RunsPanel::overlaysChanged, m_plots, &PlotsWidget::setOverlays);
    connect(runs, &RunsPanel::message, &controller, &Controller::notice);
    connect(runs, &RunsPanel::failed, &controller, &Controller::failed);
    connect(runs, &RunsPanel::renamed, this, [this, &controller](auto& folder, auto& name) {
        if (folder == controller.folder()) {
            emit runRenamed(name);
        }
    });
}

void Workspace::addPanel(const QString& title, QWidget* panel, QWidget* tool) {
    auto* dock = new CardDock(title, panel, tool, this);
    addDockWidget(Qt::LeftDockWidgetArea, dock);
    if (m_docks.size() > 1) {
        tabifyDockWidget(m_docks.back(), dock);
    }
    m_docks << dock;
    m_panelActions << makeAction(this, title, tr("Go to this panel"),
                                 tr("Alt+%1").arg(m_docks.size()), [this, dock] {
                                     emit wanted();
                                     dock->show();
                                     dock->raise();
                                     dock->activateWindow();
                                     dock->widget()->setFocus();
                                 });
    m_panelActions.back()->setObjectName(title + " panel");
    dock->installEventFilter(this);
    for (const auto change : {&CardDock::topLevelChanged, &CardDock::visibilityChanged}) {
        connect(dock, change, this, &Workspace::updateHeadings, Qt::QueuedConnection);
    }
    connect(dock, &CardDock::dockLocationChanged, this, [this] {
        if (m_rearrange != nullptr && m_rearrange->isChecked()) {
            m_shares.clear();
        }
    });
    connect(dock, &CardDock::topLevelChanged, dock, &CardDock::raise, Qt::QueuedConnection);
    connect(dock, &CardDock::dockLocationChanged, this, &Workspace::updateHeadings,
            Qt::QueuedConnection);
}

void Workspace::resetArrangement() {
    for (qsizetype index = 0; index < m_docks.size(); ++index) {
        m_docks[index]->setFloating(false);
        addDockWidget(Qt::LeftDockWidgetArea, m_docks[index]);
        if (index > 1) {
            tabifyDockWidget(m_docks[index - 1], m_docks[index]);
        }
        m_docks[index]->show();
    }
    m_docks[1]->raise();
    updateHeadings();
    const int wide = fontMetrics().horizontalAdvance(QString(69, '0'));
    resizeDocks({m_docks[0]}, {std::min(std::max(wide, width() / 3), width() / 2)}, Qt::Horizontal);
    m_shares = {{m_docks[0], kModelShare}, {m_docks[1], kTabsShare}};
    keepShares();
}

QMap<QDockWidget*, QRect> Workspace::cards() const {
    const QList<QTabBar*> bars = tabBars();
    QMap<QDockWidget*, QRect> cards;
    for (CardDock* dock : m_docks) {
        // The dock of a tab that is not the current one lies outside.
        QRect card = dock->geometry();
        if (dock->isHidden() || dock->isFloating() || !card.intersects(rect())) {
            continue;
        }
        for (const QTabBar* bar : bars) {
            if (!bar->isHidden() && bar->geometry().intersects(card.translated(0, -2))) {
                card |= bar->geometry();
            }
        }
        cards[dock] = card;
    }
    return cards;
}

void Workspace::keepShares() {
    QList<QDockWidget*> docks;
    QList<int> heights;
    for (const auto [dock, share] : m_shares.asKeyValueRange()) {
        if (!dock->isFloating()) {
            docks << dock;
            heights << qRound(share * height());
        }
    }
    resizeDocks(docks, heights, Qt::Vertical);
}

void Workspace::noteShares() {
    m_shares.clear();
    for (const auto [dock, card] : cards().asKeyValueRange()) {
        m_shares[dock] = static_cast<double>(card.height()) / height();
    }
}

bool Workspace::event(QEvent* event) {
    const bool handled = QMainWindow::event(event);
    if (event->type() == QEvent::Resize) {
        keepShares();
    } else if (event->type() == QEvent::MouseButtonRelease) {
        noteShares();
    }
    return handled;
}

QByteArray Workspace::arrangement() const {
    return m_arranged ? saveState(kArrangementVersion) : m_stored;
}

void Workspace::showEvent(QShowEvent* event) {
    QMainWindow::showEvent(event);
    if (std::exchange(m_arranged, true)) {
        keepShares();
    } else if (restoreState(m_stored, kArrangementVersion)) {
        noteShares();
    } else {
        resetArrangement();
    }
    updateHeadings();
}

QList<QTabBar*> Workspace::tabBars() const {
    return findChildren<QTabBar*>(Qt::FindDirectChildrenOnly);
}

void Workspace::updateHeadings() {
    for (CardDock* dock : std::as_const(m_docks)) {
        dock->setHeadingShown(m_rearrange->isChecked() || dock->isFloating() ||
                              tabifiedDockWidgets(dock).isEmpty());
    }
    // Qt makes the tab bars as it needs them.
    for (QTabBar* bar : tabBars()) {
        if (bar->toolTip().isEmpty()) {
            bar->setToolTip(tr("Double-click a tab to see its panel large"));

            bar->setExpanding(false);
            bar->setElideMode(Qt::ElideNone);
            connect(
                bar, &QTabBar::tabBarDoubleClicked, this,
                [this, bar](int tab) { takeOut(bar->tabText(tab)); }, Qt::QueuedConnection);
        }
    }
    update();
}

void Workspace::takeOut(const QString& title) {
    for (CardDock* dock : std::as_const(m_docks)) {
        if (dock->windowTitle() == title) {
            dock->setFloating(true);
            dock->setGeometry(QRect(m_plots->mapToGlobal(QPoint()), m_plots->size()));
        }
    }
}

bool Workspace::eventFilter(QObject* watched, QEvent* event) {
    if (event->type() == QEvent::Move || event->type() == QEvent::Resize) {
        update();
    }
    return QMainWindow::eventFilter(watched, event);
}

void Workspace::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    for (const QRect& card : cards().values() + QList<QRect>{m_plots->geometry()}) {
        paintBox(painter, card, theme().card, mixed(theme().border, theme().window, 0.3),
                 FlatStyle::kRadius);
    }
}

} // namespace thaw
