#pragma once

#include "ui/models/short_names.h"

#include <QWidget>

class QLineEdit;
class QListWidget;
class QPushButton;

namespace thaw {

/// A list of names to tick. Where the order matters, rows can be moved, and joined into one.
class NamePicker : public QWidget {
    Q_OBJECT

public:
    explicit NamePicker(QWidget* parent = nullptr);

    /// Lists `offered`, and ticks `chosen`, which may hold other names too.
    void offer(const Names& offered, const std::vector<Names>& chosen, bool ordered);

    /// From now on chosen rows keep their places among those offered, so that one that is ticked
    /// later falls in line.
    void keepInLine() { m_inLine = true; }

    /// The ticked rows, from the top.
    std::vector<Names> chosen() const;
    Names chosenNames() const;

    /// For the rows that are offered from here on.
    void setShortNames(ShortNames names) { m_short = std::move(names); }

signals:
    void changed();

private:
    void insertRow(int row, const Names& names, bool ticked);
    Names namesAt(int row) const;
    void moveCurrent(int by);
    void applyFilter();
    void joinOrSplit();
    void updateButtons();

    ShortNames m_short;
    QLineEdit* m_filter;
    QListWidget* m_list;
    QWidget* m_buttons;
    QAction* m_up;
    QAction* m_down;
    QAction* m_join;
    QPushButton* m_joinButton;
    bool m_inLine = false;
};

/// Each name as a row of its own.
std::vector<Names> oneEach(const Names& names);

} // namespace thaw
