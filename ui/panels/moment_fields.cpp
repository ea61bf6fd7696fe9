#include "ui/panels/moment_fields.h"

#include "core/record/metrics_reader.h"
#include "core/record/run_folder.h"
#include "core/session/metric_checks.h"
#include "ui/document/controller.h"
#include "ui/kit/fields.h"
#include "ui/kit/text.h"

#include <QComboBox>
#include <QFormLayout>

namespace thaw {
namespace {

constexpr int kAtAStep = -1; ///< The other kinds are those of Condition::Test.

std::vector<Column> recordedColumns(const Controller& controller) {
    try {
        return MetricsReader(metricsFile(controller.folder())).columns();
    } catch (const Error&) {
        return {};
    }
}

} // namespace

Condition suggestedPlateau(const Controller& controller) {
    const std::vector<Column> columns = recordedColumns(controller);
    const Experiment& experiment = controller.experiment();
    Condition condition{.test = Condition::Test::Plateau, .patience = 3};
    std::optional<std::size_t> index = bestColumn(columns, experiment);
    if (!index || (controller.run().abilities.ownLoop && !experiment.training.validateEvery)) {
        const auto found = std::ranges::find(columns, Column::Kind::Objective, &Column::kind);
        index = found == columns.end() ? std::nullopt : std::optional(found - columns.begin());
    }
    if (index) {
        condition.metric = columns[*index].heading();
        condition.average = isValidated(columns[*index]) ? 1 : 50; // Single batches are noisy.
    }
    return condition;
}

MomentFields::MomentFields(const Controller& controller, const ScheduleEntry& shown,
                           QFormLayout& form)
    : QObject(&form), m_controller(controller), m_form(form),
      m_shown(shown.when.metric.empty() ? suggestedPlateau(controller) : shown.when),
      m_kind(new QComboBox),
      m_step(new StepBox(controller.state().stepsDone, shown.isRule() ? 0 : shown.at)),
      m_metric(new QComboBox), m_threshold(new QLineEdit(exactText(m_shown.threshold))),
      m_patience(new StepBox(1, m_shown.patience > 0 ? m_shown.patience : 3)),
      m_minChange(new QLineEdit(exactText(m_shown.minChange))),
      m_average(new StepBox(1, m_shown.average)) {
    using enum Condition::Test;
    m_kind->addItem(tr("At a step"), kAtAStep);
    m_kind->addItem(tr("On a plateau"), static_cast<int>(Plateau));
    m_kind->addItem(tr("Below a value"), static_cast<int>(Below));
    m_kind->addItem(tr("Above a value"), static_cast<int>(Above));
    if (std::ranges::any_of(controller.state().schedule, [&](const ScheduleEntry& other) {
            return other.isRule() && other != shown;
        })) {
        m_kind->addItem(tr("With the rule before"), static_cast<int>(Then));
    }
    m_kind->setCurrentIndex(
        m_kind->findData(shown.isRule() ? static_cast<int>(shown.when.test) : kAtAStep));
    for (const Column& column : recordedColumns(controller)) {
        m_metric->addItem(qt(column.heading()));
    }
    m_metric->setEditable(!controller.run().abilities.knowsColumns);
    m_metric->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    m_metric->setCurrentText(qt(m_shown.metric));

    const auto addRow = [&](const char* name, const QString& label, QWidget* field,
                            const QString& tip) {
        field->setObjectName(name);
        field->setToolTip(tip);
        form.addRow(label, field);
    };
    addRow("when", tr("When"), m_kind, tr("Rules wait in their order, and the first one watches"));
    addRow("step", tr("Step"), m_step, tr("It applies once this many steps are done"));
    addRow("metric", tr("Metric"), m_metric, tr("The column of the metrics to watch"));
    addRow("threshold", tr("Value"), m_threshold, tr("The rule fires at the first value past it"));
    addRow("patience", tr("Patience"), m_patience, tr("How many values in a row bring no gain"));
    addRow("minChange", tr("Least gain"), m_minChange,
           tr("As a share of the best value so far: 0.01 is a hundredth"));
    addRow("average", tr("Means of"), m_average, tr("Judge the means of so many values"));

    connect(m_kind, &QComboBox::currentIndexChanged, this, &MomentFields::showRows);
    connect(m_metric, &QComboBox::currentTextChanged, this, &MomentFields::changed);
    for (QLineEdit* field : {m_threshold, m_minChange}) {
        connect(field, &QLineEdit::textChanged, this, &MomentFields::changed);
    }
    for (StepBox* field : {m_step, m_patience, m_average}) {
        connect(field, &StepBox::valueChanged, this, &MomentFields::changed);
    }
    showRows();
}

void MomentFields::focus() {
    if (m_kind->currentData() == kAtAStep) {
        m_step->setFocus();
        m_step->selectAll();
    } else {
        m_kind->setFocus();
    }
}

void MomentFields::showRows() {
    const int kind = m_kind->currentData().toInt();
    const bool watches = kind != kAtAStep && kind != static_cast<int>(Condition::Test::Then);
    const bool plateau = kind == static_cast<int>(Condition::Test::Plateau);
    m_form.setRowVisible(m_step, kind == kAtAStep);
    m_form.setRowVisible(m_metric, watches);
    m_form.setRowVisible(m_threshold, watches && !plateau);
    m_form.setRowVisible(m_patience, plateau);
    m_form.setRowVisible(m_minChange, plateau);
    m_form.setRowVisible(m_average, watches);
    emit changed();
}

ScheduleEntry MomentFields::entryOf(const Command& command) const {
    using enum Condition::Test;
    const int kind = m_kind->currentData().toInt();
    if (kind == kAtAStep) {
        return {m_step->steps(), command};
    }
    Condition when = m_shown;
    when.test = static_cast<Condition::Test>(kind);
    when.metric = m_metric->currentText().trimmed().toStdString();
    when.patience = m_patience->steps();
    when.average = m_average->steps();
    const bool plateau = when.test == Plateau;
    const std::optional<double> number = parseNumber((plateau ? m_minChange : m_threshold)->text());
    if (when.test != Then && (!number || (plateau && (*number < 0 || *number > 1)))) {
        fail({}, "{}",
             plateau ? "the least gain must be from 0 to 1" : "give the value as a number");
    }
    (plateau ? when.minChange : when.threshold) = number.value_or(0);
    ScheduleEntry entry = ScheduleEntry::rule(Condition::from(when.toValue()), command);
    checkMetrics({&entry, 1}, recordedColumns(m_controller), m_controller.experiment(),
                 m_controller.run().abilities.knowsColumns ? Named::All : Named::Nothing);
    return entry;
}

} // namespace thaw
