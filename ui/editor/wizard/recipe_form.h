#pragma once

#include "ui/editor/wizard/recipe.h"

#include <QWidget>

class QCheckBox;
class QComboBox;
class QFormLayout;
class QTreeWidget;

namespace thaw {

/// The controls for a Recipe. They offer only what suits the data and each other.
class RecipeForm : public QWidget {
    Q_OBJECT

public:
    /// `offer` must outlive it.
    explicit RecipeForm(const DataOffer& offer, QWidget* parent = nullptr);

    /// The offer has changed: starts again from the likeliest choices, unless it is the same data
    /// read in another way and they still fit.
    void offerChanged(bool sameData = false);
    void setImported(std::shared_ptr<const ImportedModel> model, const QString& name);

    const Recipe& recipe() const { return m_recipe; }

signals:
    void changed();
    void importRequested();

private:
    void connectControls();
    void chooseTarget(std::size_t target);
    void readInputs();
    void present();
    void presentModels();
    void presentOtherTargets();
    void showRowOf(QWidget* control, bool shown);

    const DataOffer& m_offer;
    Recipe m_recipe;
    QString m_importedName;
    QFormLayout* m_form;
    QComboBox* m_target;
    QComboBox* m_task;
    QTreeWidget* m_inputs;
    QComboBox* m_model;
    QComboBox* m_scaling;
    QCheckBox* m_newHead;
    QCheckBox* m_freeze;
    QCheckBox* m_thaw;
    QCheckBox* m_balance;
    QCheckBox* m_augment;
    std::vector<QComboBox*> m_otherTargets;
};

} // namespace thaw
