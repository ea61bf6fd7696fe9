#include "ui/window/workspace.h"

#include "ui/document/controller.h"
#include "ui/kit/actions.h"
#include "ui/panels/flow/flow_panel.h"
#include "ui/panels/histograms/histogram_panel.h"
#include "ui/panels/journal_panel.h"
#include "ui/panels/losses_panel.h"
#include "ui/panels/model_panel.h"
#include "ui/panels/preview/preview_panel.h"
#include "ui/panels/runs/runs_panel.h"
#include "ui/panels/schedule_panel.h"
#include "ui/plots/plots_widget.h"

namespace thaw {

Workspace::Workspace(Controller& controller, QWidget* parent)
    : CardDeck(parent), m_plots(new PlotsWidget(this)), m_model(new ModelPanel(controller, this)) {
    setCentre(m_plots);
    addPanels(controller);

    QAction* rearrange =
        makeAction(this, tr("Re&arrange panels"),
                   tr("Give every panel a heading by which to drag it"), {}, [] {});
    rearrange->setCheckable(true);
    connect(rearrange, &QAction::toggled, this, &Workspace::setRearranging);
    m_panelActions << makeSeparator(this) << rearrange
                   << makeAction(this, tr("&Reset panels"), tr("Put every panel back in its place"),
                                 {}, [this] { resetArrangement(); });

    connect(&controller, &Controller::runChanged, m_plots, [this, &controller] {
        m_plots->showRun(controller.folder());
        m_plots->setWhyNoBranch(controller.whyNoEngine());
    });
    connect(&controller, &Controller::statusChanged, m_plots, [this, &controller] {
        m_plots->setWhyNoRestore(controller.run().abilities.ownLoop
                                     ? std::nullopt
                                     : std::optional(controller.whyNoRestore()));
        if (!controller.isTraining()) {
            m_plots->refresh();
        }
    });
    connect(m_plots, &PlotsWidget::branchRequested, &controller,
            [&controller](std::int64_t step) { controller.opener().branch(step); });
    connect(m_plots, &PlotsWidget::restoreRequested, &controller, &Controller::restore);
    connect(m_plots, &PlotsWidget::message, &controller, &Controller::notice);
    connect(m_model, &ModelPanel::wanted, m_panelActions.front(), &QAction::trigger);
    connect(m_model, &ModelPanel::heightWanted, this, &Workspace::setLeadHeight);
    m_model->setPlotTest([this](const QString& name) { return m_plots->isLayerPlotted(name); });
    connect(m_model, &ModelPanel::layerPlotted, m_plots, &PlotsWidget::setLayerPlotted);
}

void Workspace::addPanels(Controller& controller) {
    auto* journal = new JournalPanel(controller);
    auto* runs = new RunsPanel(controller.opener().runsFolder());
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
    connect(
        runs, &RunsPanel::openRequested, &controller,
        [&controller](const std::filesystem::path& folder) { controller.opener().open(folder); });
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
    QDockWidget* dock = addCard(title, panel, tool);
    m_panelActions << makeAction(this, title, tr("Go to this panel"),
                                 tr("Alt+%1").arg(m_panelActions.size() + 1), [this, dock] {
                                     emit wanted();
                                     dock->show();
                                     dock->raise();
                                     dock->activateWindow();
                                     dock->widget()->setFocus();
                                 });
    m_panelActions.back()->setObjectName(title + " panel");
}

} // namespace thaw
