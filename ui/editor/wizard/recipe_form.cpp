#include "ui/editor/wizard/recipe_form.h"

#include "ui/kit/text.h"
#include "ui/kit/theme.h"
#include "ui/kit/widgets.h"

#include <QCheckBox>
#include <QComboBox>
#include <QFormLayout>
#include <QHeaderView>
#include <QPushButton>
#include <QTreeWidget>

namespace thaw {

namespace {

QString starterName(Recipe::Model model) {
    switch (model) {
    case Recipe::Model::Linear:
        return "Linear: one layer";
    case Recipe::Model::Small:
        return "Small dense network";
    case Recipe::Model::Large:
        return "Large dense network";
    case Recipe::Model::Convolutional:
        return "Convolutional network";
    case Recipe::Model::UNet:
        return "U-Net: a picture for a picture";
    case Recipe::Model::Masking:
        return "Recurrent mask on the spectrum";
    case Recipe::Model::Recurrent:
    case Recipe::Model::Imported:
        break;
    }
    return "Recurrent network";
}

} // namespace

RecipeForm::RecipeForm(const DataOffer& offer, QWidget* parent)
    : QWidget(parent), m_offer(offer), m_form(new QFormLayout(this)), m_target(new QComboBox),
      m_task(new QComboBox), m_inputs(new QTreeWidget), m_model(new QComboBox),
      m_scaling(new QComboBox), m_newHead(new QCheckBox("Put a new head on it")),
      m_freeze(new QCheckBox("Start with the body frozen")),
      m_thaw(new QCheckBox("Thaw from the top on each plateau")),
      m_balance(new QCheckBox("Give rare classes more weight")),
      m_augment(new QCheckBox("Augment the training images")) {
    auto* importButton = new QPushButton("ONNX…");
    importButton->setToolTip("Start from a model of your own, exported from PyTorch or Keras");
    importButton->setAutoDefault(false);
    connect(importButton, &QPushButton::clicked, this, &RecipeForm::importRequested);
    m_inputs->setHeaderHidden(true);
    m_inputs->setColumnCount(2);
    m_inputs->setRootIsDecorated(false);
    m_inputs->setUniformRowHeights(true);
    m_inputs->setSelectionMode(QAbstractItemView::ExtendedSelection);
    m_inputs->setTextElideMode(Qt::ElideMiddle);
    m_inputs->setMinimumHeight(60);
    m_inputs->header()->setStretchLastSection(false);
    m_inputs->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    m_inputs->header()->setSectionResizeMode(1, QHeaderView::ResizeToContents);
    m_scaling->addItem("As they are", static_cast<int>(Recipe::Scaling::None));
    m_scaling->addItem("Bytes, from 0 to 1", static_cast<int>(Recipe::Scaling::Unit));
    m_scaling->addItem("As for ImageNet", static_cast<int>(Recipe::Scaling::ImageNet));
    m_scaling->addItem("Standardised", static_cast<int>(Recipe::Scaling::Standardize));

    const auto addRow = [this](const char* name, const QString& label, QWidget* control,
                               const QString& tip) {
        control->setObjectName(name);
        control->setToolTip(tip);
        if (auto* box = qobject_cast<QComboBox*>(control)) {
            box->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
        }
        QLabel* caption = mutedLabel(label);
        caption->setBuddy(control);
        auto* row = new QHBoxLayout;
        row->addWidget(control, 1);
        m_form->addRow(caption, row);
        return row;
    };
    m_form->setContentsMargins({});
    addRow("target", "&Predict", m_target, "The target: what the model learns to give");
    addRow("task", "&As", m_task, "Classes train with cross-entropy, numbers with squared error");
    addRow("inputs", "F&rom", m_inputs, "What the model sees. A tick goes for all selected rows.");
    addRow("model", "&Model", m_model, "A model to start with. You can edit it later.")
        ->addWidget(importButton);
    addRow("scaling", "&Scale", m_scaling, "Give the model its inputs as it had them in training");
    addRow("newHead", {}, m_newHead, "Its last layer starts afresh, as wide as the target needs");
    addRow("freezeBody", {}, m_freeze, "Only the head trains, until you thaw more");
    addRow("thawOnPlateaus", {}, m_thaw,
           "Rules thaw the body part by part, at lower rates further down, and then stop the run");
    addRow("balance", {}, m_balance,
           "The classes are uneven. With this, each counts as much in the loss.");
    addRow("augment", {}, m_augment,
           "Shifts, turns, zooms and brightens them a little, and mirrors those in colour");
    connectControls();
    offerChanged();
}

void RecipeForm::connectControls() {
    connect(m_target, &QComboBox::activated, this,
            [this] { chooseTarget(m_target->currentData().toULongLong()); });
    connect(m_task, &QComboBox::activated, this, [this] {
        m_recipe.classify = m_task->currentData().toBool();
        present();
    });
    connect(m_inputs, &QTreeWidget::itemChanged, this, [this](QTreeWidgetItem* ticked) {
        const QSignalBlocker quiet(m_inputs);
        for (QTreeWidgetItem* item : m_inputs->selectedItems()) {
            if (ticked->isSelected()) {
                item->setCheckState(0, ticked->checkState(0));
            }
        }
        readInputs();
    });
    connect(m_model, &QComboBox::activated, this, [this] {
        m_recipe.model = static_cast<Recipe::Model>(m_model->currentData().toInt());
        m_recipe.scaling = m_recipe.model == Recipe::Model::Imported ? scalingFor(m_offer, m_recipe)
                                                                     : Recipe::Scaling::Fitting;
        present();
    });
    connect(m_scaling, &QComboBox::activated, this, [this] {
        m_recipe.scaling = static_cast<Recipe::Scaling>(m_scaling->currentData().toInt());
        present();
    });
    for (const auto& [box, flag] : {std::pair(m_newHead, &Recipe::newHead),
                                    {m_freeze, &Recipe::freezeBody},
                                    {m_thaw, &Recipe::thawOnPlateaus},
                                    {m_balance, &Recipe::balance},
                                    {m_augment, &Recipe::augment}}) {
        connect(box, &QCheckBox::clicked, this, [this, chosen = flag](bool on) {
            m_recipe.*chosen = on;
            present();
        });
    }
}

void RecipeForm::offerChanged(bool sameData) {
    const QSignalBlocker quiet(m_inputs);
    const bool kept = sameData && m_inputs->topLevelItemCount() == std::ssize(m_offer.items);
    const auto imported =
        m_recipe.model == Recipe::Model::Imported && !kept ? m_recipe.imported : nullptr;
    m_recipe = kept ? m_recipe : suggestRecipe(m_offer);
    m_target->clear();
    m_inputs->clear();
    for (std::size_t index = 0; index < m_offer.items.size(); ++index) {
        const DataOffer::Item& item = m_offer.items[index];
        auto* row = new QTreeWidgetItem(m_inputs, {qt(item.name), qt(item.summary)});
        row->setForeground(1, theme().muted);
        row->setDisabled(!item.problem.empty());
        const std::string why = item.unticked.empty() || !item.problem.empty()
                                    ? item.problem
                                    : "It is " + item.unticked +
                                          ", by which a model can learn the rows by heart, and "
                                          "which says little of new ones.";
        for (const int column : {0, 1}) {
            row->setToolTip(column, plainTip(qt(item.name + '\n' + why).trimmed()));
        }
        if (item.problem.empty() && !item.validates && (item.numeric || item.classes > 0) &&
            (index > 0 || m_offer.items.back().form != DataOffer::Form::Subfolders)) {
            m_target->addItem(qt(item.name), QVariant::fromValue<qulonglong>(index));
        }
    }
    setEnabled(!m_offer.items.empty());
    if (imported) {
        setImported(imported, m_importedName);
    } else {
        present();
    }
}

void RecipeForm::setImported(std::shared_ptr<const ImportedModel> model, const QString& name) {
    m_importedName = name;
    m_recipe.imported = std::move(model);
    m_recipe.model = Recipe::Model::Imported;
    m_recipe.scaling = scalingFor(m_offer, m_recipe);
    m_recipe.freezeBody = !m_offer.items.empty() && needsNewHead(m_offer, m_recipe);
    m_recipe.otherTargets = otherTargetsFor(m_offer, m_recipe);
    std::erase_if(m_recipe.inputs, [&](std::size_t input) {
        return std::ranges::count(m_recipe.otherTargets, input) > 0;
    });
    present();
}

void RecipeForm::chooseTarget(std::size_t target) {
    // What was the target becomes an input in its place.
    if (std::erase(m_recipe.inputs, target) > 0) {
        m_recipe.inputs.push_back(m_recipe.target);
        std::ranges::sort(m_recipe.inputs);
    }
    std::ranges::replace(m_recipe.otherTargets, std::optional(target),
                         std::optional(m_recipe.target));
    std::erase_if(m_recipe.inputs, [&](std::size_t input) {
        return std::ranges::count(m_recipe.otherTargets, input) > 0;
    });
    m_recipe.target = target;
    m_recipe.classify = m_offer.items[target].likelyClasses;
    present();
}

void RecipeForm::readInputs() {
    m_recipe.inputs.clear();
    for (int row = 0; row < m_inputs->topLevelItemCount(); ++row) {
        const QTreeWidgetItem* item = m_inputs->topLevelItem(row);
        if (item->checkState(0) == Qt::Checked && !item->isHidden() && !item->isDisabled()) {
            m_recipe.inputs.push_back(static_cast<std::size_t>(row));
        }
    }
    present();
}

void RecipeForm::present() {
    const QSignalBlocker quiet(m_inputs);
    m_task->clear();
    for (std::size_t index = 0; index < m_offer.items.size(); ++index) {
        QTreeWidgetItem* row = m_inputs->topLevelItem(static_cast<int>(index));
        row->setCheckState(0, std::ranges::binary_search(m_recipe.inputs, index) ? Qt::Checked
                                                                                 : Qt::Unchecked);
        row->setHidden(index == m_recipe.target || m_offer.items[index].validates ||
                       (m_recipe.model == Recipe::Model::Imported &&
                        std::ranges::count(m_recipe.otherTargets, index) > 0));
    }
    if (!m_offer.items.empty()) {
        const DataOffer::Item& target = m_offer.items[m_recipe.target];
        if (target.classes > 0) {
            m_task->addItem(QString(target.form == DataOffer::Form::Masks
                                        ? "One of %1 classes a pixel"
                                        : "One of %1 classes")
                                .arg(target.classes),
                            true);
        }
        if (target.numeric) {
            const Index count = elementCount(target.shape);
            m_task->addItem(target.form == DataOffer::Form::Sound    ? "A sound"
                            : target.form == DataOffer::Form::Images ? "A picture"
                            : count == 1                             ? "A number"
                                                                     : countText(count, "number"),
                            false);
        }
    }
    m_target->setCurrentIndex(m_target->findData(QVariant::fromValue<qulonglong>(m_recipe.target)));
    m_task->setCurrentIndex(m_task->findData(m_recipe.classify));
    presentModels();
    emit changed();
}

void RecipeForm::presentModels() {
    const std::vector<Recipe::Model> starters = startersFor(m_offer, m_recipe);
    const bool imported = m_recipe.model == Recipe::Model::Imported;
    if (!imported && std::ranges::count(starters, m_recipe.model) == 0) {
        m_recipe.model = starters.front();
    }
    m_model->clear();
    for (const Recipe::Model starter : starters) {
        m_model->addItem(starterName(starter), static_cast<int>(starter));
    }
    if (m_recipe.imported) {
        m_model->addItem(m_importedName, static_cast<int>(Recipe::Model::Imported));
    }
    m_model->setCurrentIndex(m_model->findData(static_cast<int>(m_recipe.model)));
    m_scaling->setCurrentIndex(m_scaling->findData(static_cast<int>(m_recipe.scaling)));
    const bool needed = !m_offer.items.empty() && needsNewHead(m_offer, m_recipe);
    m_newHead->setChecked(needed || m_recipe.newHead);
    m_newHead->setEnabled(!needed);
    m_freeze->setChecked(m_recipe.freezeBody);
    m_thaw->setChecked(m_recipe.freezeBody && m_recipe.thawOnPlateaus);
    m_thaw->setEnabled(m_recipe.freezeBody);
    m_balance->setChecked(m_recipe.balance);
    m_augment->setChecked(m_recipe.augment);
    for (QWidget* control :
         std::initializer_list<QWidget*>{m_scaling, m_newHead, m_freeze, m_thaw}) {
        showRowOf(control, imported);
    }
    showRowOf(m_balance,
              !m_offer.items.empty() && m_recipe.classify && m_offer.items[m_recipe.target].uneven);
    showRowOf(m_augment, takesPictures(m_offer, m_recipe));
    presentOtherTargets();
}

void RecipeForm::showRowOf(QWidget* control, bool shown) {
    for (int row = 0; row < m_form->rowCount(); ++row) {
        const QLayout* line = m_form->itemAt(row, QFormLayout::FieldRole)->layout();
        if (line != nullptr && line->indexOf(control) >= 0) {
            m_form->setRowVisible(row, shown);
        }
    }
}

void RecipeForm::presentOtherTargets() {
    const std::size_t count =
        m_recipe.model == Recipe::Model::Imported ? m_recipe.otherTargets.size() : 0;
    for (std::size_t i = m_otherTargets.size(); i < count; ++i) {
        QComboBox* menu = m_otherTargets.emplace_back(new QComboBox);
        menu->setObjectName(QString("target%1").arg(i + 2));
        menu->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
        m_form->insertRow(static_cast<int>(i) + 2, mutedLabel(QString("Output %1").arg(i + 2)),
                          menu);
        connect(menu, &QComboBox::activated, this, [this, menu, i] {
            const QVariant chosen = menu->currentData();
            m_recipe.otherTargets[i] =
                chosen.isValid() ? std::optional(chosen.toULongLong()) : std::nullopt;
            std::erase(m_recipe.inputs, m_recipe.otherTargets[i]);
            present();
        });
    }
    for (std::size_t i = 0; i < m_otherTargets.size(); ++i) {
        QComboBox* menu = m_otherTargets[i];
        m_form->setRowVisible(menu, i < count);
        if (i >= count) {
            continue;
        }
        menu->setToolTip(plainTip("The target of the model's output " +
                                  qt(m_recipe.imported->outputs[i + 1].layer)));
        menu->clear();
        menu->addItem("No target");
        for (int entry = 0; entry < m_target->count(); ++entry) {
            menu->addItem(m_target->itemText(entry), m_target->itemData(entry));
            if (m_target->itemData(entry).toULongLong() == m_recipe.otherTargets[i]) {
                menu->setCurrentIndex(entry + 1);
            }
        }
    }
}

} // namespace thaw
