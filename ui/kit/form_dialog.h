#pragma once

#include <QDialog>

class QFormLayout;
class QLabel;

namespace thaw {

/// A small dialog of labelled fields with Cancel and one other button. It deletes itself once it
/// is closed, and is shown with `open`, so that the window behind it goes on.
class FormDialog : public QDialog {
    Q_OBJECT

public:
    FormDialog(const QString& title, const QString& verb, QWidget* parent);

    QFormLayout& form() const { return *m_form; }

    /// Adds a row of muted, wrapped text.
    QLabel* addHint(const QString& text);
    void setAcceptable(bool acceptable);

private:
    QFormLayout* m_form;
    QPushButton* m_accept;
};

} // namespace thaw
