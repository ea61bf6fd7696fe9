#pragma once

#include "ui/plots/crosshair.h"

#include <QPicture>

#include <chrono>
#include <memory>

namespace thaw {

/// Draws scenes with QCustomPlot, into a widget or as a picture. It takes no input itself.
class Chart {
public:
    /// Its widget lies in `parent`, which must outlive it.
    explicit Chart(QWidget* parent = nullptr);
    ~Chart();
    Chart(const Chart&) = delete;
    Chart& operator=(const Chart&) = delete;

    void show(std::shared_ptr<const Scene> scene, const ChartLook& look, QSize size);

    /// Pales the curves that do not belong to this legend entry. Empty: none.
    void emphasize(const QString& key);

    /// Cheap: the curves are not drawn again.
    void setCrosshair(std::optional<Crosshair> crosshair);
    const std::optional<Crosshair>& crosshair() const;

    /// Tints the steps that the user is selecting.
    void setSelection(std::optional<StepRange> steps);

    const std::shared_ptr<const Scene>& scene() const;
    ChartFrame frame() const;

    /// The processor time of the last frame, from the scene to the pixels.
    std::chrono::nanoseconds frameCost() const;

    /// The drawing of a figure, which any thread can play on any device.
    static QPicture record(std::shared_ptr<const Scene> scene, const ChartLook& look, QSize size);

private:
    class Canvas;
    std::unique_ptr<Canvas> m_canvas;
};

} // namespace thaw
