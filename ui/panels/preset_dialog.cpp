#include "ui/panels/preset_dialog.h"

#include "core/base/text.h"
#include "ui/document/controller.h"
#include "ui/kit/fields.h"
#include "ui/kit/text.h"
#include "ui/models/layer_tree.h"
#include "ui/models/schedule_presets.h"
#include "ui/panels/name_picker.h"

#include <QComboBox>
#include <QFormLayout>
#include <QLabel>
#include <QListWidget>

#include <array>

namespace thaw {
namespace {

struct PresetWords {
    const char* title;
    const char* hint;
};

/// In the order of Preset.
constexpr std::array<PresetWords, 4> kPresetWords{{
    {"Rotation", "The parts take turns, from the top of the list."},
    {"Head first, then all", "The last part trains alone, and then the others join it."},
    {"Gradual unfreezing", "The last part trains alone, and the others thaw one by one."},
    {"Progressive freezing", "The parts freeze one by one, from the input on."},
}};

} // namespace

PresetDialog::PresetDialog(Controller& controller, QWidget* parent)
    : FormDialog(tr("Schedule a preset"), tr("Add to the schedule"), parent),
      m_controller(controller), m_preset(new QComboBox), m_stages(new NamePicker),
      m_first(new StepBox(controller.state().stepsDone, controller.state().stepsDone)),
      m_every(new StepBox(1, 1)), m_preview(new QListWidget) {
    for (const PresetWords& words : kPresetWords) {
        m_preset->addItem(words.title);
    }
    m_preset->setObjectName("preset");
    m_preset->setToolTip(tr("A common plan of freezing and thawing"));
    m_every->setObjectName("every");
    m_first->setToolTip(tr("The step at which the plan begins"));
    m_every->setToolTip(tr("How long a turn or a stage lasts"));
    m_preview->setSelectionMode(QAbstractItemView::NoSelection);
    m_preview->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    m_preview->setFixedHeight(7 * fontMetrics().height());
    form().addRow(tr("Preset"), m_preset);
    m_hint = addHint({});
    form().addRow(tr("Parts, from\ninput to head"), m_stages);
    form().addRow(tr("From step"), m_first);
    form().addRow(tr("Steps each"), m_every);
    form().addRow(tr("Entries"), m_preview);
    setMinimumWidth(500);
    m_stages->keepInLine();

    connect(m_preset, &QComboBox::currentIndexChanged, this, &PresetDialog::suggest);
    connect(m_stages, &NamePicker::changed, this, &PresetDialog::showEntries);
    connect(m_first, &StepBox::valueChanged, this, &PresetDialog::showEntries);
    connect(m_every, &StepBox::valueChanged, this, &PresetDialog::showEntries);
    connect(&controller, &Controller::runChanged, this, &QDialog::reject);
    connect(this, &QDialog::accepted, this, [this] { m_controller.editSchedule({}, entries()); });
    suggest();
}

std::vector<ScheduleEntry> PresetDialog::entries() const {
    return presetEntries(static_cast<Preset>(m_preset->currentIndex()), m_stages->chosen(),
                         m_first->steps(), m_every->steps());
}

void PresetDialog::suggest() {
    constexpr std::int64_t kWithoutEnd = 5000;
    const Outline& outline = m_controller.outline();
    const auto preset = static_cast<Preset>(m_preset->currentIndex());
    // Ticks that the user has changed stay.
    if (m_stages->chosen() == m_suggested) {
        const bool oneByOne =
            preset == Preset::GradualUnfreezing || preset == Preset::ProgressiveFreezing;
        m_suggested = oneEach(oneByOne ? stagesOf(outline) : mainParts(outline));
        m_stages->offer(trainableNodes(outline), m_suggested, true);
    }
    const RunState& state = m_controller.state();
    const std::int64_t left =
        state.stepLimit && !state.finished() ? *state.stepLimit - state.stepsDone : kWithoutEnd;
    const double share =
        static_cast<double>(left) / static_cast<double>(m_stages->chosen().size() + 1);
    m_every->setValue(preset == Preset::Rotation ? Turns{}.every : numberText(share, 1).toDouble());
    showEntries();
}

void PresetDialog::showEntries() {
    m_hint->setText(kPresetWords[static_cast<std::size_t>(m_preset->currentIndex())].hint);
    m_preview->clear();
    for (const ScheduleEntry& entry : entries()) {
        const QString text =
            tr("At %1: %2").arg(qt(grouped(entry.at)), qt(describe(entry.command, Tense::Order)));
        (new QListWidgetItem(text, m_preview))->setToolTip(plainTip(text));
    }
    setAcceptable(m_preview->count() > 0);
    if (m_preview->count() == 0) {
        m_preview->addItem(tr("Tick at least two parts."));
    }
}

} // namespace thaw
