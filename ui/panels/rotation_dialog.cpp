#include "ui/panels/rotation_dialog.h"

#include "ui/document/controller.h"
#include "ui/kit/fields.h"
#include "ui/kit/form_dialog.h"
#include "ui/models/freeze_boxes.h"
#include "ui/panels/name_picker.h"

#include <QFormLayout>

namespace thaw {

void askForRotation(Controller& controller, const Names& suggested, QWidget* parent) {
    const Turns& now = controller.status().steering.rotation.turns();
    auto* dialog = new FormDialog(QObject::tr("Take turns"), QObject::tr("Rotate"), parent);
    auto* members = new NamePicker;
    auto* every = new StepBox(1, now.every);
    every->setToolTip(QObject::tr("How many steps each member trains before the next"));
    dialog->addHint(QObject::tr("The ticked parts train one at a time, from the top. Joined rows "
                                "share a turn. Other parts train all the time."));
    dialog->form().addRow(members);
    dialog->form().addRow(QObject::tr("Steps a turn"), every);

    QObject::connect(members, &NamePicker::changed, dialog,
                     [dialog, members] { dialog->setAcceptable(members->chosen().size() > 1); });
    QObject::connect(&controller, &Controller::runChanged, dialog, &QDialog::reject);
    QObject::connect(dialog, &QDialog::accepted, &controller, [&controller, members, every] {
        controller.send(Turns{members->chosen(), every->steps()}.command());
    });
    std::vector<Names> chosen = suggested.empty() ? now.members : oneEach(suggested);
    if (chosen.empty()) {
        chosen = oneEach(partsInUse(mainParts(controller.outline()), controller.outline(),
                                    controller.status().steering));
    }
    members->setShortNames(ShortNames(controller.outline()));
    members->offer(partsToOffer(controller.outline()), chosen, true);
    dialog->open();
}

} // namespace thaw
