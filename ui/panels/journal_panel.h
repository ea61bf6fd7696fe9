#pragma once

#include <QWidget>

class QLineEdit;

namespace thaw {

class Controller;
class JournalModel;
class RowView;

/// Each command with its step, and the user's notes.
class JournalPanel : public QWidget {
    Q_OBJECT

public:
    explicit JournalPanel(Controller& controller, QWidget* parent = nullptr);

signals:
    /// The user wants to see this step on the plots.
    void stepChosen(qint64 step);

private:
    void addNote();
    void offerActions(const QPoint& position);

    Controller& m_controller;
    JournalModel* m_model;
    RowView* m_view;
    QLineEdit* m_note;
    bool m_atEnd = true; ///< The list follows new records until the user scrolls up.
};

} // namespace thaw
