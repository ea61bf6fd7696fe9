#include "ui/window/data_dialog.h"

#include "ui/document/controller.h"
#include "ui/kit/actions.h"
#include "ui/kit/form_dialog.h"
#include "ui/kit/text.h"
#include "ui/kit/widgets.h"
#include "ui/window/file_dialogs.h"

#include <QFormLayout>
#include <QLineEdit>
#include <QPushButton>

namespace thaw {
namespace {

void addPathRow(FormDialog& dialog, const QString& field, const Value& source) {
    for (const char* key : {"file", "audio", "images", "masks"}) {
        const Value* path = source.find(key);
        if (path == nullptr) {
            continue;
        }
        auto* text = new QLineEdit(qt(path->asString()));
        text->setObjectName(field);
        text->setToolTip(QObject::tr("Where this field is now"));
        text->setMinimumWidth(380);
        const auto browse = [&dialog, text, field, folder = source.find("file") == nullptr] {
            const auto take = [text](const auto& chosen) { text->setText(qtPath(chosen)); };
            if (folder) {
                askForFolder(&dialog, field, {}, take);
            } else {
                askForFile(&dialog, field, {}, take);
            }
        };
        auto* row = new QHBoxLayout;
        row->addWidget(text, 1);
        row->addWidget(buttonFor(
            makeAction(&dialog, QObject::tr("Browse…"), QObject::tr("Look for it"), {}, browse),
            QObject::tr("Browse…")));
        dialog.form().addRow(plainLabel(field), row);
    }
}

} // namespace

void askForDataPaths(Controller& controller, QWidget* parent) {
    auto* dialog = new FormDialog(QObject::tr("Find the data"), QObject::tr("Open"), parent);
    dialog->addHint(
        QObject::tr("The data may have moved, but must be what the run was trained on."));
    for (const FieldSpec& field : controller.experiment().data.train) {
        addPathRow(*dialog, "train." + qt(field.name), field.source);
    }
    for (const FieldSpec& field : controller.experiment().data.validation) {
        addPathRow(*dialog, "validation." + qt(field.name), field.source);
    }
    QObject::connect(&controller, &Controller::runChanged, dialog, &QDialog::reject);
    QObject::connect(dialog, &QDialog::accepted, &controller, [dialog, &controller] {
        OpenOptions options;
        for (const QLineEdit* text : dialog->findChildren<QLineEdit*>(Qt::FindDirectChildrenOnly)) {
            options.dataPaths.push_back((text->objectName() + '=' + text->text()).toStdString());
        }
        controller.opener().open(controller.folder(), options);
    });
    dialog->open();
}

} // namespace thaw
