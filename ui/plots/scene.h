#pragma once

#include "ui/plots/figure_export.h"
#include "ui/plots/run_columns.h"

#include <QColor>
#include <QMap>
#include <QSet>
#include <QStringList>

#include <cmath>
#include <optional>
#include <vector>

namespace thaw {

struct StepRange {
    double from = 0;
    double to = 1;

    double span() const { return to - from; }
    bool contains(double step) const { return step >= from && step <= to; }

    /// The part that lies in `other`. If there is none, its span is not positive.
    StepRange within(const StepRange& other) const {
        return {std::max(from, other.from), std::min(to, other.to)};
    }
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
    double smoothing = 0.9;    ///< The weight of the past, from step to step.
    QMap<QString, bool> log;   ///< By the key of a plot. Absent: chosen from the values.
    QSet<QString> hidden;      ///< Keys of legend entries.
    QSet<QString> shown;       ///< Those of curves that are not drawn unless they are asked for.
    QMap<QString, int> strips; ///< Losses with the same number share a plot.
    NodeChoice nodes;
    int pixels = 800;      ///< Across the step axis.
    bool relative = false; ///< Gradient norms are divided by those of the weights.
    bool meanOfSeeds = false;

    // Of a figure, as in FigureRequest.
    Names only;
    QString title;
    std::optional<double> low;
    std::optional<double> high;

    bool shows(FigurePlots kind) const { return plots == FigurePlots::All || plots == kind; }
};

/// How a curve, and its sample in the legend, is drawn.
struct Stroke {
    enum class Kind { Line, Rings, Swatch, Hatch, Dot };

    Kind kind = Kind::Line;
    QColor color;
    std::size_t dashes =
        0; ///< They tell apart the curves of an overlaid run, which share a colour.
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
    QString label;    ///< At the crosshair. Empty if it only joins the points of another.
    QString name;     ///< At its end, unless it is empty.
    QStringList keys; ///< Of the legend entries that hide it, its own first.
    Stroke stroke;
    std::size_t run = 0;
    bool off = false;      ///< It is a loss while that gives no gradient.
    bool thin = false;     ///< It has the colour of a curve that matters more.
    bool showsRaw = false; ///< `low` to `high` is drawn faintly behind the line.
    bool band = false;     ///< It is a mean, and `low` to `high` is what the runs span.
    std::vector<Sample> samples;
};

struct LegendEntry {
    QString key; ///< Empty if it only explains.
    QString label;
    Stroke stroke;
    bool shown = true;
    bool general = false; ///< It stands for a kind of curve, such as validation.
};

/// The values that an axis has to hold.
struct Extent {
    double low = 0;
    double high = 1;
    bool log = false;
    bool percent = false;
    std::optional<double> floor; ///< On a log axis: the least of the values that are not positive.
    bool exact = false;          ///< The user has set it, and curves are cut at its ends.
};

struct Plot {
    FigurePlots kind = FigurePlots::Losses;
    QString key; ///< Empty if it has no use for a log axis.
    QString title;
    QStringList losses; ///< Those that the user may move to another plot.
    QString hint;       ///< Says why there are no curves.
    std::vector<LegendEntry> legend;
    std::vector<Curve> curves;
    Extent extent;     ///< Of a heat map: what its colours span.
    bool heat = false; ///< It shows the lanes as rows of colours.
};

/// Steps in which a part trained.
struct LaneSpan {
    StepRange steps;
    double share = 0; ///< Of its parameters.
    double duty = 1;  ///< Of the steps: below 1 for turns that are too short to see.
};

/// A lane of the timeline, or a row of the heat map.
struct Lane {
    PlottedNode node;
    QString label;
    QColor color;
    bool chosen = false;   ///< The row's curve is drawn too.
    StepRange steps{0, 0}; ///< That its run has in view.
    std::vector<LaneSpan> trained;
    std::vector<StepRange> frozen;
    std::vector<float> cells; ///< The logarithms of its norms, evenly over `Scene::cellSteps`.
    std::vector<Sample> probes;
};

/// Commands and notes that are too close together to mark apart.
struct Marker {
    double step = 0;
    QStringList labels; ///< Of the first few, in few words.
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
    std::vector<Plot> plots; ///< From top to bottom.
    std::vector<Lane> lanes;
    std::vector<Marker> markers;
    StepRange cellSteps;
    QString title;
    std::vector<LegendEntry> choices; ///< Every curve that could be drawn.
    std::optional<std::int64_t> bestStep;
    bool hasWeightNorms = false;
    bool hasSeeds = false; ///< Some of the runs differ only by their seeds.

    bool hasHeat() const { return !plots.empty() && plots.back().heat; }
};

} // namespace thaw
