#include "ui/plots/chart_layout.h"

#include "ui/plots/marker_layout.h"

#include <QApplication>
#include <QFontDatabase>
#include <QFontMetrics>

#include <algorithm>
#include <numeric>

namespace thaw {

namespace {

constexpr int kLegendGap = 14;
constexpr int kLeastPlotHeight = 44; // Beside a heat map.
constexpr int kLongestName = 260;
constexpr int kLeastWidthForEnds = 300;
constexpr std::size_t kMostMarkerLines = 24;

/// Sizes that follow from the font.
struct Spacing {
    explicit Spacing(const ChartLook& look)
        : metrics(look.font), line(metrics.height()), edge(look.paper ? 1 + look.padding : 14),
          header(line + (look.paper ? 1 + look.padding : 6)), row(line + look.padding),
          gap(look.paper ? 4 + 2 * look.padding : 8),
          footer(look.padding == 0 ? line + 6 : 2 * line + (look.paper ? 10 : 16)) {}

    QFontMetrics metrics;
    int line;
    int edge;
    int header;
    int row; ///< Of the legend.
    int gap; ///< Below a plot.
    int footer;
};

bool isNamed(const Curve& curve) {
    return !curve.name.isEmpty();
}

/// Beside the title if it fits there, and else in rows below it, with the top at 0. Returns the
/// height of the header.
int layOutLegend(const Plot& plot, PlotLayout& layout, const Spacing& spacing, int inlineRight,
                 int width, int mostRows) {
    QSet<QString> atEnds;
    for (const Curve& curve : plot.curves) {
        if (layout.namesEnds && (isNamed(curve) || curve.samples.empty())) {
            atEnds << curve.keys.front();
        }
    }
    int total = 0;
    for (std::size_t index = 0; index < plot.legend.size(); ++index) {
        if (atEnds.contains(plot.legend[index].key)) {
            continue;
        }
        const QString text =
            spacing.metrics.elidedText(plot.legend[index].label, Qt::ElideMiddle, kLongestName);
        const int size = ChartLayout::kSampleWidth + spacing.metrics.horizontalAdvance(text) + 2;
        layout.legend.push_back({index, QRect(0, 0, size, spacing.row), text});
        total += size + kLegendGap;
        if (total > mostRows * width) {
            break;
        }
    }
    const int afterTitle = layout.title.right() + 2 * kLegendGap;
    const bool beside = total == 0 || afterTitle + total - kLegendGap <= inlineRight;
    QPoint at(beside ? afterTitle : spacing.edge,
              beside ? (spacing.header - spacing.row) / 2
                     : spacing.header - (spacing.row - spacing.line));
    const int moreWidth = spacing.metrics.horizontalAdvance("and 999 more") + 4;
    int rows = beside ? 0 : 1;
    for (std::size_t index = 0; index < layout.legend.size(); ++index) {
        QRect& rect = layout.legend[index].rect;
        const auto fits = [&] {
            const bool last = rows == mostRows && index + 1 < layout.legend.size();
            return beside || at.x() + rect.width() + (last ? moreWidth + kLegendGap : 0) <=
                                 width - spacing.edge;
        };
        if (!fits() && rows < mostRows) {
            at = {spacing.edge, at.y() + spacing.row};
            ++rows;
        }
        if (!fits()) {
            layout.more = {
                index, QRect(at, QSize(moreWidth, spacing.row)),
                QStringLiteral("and %1 more").arg(plot.legend.size() - layout.legend[index].index)};
            layout.legend.resize(index);
            break;
        }
        rect.moveTopLeft(at);
        at.rx() += rect.width() + kLegendGap;
    }
    return spacing.header + rows * spacing.row + spacing.line / 2;
}

/// Shares out `room`, or without any, gives each plot the height that suits the width. A heat map
/// keeps its height when the curves of its rows come and go, unless the others would be too low to
/// read.
std::vector<int> areaHeights(const Scene& scene, const Spacing& spacing, std::optional<int> room,
                             QSize size) {
    std::vector<double> weights;
    for (const Plot& plot : scene.plots) {
        const bool main = weights.empty() || plot.kind == FigurePlots::Gradients;
        weights.push_back(plot.kind == FigurePlots::Timeline || plot.heat ? 0 : (main ? 1 : 0.65));
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    const auto count = static_cast<int>(std::max<std::size_t>(scene.lanes.size(), 1));
    int lanes = weights.back() > 0 ? 0 : count * (spacing.line + (count <= 6 ? 4 : 0));
    if (total == 0) {
        return {room.value_or(std::min(lanes, size.width()))};
    }
    double natural = std::max(size.width() * std::max(0.25 * total, 0.42), 90 * total);
    if (scene.hasHeat()) {
        const auto strips = std::ranges::count(scene.plots, FigurePlots::Losses, &Plot::kind);
        const double share = std::max(0.57 - 0.05 * static_cast<double>(strips), 0.3);
        natural = std::max(0.2 * size.width(), 80.0) * total;
        lanes = room ? std::min({lanes + count, qRound(share * size.height()),
                                 std::max(*room - qRound(kLeastPlotHeight * total), *room / 2)})
                     : std::min(count * (spacing.line - 3), size.width() * 6 / 10);
    } else {
        lanes = std::min(lanes, room ? *room * 35 / 100 : qRound(natural / 2));
    }
    const double unit = (room ? *room - lanes : natural) / total;
    std::vector<int> heights(weights.size());
    std::ranges::transform(weights, heights.begin(), [&](double weight) {
        return std::max(weight > 0 ? static_cast<int>(weight * unit) : lanes, 1);
    });
    return heights;
}

int widestTick(const Axis& axis, const QFontMetrics& metrics) {
    int widest = 0;
    for (const QString& label : axis.ticks) {
        // QCustomPlot sets "2e-4" as a product, with a raised exponent.
        widest = std::max(widest, metrics.horizontalAdvance(QString(label).replace('e', "·10")));
    }
    return widest;
}

/// Gives every plot the same left and right edge, with room for all their labels.
void alignAreas(const Scene& scene, const ChartLook& look, const Spacing& spacing,
                ChartLayout& layout) {
    // The least widths keep the plots from jumping as labels come and go.
    int left = spacing.metrics.horizontalAdvance("0.001");
    int right = look.paper ? 18 : 12; // Half of the last step's number.
    const int most = layout.size.width() / 5;
    for (std::size_t index = 0; index < scene.plots.size(); ++index) {
        if (scene.plots[index].heat) {
            right = std::max(right, spacing.metrics.horizontalAdvance("0.005") +
                                        ChartLayout::kScaleWidth + 14);
        } else {
            left = std::max(left, widestTick(layout.plots[index].axis, spacing.metrics));
        }
        for (const Curve& curve : scene.plots[index].curves) {
            if (layout.plots[index].namesEnds && isNamed(curve)) {
                right = std::max(
                    right, std::min(spacing.metrics.horizontalAdvance(curve.name), most) + 10);
            }
        }
    }
    int labels = 0;
    for (const Lane& lane : scene.lanes) {
        labels = std::max(labels, std::min(spacing.metrics.horizontalAdvance(lane.label) + 2 +
                                               lane.node.depth * ChartLayout::kLaneIndent,
                                           most));
    }
    // On the screen, the arrows that open lanes lie before the labels.
    left = std::max(left, labels + (look.paper ? 0 : 4)) + spacing.edge + 8;
    layout.laneLabelsLeft = left - 6 - labels;
    const int width = std::max(layout.size.width() - left - right - spacing.edge / 2, 10);
    layout.span = {};
    for (PlotLayout& plot : layout.plots) {
        plot.area = {left, plot.area.top(), width, plot.area.height()};
        layout.span |= plot.area;
    }
}

/// Names that would collide move apart, around the mean height of their curves' ends.
void placeEnds(const Plot& plot, PlotLayout& layout, const Spacing& spacing, int right) {
    std::vector<std::pair<double, std::size_t>> wanted;
    for (std::size_t index = 0; layout.namesEnds && index < plot.curves.size(); ++index) {
        if (isNamed(plot.curves[index])) {
            wanted.emplace_back(layout.yOf(plot.curves[index].samples.back().value), index);
        }
    }
    std::ranges::sort(wanted);
    const int line = spacing.line - 1;
    std::vector<double> middles(wanted.size());
    std::ranges::transform(wanted, middles.begin(), [](const auto& one) { return one.first; });
    const int left = layout.area.right() + 8;
    for (const int top : spreadApart(middles, line, layout.area.top() - line / 2,
                                     layout.area.bottom() + line / 2)) {
        const std::size_t index = wanted[layout.ends.size()].second;
        const QString text =
            spacing.metrics.elidedText(plot.curves[index].name, Qt::ElideMiddle, right - left);
        layout.ends.push_back(
            {index, {left, top, spacing.metrics.horizontalAdvance(text), line}, text});
    }
}

/// Gives each plot its title, legend and height. `namesEnds` has been decided.
void stackPlots(const Scene& scene, const ChartLook& look, QSize size, int keyHeight,
                ChartLayout& layout) {
    const Spacing spacing(look);
    const QFontMetrics heading(look.heading);
    const int mostRows = look.paper ? 5 : (size.height() < 620 ? 1 : 2);
    std::vector<int> headers;
    for (std::size_t index = 0; index < scene.plots.size(); ++index) {
        const Plot& plot = scene.plots[index];
        PlotLayout& placed = layout.plots[index];
        placed = {
            .title = {spacing.edge, (spacing.header - spacing.line) / 2,
                      std::min(heading.horizontalAdvance(plot.title) + 2, size.width() * 9 / 10),
                      spacing.line},
            .namesEnds = placed.namesEnds};
        const int controls = index == 0 ? look.controlsWidth.first : look.controlsWidth.second;
        headers.push_back(layOutLegend(
            plot, placed, spacing, size.width() - spacing.edge - controls, size.width(), mostRows));
    }
    // On the screen the markers always have their row, so that nothing jumps at the first command.
    headers.front() += look.paper && scene.markers.empty() ? 0 : spacing.row;
    // On the screen the key lies above, so that it moves no lane when it comes and goes.
    headers.front() += look.paper ? 0 : std::exchange(keyHeight, 0);
    layout.title = {spacing.edge, spacing.edge / 2, size.width() - 2 * spacing.edge,
                    scene.title.isEmpty() ? 0 : spacing.header + spacing.line / 3};
    int top = spacing.edge / 2 + layout.title.height();
    const int frame = std::accumulate(headers.begin(), headers.end(), top) + spacing.footer +
                      keyHeight + spacing.gap * static_cast<int>(headers.size() - 1);
    const std::vector<int> heights = areaHeights(
        scene, spacing,
        size.height() > 0 ? std::optional(std::max(size.height() - frame, 30)) : std::nullopt,
        size);
    for (std::size_t index = 0; index < scene.plots.size(); ++index) {
        PlotLayout& placed = layout.plots[index];
        placed.title.translate(0, top);
        placed.more.rect.translate(0, top);
        for (PlacedText& entry : placed.legend) {
            entry.rect.translate(0, top);
        }
        placed.area = {0, top + headers[index], 1, heights[index]};
        top += headers[index] + heights[index] + spacing.gap;
    }
    layout.size.setHeight(size.height() > 0 ? size.height()
                                            : top - spacing.gap + spacing.footer + keyHeight);
}

/// Places the plots, and gives them their axes.
void placePlots(const Scene& scene, const ChartLook& look, QSize size, int keyHeight,
                ChartLayout& layout) {
    const Spacing spacing(look);
    // Names that do not fit beside their plot go into its legend, which leaves the others less
    // room.
    for (bool settled = false; !settled;) {
        stackPlots(scene, look, size, keyHeight, layout);
        settled = true;
        for (std::size_t index = 0; index < scene.plots.size(); ++index) {
            PlotLayout& placed = layout.plots[index];
            int names = 0;
            int widest = 0;
            for (const Curve& curve : scene.plots[index].curves) {
                names += isNamed(curve) ? 1 : 0;
                widest = std::max(widest, spacing.metrics.horizontalAdvance(curve.name));
            }
            if (placed.namesEnds && ((names - 1) * (spacing.line - 1) >= placed.area.height() ||
                                     widest > size.width() / 5)) {
                placed.namesEnds = settled = false;
            }
        }
    }
    for (std::size_t index = 0; index < scene.plots.size(); ++index) {
        const Plot& plot = scene.plots[index];
        PlotLayout& placed = layout.plots[index];
        if (plot.heat ? plot.extent.log
                      : plot.kind != FigurePlots::Timeline && plot.hint.isEmpty()) {
            placed.axis = valueAxis(
                plot.extent, std::clamp(placed.area.height() * 2 / (3 * spacing.line), 2, 7));
            thinTicks(placed.axis, 0.8 * spacing.line / placed.area.height());
        }
    }
    alignAreas(scene, look, spacing, layout);
    const int tickRoom =
        spacing.metrics.horizontalAdvance(QString::number(qRound64(scene.steps.to)));
    layout.steps = stepAxis(
        scene.steps, std::clamp(layout.span.width() / (tickRoom + 2 * spacing.line + 4), 1, 10));
}

} // namespace

ChartLook screenLook() {
    return {theme(), smallFont(), headingFont()};
}

ChartLook paperLook(bool small) {
    // Sizes in pixels and no hinting give the same text on every device.
    QFont font(QFontDatabase::hasFamily("Inter") ? "Inter" : QApplication::font().family());
    font.setPixelSize(small ? 9 : 11);
    font.setHintingPreference(QFont::PreferNoHinting);
    font.setStyleStrategy(QFont::NoSubpixelAntialias);
    QFont heading = font;
    heading.setPixelSize(font.pixelSize() + 1);
    heading.setWeight(QFont::DemiBold);
    Theme colors = lightTheme();
    colors.muted = mixed(colors.muted, colors.text, 0.45);
    colors.grid = mixed(colors.grid, colors.border, 0.3);
    return {colors, font, heading, true, small ? 0 : 3};
}

double PlotLayout::yOf(double value) const {
    // QCustomPlot puts the low end on the last row of pixels.
    return area.bottom() - axis.shareOf(value) * area.height();
}

double ChartLayout::xOf(double step) const {
    return span.left() + steps.shareOf(step) * span.width();
}

double ChartLayout::stepAt(double x) const {
    return std::lerp(steps.low, steps.high, (x - span.left()) / std::max(span.width(), 1));
}

QRectF ChartLayout::laneRect(std::size_t lane) const {
    const QRect& area = plots.back().area;
    const double pitch = area.height() / static_cast<double>(std::max<std::size_t>(laneCount, 1));
    return {static_cast<double>(area.left()), area.top() + pitch * static_cast<double>(lane),
            static_cast<double>(area.width()),
            heat ? pitch : pitch - std::floor(std::min(pitch / 4.5, 5.0))};
}

std::optional<std::size_t> ChartLayout::laneAt(QPoint point) const {
    const QRect area = laneCount > 0 ? plots.back().area : QRect();
    if (point.y() < area.top() || point.y() > area.bottom()) {
        return {};
    }
    return static_cast<std::size_t>(point.y() - area.top()) * laneCount /
           static_cast<std::size_t>(area.height());
}

ChartLayout layOutChart(const Scene& scene, const ChartLook& look, QSize size) {
    ChartLayout layout{.size = size, .laneCount = scene.lanes.size(), .heat = scene.hasHeat()};
    if (scene.plots.empty()) {
        return layout;
    }
    const Spacing spacing(look);
    for (const Plot& plot : scene.plots) {
        // Only a legend shows which dashes are whose.
        const auto dashed = [](const Curve& curve) { return curve.stroke.dashes > 0; };
        layout.plots.push_back({.namesEnds = size.width() >= kLeastWidthForEnds &&
                                             std::ranges::none_of(plot.curves, dashed)});
    }
    // The key takes its room from the plots, whose names and ticks may then need another width.
    const int mostKey = size.height() > 0 ? size.height() / (look.paper ? 3 : 8) : 4 * size.width();
    int keyHeight = 0;
    for (int wanted = 0; layout.span.isNull() || wanted > keyHeight;) {
        placePlots(scene, look, size, keyHeight = wanted, layout);
        wanted = layOutMarkers(scene, look, mostKey, layout);
    }
    for (PlacedText& entry : layout.key) {
        entry.rect.translate(0, look.paper ? layout.span.bottom() + spacing.footer + 1
                                           : layout.span.top() - spacing.row - keyHeight - 4);
    }
    // A small figure has the word beside the numbers.
    layout.stepTitle =
        look.padding == 0
            ? QRect(0, layout.span.bottom() + 4, layout.span.left() - spacing.line, spacing.line)
            : QRect(layout.span.left(), layout.span.bottom() + spacing.line + 8,
                    layout.span.width(), spacing.line);
    layout.crowded = scene.markers.size() > kMostMarkerLines;
    for (std::size_t index = 0; index < scene.plots.size(); ++index) {
        placeEnds(scene.plots[index], layout.plots[index], spacing,
                  size.width() - spacing.edge / 2);
    }
    return layout;
}

} // namespace thaw
