#pragma once

#include "core/steer/status.h"

#include <QWidget>

class QVBoxLayout;

namespace thaw {

class Controller;
class ElidedLabel;
class LayerView;

/// What stands under the model tree: what keeps the model from learning, how much of it trains,
/// and what a step costs.
class TreeFooter : public QWidget {
    Q_OBJECT

public:
    TreeFooter(Controller& controller, LayerView& tree, QWidget* parent);

    /// With room for a short finding, so that none covers a row when it comes.
    int heightToKeep() const;

private:
    void updateSummary();
    void updateCost();
    void updateFindings();

    Controller& m_controller;
    LayerView& m_tree;
    QVBoxLayout* m_banners;
    ElidedLabel* m_summary;
    ElidedLabel* m_cost;
    std::vector<Finding> m_findings;
};

} // namespace thaw
