#include "ui/panels/rotation_control.h"

#include "ui/document/controller.h"
#include "ui/kit/fields.h"
#include "ui/kit/text.h"
#include "ui/kit/widgets.h"
#include "ui/models/freeze_boxes.h"
#include "ui/panels/name_picker.h"
#include "ui/panels/rotation_dialog.h"

#include <QCheckBox>
#include <QHBoxLayout>
#include <QPushButton>

namespace thaw {

RotationControl::RotationControl(Controller& controller, QWidget* parent)
    : QWidget(parent), m_controller(controller), m_rotating(new QCheckBox(tr("Rotate"))),
      m_details(new QWidget), m_members(new QPushButton), m_every(new StepBox(1, Turns().every)) {
    m_rotating->setObjectName("rotate");
    m_rotating->setToolTip(tr("Let the blocks take turns to train. Ctrl+R chooses who does"));
    m_rotating->setFocusPolicy(Qt::TabFocus);
    m_rotating->setFixedHeight(m_every->sizeHint().height());
    m_members->setObjectName("members");
    m_members->setFocusPolicy(Qt::TabFocus);
    m_every->setObjectName("turn");
    m_every->setAccessibleName(tr("Steps a turn"));
    m_every->setToolTip(tr("How many steps each member trains before the next"));
    m_every->setKeyboardTracking(false);
    m_every->setButtonSymbols(QAbstractSpinBox::NoButtons);
    m_every->setAlignment(Qt::AlignCenter);
    m_every->setFixedWidth(fontMetrics().horizontalAdvance(QString(6, '0')));

    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(8, 0, 0, 0);
    row->setSpacing(6);
    row->addWidget(m_rotating);
    row->addWidget(m_details);
    auto* details = new QHBoxLayout(m_details);
    details->setContentsMargins({});
    details->setSpacing(6);
    details->addWidget(m_members);
    details->addWidget(mutedLabel(tr("every")));
    details->addWidget(m_every);
    details->addWidget(mutedLabel(tr("steps")));
    setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);

    connect(m_rotating, &QCheckBox::clicked, this, &RotationControl::setRotating);
    connect(m_members, &QPushButton::clicked, this,
            [this] { askForRotation(m_controller, {}, window()); });
    connect(m_every, &StepBox::valueChanged, this, [this] {
        if (std::exchange(m_rotation.every, m_every->steps()) != m_every->steps() &&
            m_rotating->isChecked()) {
            setRotating(true);
        }
    });
    connect(&controller, &Controller::runChanged, this, &RotationControl::startOver);
    connect(&controller, &Controller::statusChanged, this, &RotationControl::follow);
    startOver();
}

void RotationControl::startOver() {
    m_rotation = {oneEach(partsInUse(mainParts(m_controller.outline()), m_controller.outline(),
                                     m_controller.status().steering))};
    m_possible = trainableNodes(m_controller.outline()).size() > 1;
    m_details->hide();
    showRotation();
    follow();
}

void RotationControl::follow() {
    setEnabled(m_possible && m_controller.canSteer());
    const Turns& now = m_controller.status().steering.rotation.turns();
    m_rotating->setChecked(!now.members.empty());
    m_details->setHidden(m_details->isHidden() && now.members.empty());
    if (!now.members.empty() && now != m_rotation) {
        m_rotation = now;
        showRotation();
    }
}

void RotationControl::showRotation() {
    const QString members = qt(m_rotation.membersText());
    const bool fits = fontMetrics().horizontalAdvance(members) <=
                      fontMetrics().horizontalAdvance(QString(12, '0'));
    m_members->setText(fits && !members.isEmpty()
                           ? plainCaption(members)
                           : countText(std::ssize(m_rotation.members), "part"));
    m_members->setToolTip(
        plainTip(tr("Choose who takes turns (Ctrl+R)") + '\n' + members.left(400)));
    m_every->setSteps(m_rotation.every);
}

void RotationControl::setRotating(bool rotating) {
    m_rotation.start = std::max(m_controller.status().steering.rotation.nextTurn(), 0);
    m_controller.send(rotating ? m_rotation.command() : Turns{}.command());
}

} // namespace thaw
