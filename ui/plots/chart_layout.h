#pragma once

#include "ui/kit/theme.h"
#include "ui/plots/axis.h"
#include "ui/plots/scene.h"

#include <QRect>

namespace thaw {

/// How a chart looks, on the screen or on paper.
struct ChartLook {
    Theme colors;
    QFont font;
    QFont heading;
    bool paper = false;
    int padding = 3; ///< Around rows of text. A small figure has 0.
    /// Kept free for buttons, at the right of the first plot's title and of the others'.
    std::pair<int, int> controlsWidth;
};

ChartLook screenLook();
/// A small figure has smaller text, and less room around it.
ChartLook paperLook(bool small = false);

/// A piece of text that has been shortened to fit, and where it goes.
struct PlacedText {
    std::size_t index = 0; ///< Of its legend entry, curve or marker.
    QRect rect;
    QString text;
};

struct PlotLayout {
    QRect title;
    QRect area;
    std::vector<PlacedText> legend; ///< Each rectangle begins with the sample of its stroke.
    PlacedText more;                ///< Stands for the entries that found no room.
    bool namesEnds = false;         ///< Curves are named at their ends, and not in the legend.
    std::vector<PlacedText> ends;
    Axis axis;

    double yOf(double value) const;
};

/// Where everything in a scene goes.
struct ChartLayout {
    static constexpr int kSampleWidth = 24; ///< In the legend, with the space after it.
    static constexpr int kLaneIndent = 12;
    static constexpr int kScaleWidth = 9; ///< Of a heat map's colours.

    QSize size;
    std::vector<PlotLayout> plots;
    QRect span; ///< From the top of the first plot's area to the bottom of the last.
    QRect title;
    QRect stepTitle;
    Axis steps;
    std::size_t laneCount = 0;
    bool heat = false;
    int laneLabelsLeft = 0;
    std::vector<PlacedText> markerLabels; ///< In one row, above the first plot.
    std::vector<PlacedText> key;          ///< If those labels are numbers.
    bool crowded = false; ///< There are too many markers to draw them across the plots.

    double xOf(double step) const;
    double stepAt(double x) const;
    QRectF laneRect(std::size_t lane) const;
    std::optional<std::size_t> laneAt(QPoint point) const;
};

/// A height of 0 becomes that at which a figure of this width looks its best.
ChartLayout layOutChart(const Scene& scene, const ChartLook& look, QSize size);

} // namespace thaw
