#include "ui/panels/model_panel.h"

#include "core/base/text.h"
#include "core/steer/catalogue.h"
#include "ui/document/controller.h"
#include "ui/kit/actions.h"
#include "ui/kit/banner.h"
#include "ui/kit/form_dialog.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"
#include "ui/kit/widgets.h"
#include "ui/models/roles.h"
#include "ui/panels/layer_view.h"
#include "ui/panels/rotation_dialog.h"
#include "ui/panels/trial/trial_dialog.h"

#include <QFormLayout>
#include <QLineEdit>
#include <QMenu>
#include <QPushButton>
#include <QTimer>

namespace thaw {
namespace {

QString remedyCaption(const Command& remedy) {
    return remedy.key() == "gradient" ? ModelPanel::tr("Use straight-through")
                                      : qt(remedy.type().title);
}

} // namespace

ModelPanel::ModelPanel(Controller& controller, QWidget* parent)
    : QWidget(parent), m_controller(controller), m_view(new LayerView(controller, this)),
      m_filter(new QLineEdit(this)), m_findingBanners(new QVBoxLayout),
      m_summary(new ElidedLabel(this)), m_empty(new EmptyState(m_view, {}, {})) {
    m_filter->setObjectName("filter");
    m_filter->setPlaceholderText(tr("Filter layers"));
    m_filter->setToolTip(tr("Show only the layers with this in their name or type, or that fit a "
                            "pattern such as *.bias (Ctrl+F)"));
    m_filter->setClearButtonEnabled(true);
    m_filter->setFixedWidth(m_view->widthOfDigits(20));
    m_summary->setObjectName("summary");
    m_summary->setForegroundRole(QPalette::PlaceholderText);
    m_summary->setFont(smallFont());
    m_summary->setContentsMargins(6, 0, 6, 0);
    setFocusProxy(m_view);

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(6, 0, 6, 7);
    layout->setSpacing(4);
    layout->addWidget(m_view, 1);
    m_matchBar = makeMatchBar();
    layout->addWidget(m_matchBar);
    layout->addLayout(m_findingBanners);
    layout->addWidget(m_summary);

    addRowActions();
    addTreeActions();
    m_view->setContextMenuPolicy(Qt::CustomContextMenu);
    connect(m_view, &QWidget::customContextMenuRequested, this, &ModelPanel::offerActions);
    connect(m_filter, &QLineEdit::returnPressed, m_view, qOverload<>(&QWidget::setFocus));
    connect(m_filter, &QLineEdit::textChanged, this, [this](const QString& text) {
        m_view->setFilter(text);
        updateActions();
        updateEmptyState();
    });
    const auto update = [this] {
        updateActions();
        updateSummary();
        updateFindings();
    };
    connect(m_view->selectionModel(), &QItemSelectionModel::selectionChanged, this, update);
    connect(m_view->selectionModel(), &QItemSelectionModel::currentChanged, this,
            [this](const QModelIndex& index) {
                updateActions();
                if (index.isValid()) {
                    emit currentLayerChanged(index.data(NameRole).toString());
                }
            });
    connect(&controller, &Controller::statusChanged, this, update);
    connect(&controller, &Controller::runChanged, this, [this] {
        for (const QString& name : std::exchange(m_plotted, {})) {
            emit layerPlotted(name, false);
        }
        m_filter->clear();
        m_findings.clear();
        clearLayout(*m_findingBanners);
        updateEmptyState();
        updateFindings();
        askForHeight();
    });
    auto* unfolded = new QTimer(this);
    unfolded->setSingleShot(true);
    connect(unfolded, &QTimer::timeout, this, &ModelPanel::askForHeight);
    connect(m_view, &QTreeView::expanded, unfolded, qOverload<>(&QTimer::start));
    updateEmptyState();
    update();
}

QWidget* ModelPanel::filter() const {
    return m_filter;
}

void ModelPanel::showLayer(const QString& name) {
    m_view->reveal(name);
}

QAction* ModelPanel::addRowAction(const QString& text, const QString& tip,
                                  const QKeySequence& shortcut,
                                  std::function<void(const Names&)> act) {
    QAction* action = makeAction(this, text, tip, shortcut,
                                 [this, run = std::move(act)] { run(m_view->chosenNames()); });
    addAction(action);
    m_rowActions << action;
    return action;
}

void ModelPanel::addRowActions() {
    addRowAction(tr("&Freeze or unfreeze\tSpace"), tr("Toggle the selected rows"), {},
                 [this](const Names&) { m_view->toggleChosen(); });
    addRowAction(tr("Train &only this"), tr("Freeze everything but the selected rows"),
                 tr("Ctrl+T"),
                 [this](const Names& names) { m_controller.send(Command("train_only", names)); });
    addRowAction(tr("Take &turns…"), tr("Choose parts that train one after the other"),
                 tr("Ctrl+R"), [this](const Names& names) {
                     askForRotation(m_controller, names.size() > 1 ? names : Names{}, this);
                 });
    addRowAction(tr("Rate &scale…"), tr("Train the selected rows faster or slower than the rest"),
                 {}, [this](const Names& names) { askForRateScale(names); });
    addRowAction(tr("&Reset optimizer"), tr("Forget the moments of the selected rows"), {},
                 [this](const Names& names) {
                     m_controller.send(Command("reset_optimizer", names));
                     emit m_controller.notice(qt(describe(Command("reset_optimizer", names))));
                 });
    m_straightThrough = makeAction(this, tr("Straight-through &gradient"),
                                   tr("Let gradients pass an argmax or round layer"), {},
                                   [this] { switchGradient(m_straightThrough->isChecked()); });
    m_plot = makeAction(this, tr("&Plot gradient norm"),
                        tr("Add the selected layers to the plot of gradient norms"), tr("Ctrl+G"),
                        [this] { plotChosen(m_plot->isChecked()); });
    m_straightThrough->setCheckable(true);
    m_plot->setCheckable(true);
    addActions({m_straightThrough, m_plot, makeSeparator(this)});
}

void ModelPanel::addTreeActions() {
    m_wholeActions = {makeAction(this, tr("Freeze &all"), tr("Freeze every variable"), {},
                                 [this] { m_controller.send(Command("freeze", Names{"*"})); }),
                      makeAction(this, tr("U&nfreeze all"), tr("Unfreeze every variable"),
                                 tr("Ctrl+U"),
                                 [this] { m_controller.send(Command("unfreeze", Names{"*"})); })};
    addActions(m_wholeActions);
    QAction* trial = makeAction(
        this, tr("W&hat should I thaw?"),
        tr("Try each frozen part, or any commands, on short branches"), {}, [this] {
            const Names chosen = m_view->chosenNames();
            (new TrialDialog(m_controller, chosen.size() > 1 ? chosen : Names(), this))->open();
        });
    const auto enable = [this, trial] {
        enableUnless(trial,
                     m_controller.hasRun() ? m_controller.whyNoEngine() : tr("No run is open"));
    };
    connect(&m_controller, &Controller::runChanged, this, enable);
    enable();
    addAction(trial);
    QAction* weightless = makeAction(this, tr("Show layers &without weights"),
                                     tr("List activations, pooling and the like too"), {}, [] {});
    weightless->setCheckable(true);
    connect(weightless, &QAction::toggled, this, [this](bool shown) {
        m_view->setWeightlessShown(shown);
        updateEmptyState();
    });
    addActions(
        {makeSeparator(this),
         makeAction(this, tr("F&ilter"), tr("Find layers by name or type"), QKeySequence::Find,
                    [this] {
                        emit wanted();
                        m_filter->setFocus();
                        m_filter->selectAll();
                    }),
         makeAction(this, tr("&Expand to layers"), tr("Open every submodel"), {},
                    [this] { m_view->expandGroups(); }),
         makeAction(this, tr("&Collapse all"), tr("Show only the submodels"), {},
                    [this] { m_view->collapseAll(); }),
         weightless});
}

QWidget* ModelPanel::makeMatchBar() {
    auto* bar = new QWidget(this);
    auto* row = new QHBoxLayout(bar);
    row->setContentsMargins(6, 0, 0, 0);
    row->addWidget(mutedLabel(tr("All that match:")), 1);
    const auto offer = [&](const QString& text, const QString& tip, const std::string& key) {
        QAction* action = makeAction(this, text, tip, {}, [this, key] {
            m_controller.send(Command(key, m_view->matches()));
        });
        row->addWidget(buttonFor(action, text));
    };
    offer(tr("Freeze"), tr("Freeze all that the filter has found"), "freeze");
    offer(tr("Unfreeze"), tr("Unfreeze all that the filter has found"), "unfreeze");
    offer(tr("Train only these"), tr("Freeze all but what the filter has found"), "train_only");
    return bar;
}

void ModelPanel::offerActions(const QPoint& position) {
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->setToolTipsVisible(true);
    menu->addActions(actions());
    menu->popup(m_view->viewport()->mapToGlobal(position));
}

void ModelPanel::askForRateScale(const Names& names) {
    auto* dialog = new FormDialog(tr("Rate scale"), tr("Set"), this);
    const LayerNode& first = m_view->layers().node(m_view->layers().find(qt(names.front())));
    auto* factor =
        new QLineEdit(exactText(m_controller.status().steering.rateScales[first.variables[0]]));
    factor->setObjectName("factor");
    factor->setToolTip(tr("1 is the full rate, and 0.1 a tenth of it"));
    factor->selectAll();
    dialog->addHint(tr("The learning rate of %1 is multiplied by this.").arg(qt(listNames(names))));
    dialog->form().addRow(tr("Factor"), factor);
    connect(factor, &QLineEdit::textChanged, dialog, [dialog](const QString& text) {
        dialog->setAcceptable(parseNumber(text).value_or(-1) >= 0);
    });
    connect(&m_controller, &Controller::runChanged, dialog, &QDialog::reject);
    connect(dialog, &QDialog::accepted, this, [this, names, factor] {
        Value factors;
        for (const std::string& name : names) {
            factors.set(name, parseNumber(factor->text()).value_or(1));
        }
        m_controller.send(Command("rate_scale", factors));
    });
    dialog->open();
    factor->setFocus();
}

void ModelPanel::plotChosen(bool plotted) {
    for (const QModelIndex& row : m_view->chosenRows()) {
        const LayerNode& node = m_view->layers().node(row);
        if (node.layers.empty() || node.variables.empty() || node.submodel) {
            continue;
        }
        if (plotted) {
            m_plotted.insert(qt(node.name));
        } else {
            m_plotted.remove(qt(node.name));
        }
        emit layerPlotted(qt(node.name), plotted);
    }
}

void ModelPanel::switchGradient(bool straightThrough) {
    const std::string& layer = m_view->layers().node(m_view->currentIndex()).name;
    m_controller.send(
        Command("gradient", Value::Table{{layer, straightThrough ? "straight_through" : "none"}}));
}

void ModelPanel::updateActions() {
    const bool steerable = m_controller.canSteer();
    const bool chosen = steerable && !m_view->chosenNames().empty();
    for (QAction* action : std::as_const(m_rowActions)) {
        action->setEnabled(chosen);
    }
    for (QAction* action : std::as_const(m_wholeActions)) {
        action->setEnabled(steerable);
    }
    m_matchBar->setVisible(steerable && !m_view->matches().empty());
    const LayerNode& node = m_view->layers().node(m_view->currentIndex());
    // A submodel is on the plot already.
    m_plot->setEnabled(!node.layers.empty() && !node.variables.empty() && !node.submodel);
    m_plot->setChecked(node.submodel || m_plotted.contains(qt(node.name)));
    const auto& layers = m_controller.outline().layers;
    const bool switchable = node.kind == LayerNode::Kind::Layer && node.layers[0] < layers.size() &&
                            layers[node.layers[0]].switchable;
    m_straightThrough->setEnabled(switchable && steerable);
    m_straightThrough->setChecked(switchable &&
                                  m_controller.status().steering.straightThrough[node.layers[0]]);
}

void ModelPanel::updateEmptyState() {
    if (!m_controller.hasRun()) {
        m_empty->setText(tr("No model"), tr("Open an experiment, and its layers are listed here."));
    } else if (m_filter->text().isEmpty()) {
        m_empty->setText(tr("Nothing to train"), tr("No layer of this model has weights."));
    } else {
        m_empty->setText(tr("No layer matches"), tr("The filter looks at names and types."));
    }
    m_empty->setVisible(m_view->showsNothing());
}

void ModelPanel::updateSummary() {
    const auto& variables = m_controller.status().variables;
    const QModelIndexList selected = m_view->selectionModel()->selectedRows();
    if (selected.size() == 1) {
        m_summary->setText(m_view->layers().description(selected.front()));
        return;
    }
    const auto updated = std::ranges::count(variables, Role::Training, &Status::Variable::role);
    const bool probed =
        std::ranges::any_of(variables, [](auto& one) { return bool(one.probeNorm); });
    m_summary->setText(
        !m_controller.hasRun()
            ? QString()
            : tr("Updating %1 of %2.")
                      .arg(qt(grouped(updated)), countText(std::ssize(variables), "variable")) +
                  (probed ? tr(" In brackets: probed, not applied.") : QString()));
}

void ModelPanel::askForHeight() {
    // A short finding always has room, since the panel keeps its height when one comes.
    constexpr int kLinesOfFinding = 4;
    const int lines = std::max(kLinesOfFinding * m_findingBanners->count(), 2);
    emit heightWanted(m_view->heightOfRows() + (lines + 2) * fontMetrics().height());
}

void ModelPanel::updateFindings() {
    constexpr std::size_t kMostBanners = 2;
    if (m_findings == m_controller.status().findings) {
        return;
    }
    m_findings = m_controller.status().findings;
    clearLayout(*m_findingBanners);
    for (std::size_t index = 0; index < std::min(m_findings.size(), kMostBanners); ++index) {
        const Finding& finding = m_findings[index];
        QString message = qt(finding.message);
        for (std::size_t more = kMostBanners; index + 1 == kMostBanners && more < m_findings.size();
             ++more) {
            message += '\n' + qt(m_findings[more].message);
        }
        auto* banner = new Banner(Banner::Tone::Warning, {}, message, this);
        banner->setFont(smallFont());
        if (finding.remedy && m_controller.canSteer()) {
            banner->addButton(remedyCaption(*finding.remedy),
                              qt(describe(*finding.remedy, Tense::Order)),
                              [this, remedy = *finding.remedy] { m_controller.send(remedy); });
        } else if (!finding.layer.empty()) {
            banner->addButton(tr("Show"), tr("Select that layer"),
                              [this, layer = qt(finding.layer)] { m_view->reveal(layer); });
        }
        m_findingBanners->addWidget(banner);
    }
}

} // namespace thaw
