#include "ui/panels/schedule_panel.h"

#include "ui/document/controller.h"
#include "ui/kit/actions.h"
#include "ui/kit/text.h"
#include "ui/kit/widgets.h"
#include "ui/models/schedule_model.h"
#include "ui/panels/entry_dialog.h"
#include "ui/panels/preset_dialog.h"
#include "ui/panels/row_view.h"

#include <QBoxLayout>
#include <QPushButton>

namespace thaw {

SchedulePanel::SchedulePanel(Controller& controller, QWidget* parent)
    : QWidget(parent), m_controller(controller), m_model(new ScheduleModel(controller, this)),
      m_view(new RowView(m_model, this)) {
    m_view->setObjectName("schedule");
    m_view->setAccessibleName(tr("Schedule"));
    m_view->setColumnDigits({8, 0, 13});
    setFocusProxy(m_view);

    QAction* add =
        makeAction(this, tr("Add…"), tr("Schedule a command for a later step, or a rule"), {},
                   [this] { edit(std::nullopt); });
    QAction* change = makeAction(this, tr("Edit…"), tr("Change the selected command"), {},
                                 [this] { edit(selectedEntries().front()); });
    QAction* remove =
        makeAction(this, tr("Remove"), tr("Remove the selected commands"), QKeySequence::Delete,
                   [this] { m_controller.editSchedule(selectedEntries(), {}, behindSelected()); });
    QAction* presets =
        makeAction(this, tr("Presets…"), tr("Rotation, head first, gradual unfreezing and more"),
                   {}, [this] { (new PresetDialog(m_controller, this))->open(); });
    remove->setShortcutContext(Qt::WidgetShortcut);
    m_view->addActions({add, change, remove});
    m_view->setContextMenuPolicy(Qt::ActionsContextMenu);

    auto* row = new QHBoxLayout;
    row->setContentsMargins(4, 0, 4, 0);
    for (QAction* action : {add, change, remove}) {
        row->addWidget(buttonFor(action, action->text()));
    }
    row->addStretch();
    row->addWidget(buttonFor(presets, presets->text()));
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(6, 2, 6, 10);
    layout->addWidget(m_view, 1);
    QLabel* watching = mutedLabel();
    watching->setObjectName("watching");
    watching->setWordWrap(true);
    watching->setContentsMargins(6, 0, 6, 0);
    layout->addWidget(watching);
    layout->addLayout(row);

    auto* empty =
        new EmptyState(m_view, tr("Nothing is scheduled"),
                       tr("Add a command for a later step or a plateau, or let a preset plan the "
                          "thawing for you."));
    const auto update = [this, empty, watching, add, change, remove, presets] {
        const bool steerable = m_controller.canSteer();
        const qsizetype selected = m_view->selectionModel()->selectedRows().size();
        empty->setVisible(m_model->rowCount() == 0);
        const RunState& state = m_controller.state();
        const auto rule = std::ranges::find_if(state.schedule, &ScheduleEntry::isRule);
        watching->setVisible(rule != state.schedule.end());
        if (rule != state.schedule.end()) {
            watching->setText(tr("Watching %1: %2").arg(qt(rule->when.metric), qt(state.watching)));
        }
        add->setEnabled(steerable);
        presets->setEnabled(steerable);
        change->setEnabled(steerable && selected == 1);
        remove->setEnabled(steerable && selected > 0);
    };
    connect(&controller, &Controller::statusChanged, this, update);
    connect(m_view->selectionModel(), &QItemSelectionModel::selectionChanged, this, update);
    connect(m_view, &RowView::activated, change, &QAction::trigger);
    update();
}

std::vector<ScheduleEntry> SchedulePanel::selectedEntries() const {
    std::vector<ScheduleEntry> entries;
    for (const QModelIndex& row : m_view->chosenRows()) {
        entries.push_back(m_model->entry(row.row()));
    }
    return entries;
}

std::vector<std::int64_t> SchedulePanel::behindSelected() const {
    std::vector<std::int64_t> counts;
    for (const QModelIndex& row : m_view->chosenRows()) {
        counts.push_back(m_model->rowCount() - 1 - row.row());
    }
    return counts;
}

void SchedulePanel::edit(const std::optional<ScheduleEntry>& entry) {
    (new EntryDialog(m_controller, entry, this, behindSelected()))->open();
}

} // namespace thaw
