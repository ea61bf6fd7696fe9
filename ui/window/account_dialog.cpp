#include "ui/window/account_dialog.h"

#include "ui/kit/text.h"

#include <QDialog>
#include <QDialogButtonBox>
#include <QTextBrowser>
#include <QVBoxLayout>

namespace thaw {

void showAccount(const DataInfo& fields, QWidget* parent) {
    QString html;
    for (const FieldInfo& field : fields) {
        html += QString("<p style='margin:12px 0 2px'><b>%1</b> &nbsp; %2%3%4</p>")
                    .arg(qt(field.name).toHtmlEscaped(),
                         countText(field.trainCount, "training example"),
                         field.shape.empty() ? "" : " of the shape " + qt(shapeText(field.shape)),
                         field.validationCount > 0
                             ? ", and " + countText(field.validationCount, "validation example")
                             : "");
        for (const std::string& line : field.account) {
            const bool detail = line.starts_with("- ");
            html +=
                QString("<p style='margin:2px 0 0 %1px'>%2</p>")
                    .arg(detail ? "32" : "12",
                         (detail ? sentence(qt(line.substr(2))) : qt(line) + '.').toHtmlEscaped());
        }
    }
    auto* dialog = new QDialog(parent);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(QObject::tr("Data"));
    auto* text = new QTextBrowser;
    text->setObjectName("account");
    text->setAccessibleName(QObject::tr("What was read"));
    text->document()->setDocumentMargin(12);
    text->setHtml(html);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
    QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
    auto* layout = new QVBoxLayout(dialog);
    layout->addWidget(text);
    layout->addWidget(buttons);
    dialog->resize(720, 440);
    dialog->open();
}

} // namespace thaw
