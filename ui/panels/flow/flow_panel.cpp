#include "ui/panels/flow/flow_panel.h"

#include "ui/kit/text.h"
#include "ui/kit/widgets.h"
#include "ui/panels/flow/findings_list.h"
#include "ui/panels/flow/flow_model.h"
#include "ui/panels/flow/flow_table.h"
#include "ui/panels/flow/graph_view.h"
#include "ui/panels/live/paced_refresh.h"
#include "ui/panels/small_button.h"

#include <QBoxLayout>

namespace thaw {

constexpr const char* kGraphTip = "The model as a drawing";

FlowPanel::FlowPanel(Controller& controller, QWidget* parent)
    : QWidget(parent), m_controller(controller), m_model(new FlowModel(this)),
      m_table(new FlowTable), m_graph(new GraphView), m_findings(new FindingsList),
      m_views(new QHBoxLayout),
      m_tableButton(smallButton("Table", "Which objective updates which layer", "showTable")),
      m_graphButton(smallButton("Graph", kGraphTip, "showGraph")), m_zoomButtons(new QWidget) {
    m_table->setModel(m_model);
    m_table->setMinimumHeight(40);
    m_graph->setMinimumHeight(40);
    m_views->addWidget(m_table, 2);
    m_views->addWidget(m_graph, 3);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(10, 4, 10, 8);
    layout->setSpacing(4);
    layout->addLayout(makeBar());
    layout->addLayout(m_views, 1);
    layout->addWidget(m_findings);
    layout->setSizeConstraint(QLayout::SetNoConstraint);
    m_empty = new EmptyState(this, "No model yet",
                             "Open an experiment to see which objective trains which layer.");

    const auto send = [this](const Command& command) {
        if (m_controller.canSteer()) {
            m_controller.send(command);
        } else {
            m_model->setStatus(m_controller.status());
            emit m_controller.notice(qt(m_controller.run().whyUntrainable));
        }
    };
    connect(m_model, &FlowModel::commandRequested, this, send);
    connect(m_graph, &GraphView::commandRequested, this, send);
    connect(m_findings, &FindingsList::commandRequested, this, send);
    connect(m_findings, &FindingsList::layerRequested, this, &FlowPanel::showInGraph);
    connect(m_graph, &GraphView::layerChosen, this, &FlowPanel::layerChosen);
    connect(m_table, &QTreeView::clicked, this, [this](const QModelIndex& index) {
        if (const std::string name = m_model->nameOf(index); index.column() == 0 && !name.empty()) {
            m_graph->reveal(name);
            emit layerChosen(qt(name));
        }
    });
    connect(&controller, &Controller::runChanged, this, [this] { m_newRun = true; });
    connect(&controller, &Controller::statusChanged, this, [this] {
        m_newStatus = true;
        if (inSight(*this)) {
            catchUp();
        }
    });
    arrange();
}

QBoxLayout* FlowPanel::makeBar() {
    auto* bar = new QHBoxLayout;
    bar->setSpacing(2);
    for (QToolButton* button : {m_tableButton, m_graphButton}) {
        button->setCheckable(true);
        button->setAutoExclusive(true);
        bar->addWidget(button);
    }
    m_tableButton->setChecked(true);
    connect(m_graphButton, &QToolButton::toggled, this, &FlowPanel::arrange);
    bar->addStretch();
    auto* zoom = new QHBoxLayout(m_zoomButtons);
    zoom->setContentsMargins({});
    zoom->setSpacing(2);
    const auto add = [&](QToolButton* button, auto action) {
        zoom->addWidget(button);
        connect(button, &QToolButton::clicked, m_graph, action);
    };
    add(smallButton("−", "Zoom out (-)", "zoomOut"), [this] { m_graph->zoomBy(0.8); });
    add(smallButton("+", "Zoom in (+)", "zoomIn"), [this] { m_graph->zoomBy(1.25); });
    add(smallButton("Fit", "Show the whole graph (0)", "fit"), &GraphView::fit);
    bar->addWidget(m_zoomButtons);
    return bar;
}

void FlowPanel::showInGraph(const QString& layer) {
    if (!m_graphButton->isEnabled()) {
        emit layerChosen(layer);
        return;
    }
    m_graphButton->setChecked(true);
    catchUp();
    layout()->activate();
    m_graph->reveal(layer.toStdString());
}

void FlowPanel::catchUp() {
    const Status& status = m_controller.status();
    m_newStatus = false;
    if (std::exchange(m_newRun, false)) {
        m_model->setModel(m_controller.outline(), status);
        m_graph->setModel(m_controller.outline(), status);
        m_empty->setVisible(!m_controller.hasRun());
        const bool wired = m_controller.run().abilities.wired;
        const bool cut = wired && !status.cuts.empty() && status.steering.objectives.size() == 1;
        (cut ? m_graphButton : m_tableButton)->setChecked(true);
        m_graphButton->setEnabled(wired);
        m_graphButton->setToolTip(
            wired ? kGraphTip : plainTip("A script does not tell how its layers are wired"));
        arrange();
    } else {
        m_model->setStatus(status);
        m_graph->setStatus(status);
    }
    m_findings->setFindings(status.findings, m_controller.canSteer());
}

void FlowPanel::arrange() {
    const bool beside = width() >= 900 && width() > height();
    const bool both = m_graphButton->isEnabled() && (beside || height() >= 560);
    m_views->setDirection(beside ? QBoxLayout::LeftToRight : QBoxLayout::TopToBottom);
    m_tableButton->setVisible(!both);
    m_graphButton->setVisible(!both);
    m_table->setVisible(both || !m_graphButton->isChecked());
    m_graph->setVisible(both || m_graphButton->isChecked());
    setFocusProxy(m_table->isHidden() ? static_cast<QWidget*>(m_graph) : m_table);
    m_zoomButtons->setVisible(!m_graph->isHidden());
    m_findings->fitInto({width() - 20, height() * 3 / 8});
}

void FlowPanel::paintEvent(QPaintEvent* /*event*/) {
    if (m_newStatus) {
        QMetaObject::invokeMethod(this, &FlowPanel::catchUp, Qt::QueuedConnection);
    }
}

void FlowPanel::resizeEvent(QResizeEvent* /*event*/) {
    arrange();
}

void FlowPanel::showEvent(QShowEvent* /*event*/) {
    catchUp();
}

} // namespace thaw
