#include "ui/panels/entry_dialog.h"

#include "ui/document/controller.h"
#include "ui/kit/text.h"
#include "ui/kit/widgets.h"
#include "ui/panels/moment_fields.h"
#include "ui/panels/name_picker.h"

#include <QComboBox>
#include <QFormLayout>
#include <QLineEdit>

namespace thaw {
namespace {

/// A round step that leaves time to fill in the form.
std::int64_t stepAhead(const RunState& state) {
    constexpr double kSeconds = 30;
    const auto ahead = static_cast<std::int64_t>(state.stepsPerSecond * kSeconds);
    const std::int64_t step = ((state.stepsDone + ahead) / 100 + 1) * 100;
    return state.stepLimit && step >= *state.stepLimit ? (state.stepsDone + *state.stepLimit) / 2
                                                       : step;
}

} // namespace

EntryDialog::EntryDialog(Controller& controller, const std::optional<ScheduleEntry>& entry,
                         QWidget* parent, std::vector<std::int64_t> behind)
    : FormDialog(entry ? tr("Edit a command") : tr("Schedule a command"),
                 entry ? tr("Change") : tr("Add"), parent),
      m_controller(controller), m_shown(entry ? CommandForm::of(entry->command) : CommandForm()),
      m_moment(new MomentFields(
          controller, entry.value_or(ScheduleEntry{stepAhead(controller.state())}), form())),
      m_kind(new QComboBox), m_names(new NamePicker), m_numberLabel(plainLabel()),
      m_number(new QLineEdit), m_objective(new QComboBox) {
    m_kind->setObjectName("kind");
    m_kind->setToolTip(tr("What happens then"));
    m_number->setToolTip(tr("A number, such as 5, 0.1 or 3e-4"));
    m_objective->setToolTip(tr("The objective that the command is for"));
    m_kind->setMaxVisibleItems(static_cast<int>(commandKinds().size()));
    for (const CommandKind& kind : commandKinds()) {
        m_kind->addItem(qt(kind.title));
    }
    m_kind->setCurrentIndex(static_cast<int>(m_shown.kind));
    m_number->setObjectName("number");
    m_number->setText(m_shown.number ? exactText(*m_shown.number) : QString());
    m_objective->addItem(tr("Every objective"), QString());
    for (const Outline::Objective& objective : controller.outline().objectives) {
        m_objective->addItem(qt(objective.name), qt(objective.name));
    }
    m_objective->setCurrentIndex(m_objective->findData(qt(m_shown.objective)));
    form().addRow(tr("Command"), m_kind);
    form().addRow(tr("Of"), m_names);
    form().addRow(m_numberLabel, m_number);
    form().addRow(tr("Objective"), m_objective);
    m_verdict = addHint({});

    m_names->setShortNames(ShortNames(controller.outline()));
    showKind();
    connect(m_kind, &QComboBox::currentIndexChanged, this, &EntryDialog::showKind);
    connect(m_moment, &MomentFields::changed, this, &EntryDialog::check);
    connect(m_names, &NamePicker::changed, this, &EntryDialog::check);
    connect(m_number, &QLineEdit::textChanged, this, &EntryDialog::check);
    connect(m_objective, &QComboBox::currentIndexChanged, this, &EntryDialog::check);
    connect(&controller, &Controller::runChanged, this, &QDialog::reject);
    connect(this, &QDialog::accepted, this, [this, entry, place = std::move(behind)] {
        m_controller.editSchedule(entry ? std::vector{*entry} : std::vector<ScheduleEntry>(),
                                  {m_entry}, place);
    });
    m_moment->focus();
}

void EntryDialog::showKind() {
    const CommandKind& before = commandKinds()[m_shown.kind];
    m_shown.kind = static_cast<std::size_t>(m_kind->currentIndex());
    const CommandKind& kind = commandKinds()[m_shown.kind];
    const bool members = kind.takesMembers();
    const std::vector<Names> kept =
        kind.type->among == before.type->among && members == before.takesMembers()
            ? m_shown.rows
            : std::vector<Names>();
    m_names->offer(m_shown.offered(m_controller.outline()), kept, members);
    m_numberLabel->setText(qt(kind.type->number));
    const bool unlike = m_shown.original.find(kind.type->key) != nullptr && !m_shown.number;
    m_number->setPlaceholderText(kind.type->takes == CommandType::Takes::Moment
                                     ? tr("the best")
                                     : (unlike ? tr("each as it is") : QString()));
    if (members && m_number->text().isEmpty()) {
        m_number->setText(QString::number(Turns{}.every));
    }
    form().setRowVisible(m_names, kind.takesNames());
    form().setRowVisible(m_number, kind.takesNumber());
    form().setRowVisible(m_objective, kind.takesObjective() && m_objective->count() > 2);
    check();
}

void EntryDialog::check() {
    m_shown.rows = m_names->chosen();
    m_shown.number = parseNumber(m_number->text());
    m_shown.objective = m_objective->currentData().toString().toStdString();
    try {
        if (!m_shown.number && !m_number->text().isEmpty() &&
            commandKinds()[m_shown.kind].takesNumber()) {
            fail({}, "type a number");
        }
        m_entry = m_moment->entryOf(m_shown.command());
        apply(m_controller.status().steering, m_controller.outline(), m_entry.command);
        m_verdict->setText(
            qt(describe(m_entry.command, Tense::Order) + ' ' + momentInWords(m_entry)) + '.');
        setAcceptable(true);
    } catch (const Error& error) {
        m_verdict->setText(sentence(qt(error.cause())));
        setAcceptable(false);
    }
}

} // namespace thaw
