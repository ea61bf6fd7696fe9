#include "ui/panels/weights_choice.h"

#include "core/base/text.h"
#include "ui/document/controller.h"
#include "ui/kit/text.h"

namespace thaw {

WeightsChoice::WeightsChoice(Controller& controller, QWidget* parent)
    : QComboBox(parent), m_controller(controller) {
    setObjectName("weights");
    setAccessibleName(tr("Whose weights"));
    setSizeAdjustPolicy(AdjustToContents);
    addItems({tr("Last step"), tr("Best step")});
    connect(this, &QComboBox::currentIndexChanged, this, &WeightsChoice::follow);
    connect(&controller, &Controller::statusChanged, this, &WeightsChoice::follow);
    connect(&controller, &Controller::runChanged, this, [this] { setCurrentIndex(0); });
    follow();
}

void WeightsChoice::follow() {
    const RunState& state = m_controller.state();
    const std::optional<BestStep>& best = state.best;
    // While a run trains, its best step is often its last, and the box must not come and go.
    const bool offered = best && m_controller.run().abilities.previews &&
                         (best->step != state.stepsDone || state.training);
    if (!offered || parentWidget() != nullptr) {
        setVisible(offered);
    }
    if (offered) {
        setItemText(1, tr("Best step, %1").arg(qt(grouped(best->step))));
        setToolTip(
            plainTip(tr("%1 was %2 at the best step, and is %3 now")
                         .arg(qt(best->metric), numberText(best->value), numberText(best->last))));
    }
    const auto step = offered && currentIndex() == 1 ? std::optional(best->step) : std::nullopt;
    if (std::exchange(m_step, step) != step) {
        emit stepChanged();
    }
}

} // namespace thaw
