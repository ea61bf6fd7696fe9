#include "ui/panels/histograms/histogram_panel.h"

#include "core/base/text.h"
#include "ui/kit/text.h"
#include "ui/kit/widgets.h"
#include "ui/models/layer_tree.h"
#include "ui/panels/histograms/histogram_view.h"
#include "ui/panels/live/paced_refresh.h"
#include "ui/panels/small_button.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QScrollArea>

namespace thaw {

HistogramPanel::HistogramPanel(Controller& controller, QWidget* parent)
    : QWidget(parent), m_controller(controller), m_refresh(new PacedRefresh(controller, this)),
      m_layers(new QComboBox), m_view(new HistogramView), m_note(new ElidedLabel) {
    m_note->setForegroundRole(QPalette::PlaceholderText);
    m_layers->setToolTip("The layer to show. It follows the selection in the model tree.");
    m_layers->setAccessibleName("Layer");
    m_layers->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    m_layers->setMinimumWidth(80);
    setFocusProxy(m_layers);
    QToolButton* logarithmic =
        smallButton("Log", "Logarithmic counts, which show rare values", "logarithmic");
    logarithmic->setCheckable(true);
    auto* scroll = new QScrollArea;
    scroll->setFrameShape(QFrame::NoFrame);
    scroll->setWidgetResizable(true);
    scroll->setWidget(m_view);
    scroll->viewport()->setAutoFillBackground(false);
    m_view->setAutoFillBackground(false);
    m_empty = new EmptyState(scroll, {}, {});
    auto* bar = new QHBoxLayout;
    bar->addWidget(m_layers);
    bar->addWidget(m_note, 1);
    bar->addWidget(logarithmic);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(10, 4, 10, 6);
    layout->setSpacing(5);
    layout->addLayout(bar);
    layout->addWidget(scroll, 1);

    connect(&controller, &Controller::runChanged, this, &HistogramPanel::offerLayers);
    connect(m_refresh, &PacedRefresh::due, this, &HistogramPanel::refresh);
    connect(m_layers, &QComboBox::currentIndexChanged, m_refresh, &PacedRefresh::invalidate);
    connect(logarithmic, &QToolButton::toggled, m_view, &HistogramView::setLogarithmic);
    // A command changes the gradients, even while no step is taken.
    connect(&controller, &Controller::statusChanged, this,
            [this, seen = std::int64_t{0}]() mutable {
                const std::int64_t records = m_controller.state().recordCount;
                if (!m_controller.isTraining() && std::exchange(seen, records) != records) {
                    m_refresh->invalidate();
                }
            });
    offerLayers();
}

void HistogramPanel::offerLayers() {
    const QSignalBlocker quiet(m_layers);
    const QString before = m_layers->currentText();
    const Outline& outline = m_controller.outline();
    const bool weightless = m_controller.hasRun() && !m_controller.run().abilities.weights;
    const QStringList names = qtList(weightless ? Names() : trainableNodes(outline));
    const QString first =
        outline.variables.empty() ? QString() : qt(outline.layers[outline.variables[0].layer].name);
    m_layers->clear();
    m_layers->addItems(names);
    m_layers->setCurrentText(names.contains(before) ? before : first);
    m_layers->setEnabled(!names.isEmpty());
    m_view->setRows({}, 0);
    m_view->setGradientsKnown(m_controller.run().abilities.probes);
    m_empty->setText(weightless ? "No histograms" : "No weights yet",
                     weightless ? "This run has no checkpoint, and so no weights."
                                : "Open an experiment, and select a layer in the model tree.");
    m_empty->setVisible(names.isEmpty());
}

void HistogramPanel::showLayer(const QString& name) {
    const auto& variables = m_controller.outline().variables;
    const std::string wanted = name.toStdString();
    const auto variable = std::ranges::find(variables, wanted, &Outline::Variable::name);
    m_layers->setCurrentText(variable == variables.end()
                                 ? name
                                 : qt(m_controller.outline().layers[variable->layer].name));
}

void HistogramPanel::refresh() {
    const std::string name = m_layers->currentText().toStdString();
    if (name.empty()) {
        return;
    }
    std::vector<bool> training;
    for (const auto& variable : m_controller.status().variables) {
        training.push_back(variable.role == Role::Training);
    }
    const Names& submodels = m_controller.outline().submodels;
    const auto submodel =
        static_cast<std::size_t>(std::ranges::find(submodels, topLevel(name)) - submodels.begin());
    m_refresh->run(
        [name, training, run = m_controller.sharedRun()](const Asker& ask) {
            std::int64_t step = 0;
            const Asker noting = [&](Request request) {
                Reply reply = ask(std::move(request));
                step = reply.step;
                return reply;
            };
            std::vector<HistogramRow> rows = histogramRows(run->outline, noting, name, training);
            return std::pair(std::move(rows), step);
        },
        [this, submodel](const std::pair<std::vector<HistogramRow>, std::int64_t>& made) {
            m_view->setRows(made.first, submodel);
            // Another process's weights are known by its checkpoints.
            const RunState& state = m_controller.state();
            const bool behind = made.second < state.stepsDone &&
                                (state.writtenElsewhere || !m_controller.run().abilities.rewinds);
            m_note->setText(behind ? "As saved at step " + qt(grouped(made.second)) : "");
            m_empty->hide();
            emit refreshed();
        },
        [this](const QString& message) {
            m_empty->setText("The histograms could not be made", message);
            m_empty->show();
        });
}

} // namespace thaw
