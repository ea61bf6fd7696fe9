#pragma once

#include "ui/plots/chart.h"
#include "ui/plots/chart_hits.h"

#include <QObject>

class QKeyEvent;
class QMouseEvent;
class QWheelEvent;

namespace thaw {

/// Turns the mouse and the keys on a chart into zooming, panning, the crosshair and clicks on the
/// legend.
class PlotNavigator : public QObject {
    Q_OBJECT

public:
    /// Watches the events of `host`, which shows `chart`, and changes `settings`.
    PlotNavigator(QWidget* host, Chart& chart, PlotSettings& settings);

    /// A factor below 1 zooms in. Without an anchor, a view that follows goes on following.
    void zoom(double factor, std::optional<double> anchor = {});
    void showAll();
    void setFollowing(bool following);
    void showStep(std::int64_t step);

    /// Hides or shows the curves of a legend entry.
    void setShown(const QString& key, bool shown);

    /// Draws the gradient norm of a part of the model, or no longer.
    void setPlotted(const std::string& node, bool plotted);
    bool isPlotted(const std::string& node) const;

    /// Shows the lanes and norms of a submodel's parts, or folds them again.
    void toggleLane(const std::string& node);

    /// Moves a loss into the plot of that index, or without one, into a strip of its own.
    void moveLoss(const QString& loss, std::optional<std::size_t> plot);

    /// Keeps the crosshair under a pointer that rests while the curves move.
    void sceneChanged();

signals:
    void settingsChanged();
    void legendListWanted(QPoint at);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    struct Drag {
        QPoint start;
        StepRange steps;
        bool selects = false;
        bool moved = false;
    };

    StepRange steps() const;
    bool hasOwnCurve(const std::string& node) const;
    void moveTo(const StepRange& wanted);
    void hover(std::optional<QPoint> point);
    void moveCrosshair(int pixels);
    void clickLegend(const LegendHit& hit, const QMouseEvent& event);
    bool press(const QMouseEvent& event);
    void drag(int x, bool released);
    bool wheel(const QWheelEvent& event);
    bool key(const QKeyEvent& event);

    QWidget* m_host;
    Chart& m_chart;
    PlotSettings& m_settings;
    std::optional<QPoint> m_pointer;
    std::optional<Drag> m_drag;
};

} // namespace thaw
