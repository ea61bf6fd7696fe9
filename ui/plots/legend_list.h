#pragma once

#include "ui/plots/scene.h"

#include <QFrame>

class QListWidget;

namespace thaw {

/// A pop-up with every entry of a legend, a filter, and a box to hide each. It deletes itself.
class LegendList : public QFrame {
    Q_OBJECT

public:
    LegendList(const std::vector<LegendEntry>& entries, QPoint at, QWidget* parent);

signals:
    void toggled(const QString& key, bool shown);

private:
    void filter(const QString& text);
    void setListed(Qt::CheckState state);

    QListWidget* m_list;
};

} // namespace thaw
