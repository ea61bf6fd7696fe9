#pragma once

#include "core/base/names.h"
#include "ui/plots/figure_export.h"

#include <QColor>
#include <QSet>
#include <QStringList>

#include <array>
#include <cmath>
#include <optional>
#include <vector>

namespace thaw {

/// The plots from top to bottom, as indices.
constexpr std::size_t kLossPlot = 0;
constexpr std::size_t kGradientPlot = 1;
constexpr std::size_t kTimelinePlot = 2;
constexpr std::size_t kPlotCount = 3;

struct StepRange {
    double from = 0;
    double to = 1;

    double span() const { return to - from; }
    bool contains(double step) const { return step >= from && step <= to; }
};

/// The part of the step axis that the user wants to see.
struct StepWindow {
    static constexpr double kLeastSpan = 10;

    std::optional<double> span; ///< Absent: every step.
    std::optional<double> end;  ///< Absent: it follows the newest step.

    /// Where it lies when the runs cover `all`.
    StepRange within(const StepRange& all) const;

    bool operator==(const StepWindow&) const = default;
};

/// What the user has chosen to see.
struct PlotSettings {
    FigurePlots plots = FigurePlots::All;
    StepWindow window;
    double smoothing = 0.9;                 ///< The weight of the past, from step to step.
    std::array<std::optional<bool>, 2> log; ///< By plot. Absent: chosen from the values.
    QSet<QString> hidden;                   ///< Keys of legend entries.
    Names layers;                           ///< Whose gradient norms are added.
    int pixels = 800;                       ///< Across the step axis.

    bool shows(std::size_t plot) const {
        return plots == FigurePlots::All || static_cast<std::size_t>(plots) == plot;
    }
};

/// How a curve, and its sample in the legend, is drawn.
struct Stroke {
    enum class Kind { Line, Dots, Dotted, Swatch };

    Kind kind = Kind::Line;
    QColor color;
    std::size_t run = 0; ///< Each overlaid run has its own dashes.
};

/// A point of a curve, which may stand for many steps. A `value` of not-a-number breaks the line.
struct Sample {
    double step = 0;
    double value = 0; ///< Smoothed.
    double mean = 0;
    double low = 0;
    double high = 0;

    bool isGap() const { return std::isnan(value); }
};

struct Curve {
    QString label;
    QStringList keys; ///< Of the legend entries that hide it.
    Stroke stroke;
    bool onRight = false;
    bool percent = false;
    bool showsRaw = false; ///< `low` to `high` is drawn faintly behind the line.
    std::vector<Sample> samples;
};

struct LegendEntry {
    QString key; ///< Empty if it only explains.
    QString label;
    Stroke stroke;
    bool shown = true;
};

/// The values that an axis has to hold.
struct Extent {
    double low = 0;
    double high = 1;
    bool log = false;
    bool percent = false;
    QString title;
};

struct Plot {
    bool shown = false;
    QString title;
    QString hint; ///< Says why there are no curves.
    std::vector<LegendEntry> legend;
    std::vector<Curve> curves;
    Extent left;
    std::optional<Extent> right;
};

/// Steps over which a submodel's shares of training and of being frozen stay the same.
struct LaneSpan {
    StepRange steps;
    double trained = 0;
    double frozen = 0;
};

struct Lane {
    QString label;
    QColor color;
    std::vector<LaneSpan> spans;
};

/// Commands and notes that are too close together to mark apart.
struct Marker {
    double step = 0;
    QString label;
    QStringList lines;  ///< The first few, with their steps.
    bool muted = false; ///< A note, or of an overlaid run.
};

/// All that a frame or a figure shows, in steps and values, cut to the steps in view and thinned
/// to about a point a pixel.
struct Scene {
    StepRange all;
    StepRange steps;
    StepRange own;           ///< The steps that the run itself has, without the overlays.
    std::int64_t bucket = 1; ///< The steps that a sample stands for.
    bool hasColumns = false; ///< The run's metrics could be opened.
    std::optional<double> loading;
    Names problems;
    std::array<Plot, kPlotCount> plots;
    std::vector<Lane> lanes;
    std::vector<Marker> markers;
};

} // namespace thaw
