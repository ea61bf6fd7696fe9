#include "ui/panels/model_panel.h"

#include "core/base/braces.h"
#include "ui/document/controller.h"
#include "ui/kit/actions.h"
#include "ui/kit/form_dialog.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"
#include "ui/kit/widgets.h"
#include "ui/models/roles.h"
#include "ui/panels/layer_view.h"
#include "ui/panels/rotation_dialog.h"
#include "ui/panels/tree_footer.h"
#include "ui/panels/trial/trial_dialog.h"

#include <QFormLayout>
#include <QLineEdit>
#include <QMenu>
#include <QPushButton>
#include <QTimer>
#include <QToolButton>

namespace thaw {

ModelPanel::ModelPanel(Controller& controller, QWidget* parent)
    : QWidget(parent), m_controller(controller), m_view(new LayerView(controller, this)),
      m_filter(new QLineEdit(this)), m_footer(new TreeFooter(controller, *m_view, this)),
      m_empty(new EmptyState(m_view, {}, {})) {
    m_filter->setObjectName("filter");
    m_filter->setPlaceholderText(tr("Filter layers"));
    m_filter->setToolTip(tr("Show only the layers with this in their name or type, or that fit a "
                            "pattern such as *.bias (Ctrl+F)"));
    m_filter->setClearButtonEnabled(true);
    m_filter->setFixedWidth(m_view->widthOfDigits(20));
    setFocusProxy(m_view);

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(6, 0, 6, 7);
    layout->setSpacing(4);
    m_scopeBar = makeScopeBar();
    layout->addWidget(m_scopeBar);
    layout->addWidget(m_view, 1);
    m_matchBar = makeMatchBar();
    layout->addWidget(m_matchBar);
    layout->addWidget(m_footer);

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
    connect(m_view->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            &ModelPanel::updateActions);
    connect(m_view->selectionModel(), &QItemSelectionModel::currentChanged, this,
            [this](const QModelIndex& index) {
                updateActions();
                if (index.isValid()) {
                    emit currentLayerChanged(index.data(NameRole).toString());
                }
            });
    connect(&controller, &Controller::statusChanged, this, &ModelPanel::updateActions);
    connect(&controller, &Controller::runChanged, this, [this] {
        m_filter->clear();
        m_scopeBar->setVisible(m_view->layers().boxes().hasAdapters());
        m_scopeBar->findChild<QToolButton*>("Adapters")->setChecked(true);
        updateEmptyState();
        askForHeight();
    });
    auto* unfolded = new QTimer(this);
    unfolded->setSingleShot(true);
    connect(unfolded, &QTimer::timeout, this, &ModelPanel::askForHeight);
    connect(m_view, &QTreeView::expanded, unfolded, qOverload<>(&QTimer::start));
    updateEmptyState();
    updateActions();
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
    addRowAction(
        tr("Unfreeze all of t&his"), tr("Unfreeze the selected rows, whatever mixture they had"),
        tr("Ctrl+Shift+U"),
        [this](const Names&) { m_view->layers().setFrozen(m_view->chosenRows(), false, true); });
    addRowAction(tr("Train &only this"), tr("Freeze everything but the selected rows"),
                 tr("Ctrl+T"), [this](const Names&) {
                     const LayerModel& layers = m_view->layers();
                     m_controller.send(Command("train_only", layers.boxes().namesOf(layers.nodesOf(
                                                                 m_view->chosenRows()))));
                 });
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
        this, tr("What shoul&d I thaw?"),
        tr("Try each frozen part, or any commands, on short branches"), {}, [this] {
            const Names chosen = m_view->chosenNames();
            (new TrialDialog(m_controller, chosen.size() > 1 ? chosen : Names(), this))->open();
        });
    QAction* probe =
        makeAction(this, tr("Pro&be gradients"),
                   tr("Measure the gradients that the selected rows would get, held or not"),
                   tr("Ctrl+P"), [this] { m_controller.probe(m_view->chosenNames()); });
    const auto enable = [this, trial, probe] {
        enableUnless(trial, m_controller.whyNoTrial());
        enableUnless(probe, m_controller.whyNoTrial());
    };
    connect(&m_controller, &Controller::statusChanged, this, enable);
    enable();
    addActions({probe, trial});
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

QWidget* ModelPanel::makeScopeBar() {
    auto* bar = new QWidget(this);
    auto* row = new QHBoxLayout(bar);
    row->setContentsMargins(6, 0, 0, 0);
    row->setSpacing(4);
    row->addWidget(mutedLabel(tr("A box switches")));
    row->addSpacing(4);
    const auto offer = [&](const QString& text, const QString& tip, bool adaptersOnly) {
        auto* button = new QToolButton;
        button->setText(text);
        button->setObjectName(text);
        button->setToolTip(tip);
        button->setCheckable(true);
        button->setAutoExclusive(true);
        button->setAutoRaise(true);
        button->setFocusPolicy(Qt::TabFocus);
        connect(button, &QToolButton::clicked, this,
                [this, adaptersOnly] { m_view->layers().setAdaptersOnly(adaptersOnly); });
        row->addWidget(button);
    };
    offer(tr("Adapters"), tr("The box of a part with adapters leaves its base weights as they are"),
          true);
    offer(tr("Everything"), tr("A box sets the base weights too"), false);
    row->addStretch();
    bar->hide();
    return bar;
}

QWidget* ModelPanel::makeMatchBar() {
    auto* bar = new QWidget(this);
    auto* row = new QHBoxLayout(bar);
    row->setContentsMargins(6, 0, 0, 0);
    row->addWidget(mutedLabel(tr("All that match:")), 1);
    const auto offer = [&](const QString& text, const QString& tip, const std::string& key) {
        QAction* action = makeAction(this, text, tip, {}, [this, key] {
            const LayerModel& layers = m_view->layers();
            FreezeBoxes::Nodes nodes;
            for (const std::string& name : m_view->matches()) {
                nodes.push_back(&layers.node(layers.find(qt(name))));
            }
            m_controller.send(Command(key, layers.boxes().namesOf(nodes)));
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
    updateActions();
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
    for (const LayerNode* node : m_view->layers().nodesOf(m_view->chosenRows())) {
        if (!node->layers.empty()) {
            for (const std::string& name : expandBraces(node->name)) {
                emit layerPlotted(qt(name), plotted);
            }
        }
    }
}

void ModelPanel::switchGradient(bool straightThrough) {
    const std::string& layer = m_view->layers().node(m_view->currentIndex()).innermost;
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
    m_plot->setEnabled(!node.layers.empty() && !node.variables.empty());
    m_plot->setChecked(m_plot->isEnabled() && m_isPlotted &&
                       m_isPlotted(qt(expandBraces(node.name).front())));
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

void ModelPanel::askForHeight() {
    emit heightWanted(m_view->heightOfRows() + m_footer->heightToKeep() +
                      (m_scopeBar->isHidden() ? 0 : m_scopeBar->sizeHint().height()));
}

} // namespace thaw
