#pragma once

#include <QComboBox>

#include <optional>

namespace thaw {

class Controller;

/// Chooses between the open run's last and its best step. It shows only while those differ.
class WeightsChoice : public QComboBox {
    Q_OBJECT

public:
    explicit WeightsChoice(Controller& controller, QWidget* parent = nullptr);

    /// Absent: the last.
    std::optional<std::int64_t> step() const { return m_step; }

signals:
    void stepChanged();

private:
    void follow();

    Controller& m_controller;
    std::optional<std::int64_t> m_step;
};

} // namespace thaw
