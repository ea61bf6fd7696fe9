#pragma once

#include <QTreeView>

namespace thaw {

/// Shows a FlowModel. A click anywhere in a cell, or Space, ticks it.
class FlowTable : public QTreeView {
    Q_OBJECT

public:
    explicit FlowTable(QWidget* parent = nullptr);

    void reset() override;

protected:
    void resizeEvent(QResizeEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;

private:
    void shareWidth();
};

} // namespace thaw
