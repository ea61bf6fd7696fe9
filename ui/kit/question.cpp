#include "ui/kit/question.h"

#include <QMessageBox>
#include <QPushButton>

namespace thaw {

int ask(QWidget* parent, const QString& title, const QString& text, const QStringList& answers) {
    QMessageBox box(QMessageBox::Question, title, text, QMessageBox::Cancel, parent);
    box.setTextFormat(Qt::PlainText);
    QList<QAbstractButton*> buttons;
    for (const QString& answer : answers) {
        buttons << box.addButton(answer, buttons.isEmpty() ? QMessageBox::AcceptRole
                                                           : QMessageBox::DestructiveRole);
    }
    box.exec();
    return static_cast<int>(buttons.indexOf(box.clickedButton()));
}

} // namespace thaw
