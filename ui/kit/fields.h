#pragma once

#include <QDoubleSpinBox>
#include <QLineEdit>

#include <optional>

namespace thaw {

/// A whole number of steps, of any size that a run can reach.
class StepBox : public QDoubleSpinBox {
    Q_OBJECT

public:
    StepBox(std::int64_t least, std::int64_t steps, QWidget* parent = nullptr);

    std::int64_t steps() const { return static_cast<std::int64_t>(value()); }
    void setSteps(std::int64_t steps) { setValue(static_cast<double>(steps)); }

protected:
    bool event(QEvent* event) override;
};

/// A number such as 3e-4 that may also change by itself, but never under the user's hands.
class NumberField : public QLineEdit {
    Q_OBJECT

public:
    explicit NumberField(QWidget* parent = nullptr);

    void showNumber(std::optional<double> number);
    std::optional<double> number() const;

signals:
    /// The user has finished typing something new.
    void entered(std::optional<double> number);

protected:
    bool event(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    void restore();

    std::optional<double> m_shown;
};

} // namespace thaw
