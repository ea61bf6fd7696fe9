#include "ui/panels/journal_panel.h"

#include "core/base/text.h"
#include "ui/document/controller.h"
#include "ui/kit/actions.h"
#include "ui/kit/text.h"
#include "ui/kit/widgets.h"
#include "ui/models/journal_model.h"
#include "ui/panels/row_view.h"

#include <QBoxLayout>
#include <QLineEdit>
#include <QMenu>
#include <QPushButton>
#include <QScrollBar>

namespace thaw {

JournalPanel::JournalPanel(Controller& controller, QWidget* parent)
    : QWidget(parent), m_controller(controller), m_model(new JournalModel(controller, this)),
      m_view(new RowView(m_model, this)), m_note(new QLineEdit(this)) {
    m_view->setObjectName("journal");
    m_view->setAccessibleName(tr("Journal"));
    m_view->setColumnDigits({8, 0, 8.5, 6});
    m_view->setSelectionMode(QAbstractItemView::SingleSelection);
    m_view->setContextMenuPolicy(Qt::CustomContextMenu);
    m_note->setObjectName("note");
    m_note->setPlaceholderText(tr("Write a note at the present step"));
    m_note->setToolTip(tr("Notes are kept in the run's journal"));
    setFocusProxy(m_note);
    QAction* add = makeAction(this, tr("Add note"), tr("Put the note in the journal"), {},
                              [this] { addNote(); });

    auto* row = new QHBoxLayout;
    row->setContentsMargins(4, 0, 4, 0);
    row->addWidget(m_note, 1);
    row->addWidget(buttonFor(add, add->text()));
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(6, 2, 6, 10);
    layout->addWidget(m_view, 1);
    layout->addLayout(row);

    auto* empty = new EmptyState(m_view, tr("Nothing has happened yet"),
                                 tr("Each freeze, switch and note is listed here with its step, "
                                    "so that the run can be replayed."));
    const auto update = [this, empty, add] {
        empty->setVisible(m_model->rowCount() == 0);
        m_note->setEnabled(m_controller.canSteer());
        add->setEnabled(m_controller.canSteer() && !m_note->text().trimmed().isEmpty());
    };
    connect(m_model, &JournalModel::rowsInserted, this, update);
    connect(m_model, &JournalModel::modelReset, this, update);
    connect(m_note, &QLineEdit::textChanged, this, update);
    connect(m_note, &QLineEdit::returnPressed, add, &QAction::trigger);
    update();

    QScrollBar* bar = m_view->verticalScrollBar();
    connect(bar, &QScrollBar::valueChanged, this,
            [this, bar](int value) { m_atEnd = value == bar->maximum(); });
    connect(bar, &QScrollBar::rangeChanged, this, [this, bar](int /*least*/, int most) {
        if (m_atEnd) {
            bar->setValue(most);
        }
    });
    connect(m_view, &RowView::activated, this, [this](const QModelIndex& index) {
        emit stepChosen(m_model->record(index.row()).step);
    });
    connect(m_view, &QWidget::customContextMenuRequested, this, &JournalPanel::offerActions);
}

void JournalPanel::addNote() {
    m_controller.addNote(m_note->text().trimmed());
    m_note->clear();
    m_atEnd = true;
}

void JournalPanel::offerActions(const QPoint& position) {
    const QModelIndex index = m_view->indexAt(position);
    if (!index.isValid()) {
        return;
    }
    const std::int64_t step = m_model->record(index.row()).step;
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addAction(tr("Show on the plots"), this, [this, step] { emit stepChosen(step); });
    QAction* branch = menu->addAction(tr("Branch from step %1, before this").arg(qt(grouped(step))),
                                      this, [this, step] { m_controller.opener().branch(step); });
    enableUnless(branch, m_controller.whyNoEngine());
    menu->setToolTipsVisible(!branch->isEnabled());
    menu->popup(m_view->viewport()->mapToGlobal(position));
}

} // namespace thaw
