#include "ui/panels/preset_dialog.h"

#include "core/base/text.h"
#include "ui/document/controller.h"
#include "ui/kit/fields.h"
#include "ui/kit/text.h"
#include "ui/models/freeze_boxes.h"
#include "ui/models/schedule_presets.h"
#include "ui/models/short_names.h"
#include "ui/panels/moment_fields.h"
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
constexpr std::array<PresetWords, 6> kPresetWords{{
    {"Rotation", "The parts take turns, from the top of the list."},
    {"Head first, then all", "The last part trains alone, and then the others join it."},
    {"Gradual unfreezing", "The last part trains alone, and the others thaw one by one."},
    {"Progressive freezing", "The parts freeze one by one, from the input on."},
    {"Thaw from the top on each plateau",
     "The last part trains alone. At each plateau the next one down thaws, at a lower rate. The "
     "run "
     "then has no last step: the plateau after that stops it."},
    {"Go back to the best and thaw on each plateau",
     "The last part trains alone. At each plateau the script goes back to its best checkpoint, and "
     "the next part down thaws, at a lower rate. The plateau after the last stops the run, at its "
     "best."},
}};

/// Leaves out the parts that the metric's loss is known not to reach, such as another task's head.
Names partsBehind(const std::string& metric, Names parts, const Outline& outline,
                  const Status& status) {
    const auto loss = std::ranges::find(outline.losses, metric.substr(metric.find('/') + 1),
                                        &Outline::Loss::name);
    if (loss != outline.losses.end()) {
        const std::vector<int>& reached = status.losses[loss - outline.losses.begin()].reaches;
        std::erase_if(parts, [&](const std::string& part) {
            const VariableSet own = outline.names.select({part});
            return !reached.empty() &&
                   std::ranges::none_of(reached, [&](int variable) { return own[variable]; });
        });
    }
    return parts;
}

} // namespace

PresetDialog::PresetDialog(Controller& controller, QWidget* parent)
    : FormDialog(tr("Schedule a preset"), tr("Add to the schedule"), parent),
      m_controller(controller), m_preset(new QComboBox), m_stages(new NamePicker),
      m_first(new StepBox(controller.state().stepsDone, controller.state().stepsDone)),
      m_every(new StepBox(1, 1)), m_patience(new StepBox(1, 3)), m_preview(new QListWidget),
      m_plateau(suggestedPlateau(controller)) {
    for (const PresetWords& words : kPresetWords) {
        m_preset->addItem(words.title);
    }
    if (controller.run().abilities.ownLoop) {
        m_preset->removeItem(static_cast<int>(Preset::RestoreOnPlateaus));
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
    m_patience->setToolTip(tr("How many values in a row without gain make a plateau"));
    form().addRow(tr("Patience"), m_patience);
    connect(m_patience, &StepBox::valueChanged, this, &PresetDialog::showEntries);
    form().addRow(tr("Entries"), m_preview);
    setMinimumWidth(500);
    m_stages->keepInLine();
    m_stages->setShortNames(ShortNames(controller.outline()));

    connect(m_preset, &QComboBox::currentIndexChanged, this, &PresetDialog::suggest);
    connect(m_stages, &NamePicker::changed, this, &PresetDialog::showEntries);
    connect(m_first, &StepBox::valueChanged, this, &PresetDialog::showEntries);
    connect(m_every, &StepBox::valueChanged, this, &PresetDialog::showEntries);
    connect(&controller, &Controller::runChanged, this, &QDialog::reject);
    connect(this, &QDialog::accepted, this, [this] {
        const std::vector<ScheduleEntry> added = entries();
        if (added.back().isRule()) {
            m_controller.setStepLimit(std::nullopt);
        }
        m_controller.editSchedule({}, added);
    });
    suggest();
}

std::vector<ScheduleEntry> PresetDialog::entries() const {
    Condition plateau = m_plateau;
    plateau.patience = m_patience->steps();
    const auto preset = static_cast<Preset>(m_preset->currentIndex());
    std::vector<Names> stages = m_stages->chosen();
    for (Names& stage : stages) {
        stage = preset == Preset::Rotation ? stage : adaptersIn(m_controller.outline(), stage);
    }
    return presetEntries(preset, stages, m_first->steps(), m_every->steps(), plateau);
}

void PresetDialog::suggest() {
    constexpr std::int64_t kWithoutEnd = 5000;
    const Outline& outline = m_controller.outline();
    const auto preset = static_cast<Preset>(m_preset->currentIndex());
    // Ticks that the user has changed stay.
    if (m_stages->chosen() == m_suggested) {
        const bool oneByOne = preset != Preset::Rotation && preset != Preset::HeadFirst;
        Names parts = mainParts(outline);
        parts = oneByOne && parts.size() <= kMostColoredBlocks ? stagesOf(outline) : parts;
        parts = partsInUse(parts, outline, m_controller.status().steering);
        if (waitsForPlateaus(preset)) {
            parts = partsBehind(m_plateau.metric, parts, outline, m_controller.status());
        }
        m_suggested = oneEach(parts);
        m_stages->offer(partsToOffer(outline), m_suggested, true);
    }
    form().setRowVisible(m_every, !waitsForPlateaus(preset));
    form().setRowVisible(m_patience, waitsForPlateaus(preset));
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
    const ShortNames names(m_controller.outline());
    for (const ScheduleEntry& entry : entries()) {
        const QString order = qt(names.in(describe(entry.command, Tense::Order)));
        const QString text = entry.follows()  ? tr("Then: %1").arg(order)
                             : entry.isRule() ? order + ' ' + qt(momentInWords(entry))
                                              : tr("At %1: %2").arg(qt(grouped(entry.at)), order);
        (new QListWidgetItem(text, m_preview))->setToolTip(plainTip(text));
    }
    setAcceptable(m_preview->count() > 0);
    if (m_preview->count() == 0) {
        m_preview->addItem(tr("Tick at least two parts."));
    }
}

} // namespace thaw
