#include "ui/panels/losses_panel.h"

#include "ui/document/controller.h"
#include "ui/kit/widgets.h"
#include "ui/models/loss_model.h"
#include "ui/panels/row_view.h"

#include <QVBoxLayout>

namespace thaw {

LossesPanel::LossesPanel(Controller& controller, QWidget* parent) : QWidget(parent) {
    auto* view = new RowView(new LossModel(controller, this), this);
    view->setObjectName("losses");
    view->setAccessibleName(tr("Losses"));
    view->setCheckColumn(LossModel::On);
    view->setColumnDigits({3, 0, 7.5, 8, 0});
    view->setSelectionMode(QAbstractItemView::NoSelection);
    setFocusProxy(view);
    const auto editWeight = [view](const QModelIndex& index) {
        const QModelIndex weight = index.siblingAtColumn(LossModel::Weight);
        if (weight.flags().testFlag(Qt::ItemIsEditable)) {
            view->edit(weight);
        }
    };
    connect(view, &RowView::activated, this, editWeight);
    connect(view, &RowView::clicked, this, [editWeight](const QModelIndex& index) {
        if (index.column() == LossModel::Weight) {
            editWeight(index);
        }
    });

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(6, 2, 6, 6);
    layout->addWidget(view);

    auto* empty = new EmptyState(view, tr("No losses"),
                                 tr("Open an experiment, and its losses can be switched here."));
    empty->setVisible(!controller.hasRun());
    connect(&controller, &Controller::runChanged, empty,
            [empty, &controller] { empty->setVisible(!controller.hasRun()); });
}

} // namespace thaw
