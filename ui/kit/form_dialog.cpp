#include "ui/kit/form_dialog.h"

#include "ui/kit/widgets.h"

#include <QDialogButtonBox>
#include <QFormLayout>
#include <QPushButton>

namespace thaw {

FormDialog::FormDialog(const QString& title, const QString& verb, QWidget* parent)
    : QDialog(parent), m_form(new QFormLayout) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(title);
    setMinimumWidth(420);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel, this);
    m_accept = buttons->addButton(verb, QDialogButtonBox::AcceptRole);
    m_accept->setObjectName("accept");
    m_accept->setDefault(true);
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);

    m_form->setSpacing(8);
    m_form->setLabelAlignment(Qt::AlignLeft | Qt::AlignVCenter);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(16, 16, 16, 14);
    layout->setSpacing(14);
    layout->addLayout(m_form, 1);
    layout->addWidget(buttons);
}

QLabel* FormDialog::addHint(const QString& text) {
    QLabel* hint = mutedLabel(text, this);
    hint->setWordWrap(true);
    m_form->addRow(hint);
    return hint;
}

void FormDialog::setAcceptable(bool acceptable) {
    m_accept->setEnabled(acceptable);
}

} // namespace thaw
