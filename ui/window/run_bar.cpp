#include "ui/window/run_bar.h"

#include "core/base/text.h"
#include "ui/document/controller.h"
#include "ui/kit/actions.h"
#include "ui/kit/fields.h"
#include "ui/kit/text.h"
#include "ui/kit/widgets.h"
#include "ui/panels/rotation_control.h"
#include "ui/window/run_actions.h"

#include <QComboBox>
#include <QHBoxLayout>
#include <QPushButton>

#include <set>

namespace thaw {

RunBar::RunBar(Controller& controller, const RunActions& run, QAction* startPage, QMenu* exports,
               QWidget* parent)
    : QToolBar(tr("Run"), parent), m_controller(controller) {
    setMovable(false);
    setContextMenuPolicy(Qt::PreventContextMenu);
    // A toolbar puts all of its margins at its far edges.
    setContentsMargins(0, 0, 6, 3);

    QPushButton* train = buttonFor(run.train(), tr("Train"));
    makePrimary(train);
    train->setFixedWidth(fontMetrics().horizontalAdvance(tr("Train on")) + 24);
    connect(run.train(), &QAction::changed, train,
            [train, action = run.train()] { train->setText(action->iconText()); });
    addGroup({train, buttonFor(run.step(), tr("Step")), buttonFor(run.restart(), tr("Restart"))});
    addPace();
    addLearningRate();
    addWidget(new RotationControl(controller));

    auto* gap = new QWidget;
    gap->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    auto* exportButton = new QPushButton(tr("Export"));
    exportButton->setObjectName("Export");
    exportButton->setToolTip(tr("Save figures, metrics, weights, a checkpoint or the experiment"));
    exportButton->setFocusPolicy(Qt::TabFocus);
    exportButton->setMenu(exports);
    // One by one, so that a narrow window loses no more of them than it must.
    addWidget(gap);
    addWidget(buttonFor(startPage, tr("Examples")));
    addWidget(exportButton);
    addWidget(buttonFor(run.checkpoint(), tr("Checkpoint")));
}

void RunBar::addGroup(const QList<QWidget*>& widgets) {
    auto* group = new QWidget;
    auto* row = new QHBoxLayout(group);
    row->setContentsMargins(6, 0, 2, 0);
    row->setSpacing(6);
    for (QWidget* widget : widgets) {
        row->addWidget(widget);
    }
    group->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    addWidget(group);
}

void RunBar::addPace() {
    auto* pace = new QComboBox;
    pace->setObjectName("pace");
    pace->setAccessibleName(tr("Pace"));
    pace->setToolTip(tr("The most steps a second. It never changes the result"));
    pace->setFocusPolicy(Qt::TabFocus);
    pace->setMaxVisibleItems(16);
    pace->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    addGroup({mutedLabel(tr("Pace")), pace});
    const auto show = [this, pace] {
        std::set<double, std::greater<>> paces{1, 3, 10, 30, 100, 300, 1000, 3000, 10000};
        paces.insert(m_controller.pace());
        paces.erase(0);
        pace->clear();
        pace->addItem(tr("Full speed"), 0.0);
        for (const double steps : paces) {
            pace->addItem(tr("%1 / s").arg(qt(grouped(std::llround(steps)))), steps);
        }
        pace->setCurrentIndex(pace->findData(m_controller.pace()));
    };
    show();
    connect(&m_controller, &Controller::trainingChanged, pace, [this, pace, show] {
        if (pace->currentData().toDouble() != m_controller.pace()) {
            show();
        }
    });
    connect(pace, &QComboBox::activated, this,
            [this, pace] { m_controller.setPace(pace->currentData().toDouble()); });
}

void RunBar::addLearningRate() {
    auto* objective = new QComboBox;
    objective->setObjectName("objective");
    objective->setToolTip(tr("The objective whose learning rate this is"));
    objective->setFocusPolicy(Qt::TabFocus);
    objective->setFixedWidth(fontMetrics().horizontalAdvance(QString(12, '0')));
    auto* rate = new NumberField;
    rate->setObjectName("rate");
    rate->setAccessibleName(tr("Learning rate"));
    rate->setToolTip(
        tr("Type a rate. It applies from the next step once you press Enter or leave the field"));
    rate->setFixedWidth(fontMetrics().horizontalAdvance(QString(8, '0')));
    rate->setAlignment(Qt::AlignCenter);
    addGroup({mutedLabel(tr("Learning rate")), objective, rate});

    const auto show = [this, objective, rate] {
        const auto& objectives = m_controller.status().steering.objectives;
        const auto index = static_cast<std::size_t>(objective->currentIndex());
        rate->showNumber(index < objectives.size() ? std::optional(objectives[index].learningRate)
                                                   : std::nullopt);
        rate->setEnabled(m_controller.canSteer());
    };
    const auto list = [this, objective, show] {
        objective->clear();
        for (const Outline::Objective& described : m_controller.outline().objectives) {
            objective->addItem(qt(described.name));
        }
        objective->setVisible(objective->count() > 1);
        show();
    };
    list();
    connect(&m_controller, &Controller::runChanged, this, list);
    connect(&m_controller, &Controller::statusChanged, this, show);
    connect(objective, &QComboBox::activated, this, show);
    connect(rate, &NumberField::entered, this, [this, objective](std::optional<double> number) {
        if (number.value_or(-1) < 0) {
            emit m_controller.notice(tr("A learning rate is a number such as 0.001 or 3e-4"));
            return;
        }
        const QString name = objective->count() > 1 ? objective->currentText() : QString();
        m_controller.send(Command("learning_rate", *number, {{"objective", name.toStdString()}}));
    });
}

} // namespace thaw
