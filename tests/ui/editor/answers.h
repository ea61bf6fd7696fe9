#pragma once

#include <QAbstractButton>
#include <QApplication>
#include <QFileDialog>
#include <QLineEdit>
#include <QListView>
#include <QTest>
#include <QTimer>

namespace thaw::test {

/// Answers the next modal dialog: with the button of that text, or a file dialog with that path.
class Answer {
public:
    explicit Answer(const QString& text) {
        QObject::connect(&m_poll, &QTimer::timeout, [this, text] {
            QWidget* dialog = QApplication::activeModalWidget();
            if (dialog == nullptr) {
                return;
            }
            m_poll.stop();
            if (auto* files = qobject_cast<QFileDialog*>(dialog)) {
                auto* name = files->findChild<QLineEdit*>("fileNameEdit");
                files->findChild<QListView*>("listView")->clearSelection();
                name->setText(text);
                QTest::keyClick(name, Qt::Key_Return);
                return;
            }
            for (auto* button : dialog->findChildren<QAbstractButton*>()) {
                if (button->text().remove('&') == text) {
                    QTest::mouseClick(button, Qt::LeftButton);
                    return;
                }
            }
        });
        m_poll.start(5);
    }

    bool given() const { return !m_poll.isActive(); }

private:
    QTimer m_poll;
};

} // namespace thaw::test
