#pragma once

#include <QWidget>

namespace thaw {

class Controller;

/// A switch, a weight and a value for each loss, and a switch for each objective.
class LossesPanel : public QWidget {
    Q_OBJECT

public:
    explicit LossesPanel(Controller& controller, QWidget* parent = nullptr);
};

} // namespace thaw
