#include "ui/plots/chart_layout.h"

#include <QApplication>
#include <QFontDatabase>
#include <QFontMetrics>

#include <algorithm>
#include <numeric>

namespace thaw {

namespace {

constexpr int kLegendGap = 14;
constexpr int kLongestName = 190;
constexpr int kLongestLabel = 240;
constexpr int kLeastWidthForEnds = 440;
constexpr std::size_t kMostMarkerLines = 40;

/// Sizes that follow from the font.
struct Spacing {
    explicit Spacing(const ChartLook& look)
        : metrics(look.font), line(metrics.height()), edge(look.paper ? 4 : 14),
          header(line + (look.paper ? 4 : 6)), row(line + 3), gap(look.paper ? 12 : 8),
          footer(2 * line + (look.paper ? 10 : 18)) {}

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
        if (layout.namesEnds) {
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
              beside ? (spacing.header - spacing.row) / 2 : spacing.header - 3);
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

/// Shares out `room`, or without any, gives each plot the height that suits `width`.
std::vector<int> areaHeights(const Scene& scene, const Spacing& spacing, std::optional<int> room,
                             int width) {
    std::vector<double> weights;
    for (const Plot& plot : scene.plots) {
        const bool main = weights.empty() || plot.kind == FigurePlots::Gradients;
        weights.push_back(plot.kind == FigurePlots::Timeline ? 0 : (main ? 1 : 0.65));
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    const auto count = static_cast<int>(std::max<std::size_t>(scene.lanes.size(), 1));
    int lanes = weights.back() > 0 ? 0 : count * (spacing.line + (count <= 6 ? 4 : 0));
    if (total == 0) {
        return {room.value_or(std::min(lanes, width))};
    }
    const double natural = std::max(width * std::max(0.25 * total, 0.42), 90 * total);
    lanes = std::min(lanes, room ? *room * 35 / 100 : qRound(natural / 2));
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
    int right = look.paper ? 14 : 10;
    const int most = layout.size.width() / 5;
    for (std::size_t index = 0; index < scene.plots.size(); ++index) {
        left = std::max(left, widestTick(layout.plots[index].axis, spacing.metrics));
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
    struct Pile {
        int count = 0;
        double sum = 0;
        int top = 0;
    };
    std::vector<Pile> piles;
    for (const auto& one : wanted) {
        Pile pile{1, one.first};
        while (true) {
            const int height = pile.count * line;
            pile.top = std::min(
                std::max(qRound(pile.sum / pile.count) - height / 2, layout.area.top() - line / 2),
                layout.area.bottom() + line / 2 - height);
            if (piles.empty() || piles.back().top + piles.back().count * line <= pile.top) {
                break;
            }
            pile = {pile.count + piles.back().count, pile.sum + piles.back().sum};
            piles.pop_back();
        }
        piles.push_back(pile);
    }
    const int left = layout.area.right() + 8;
    for (const Pile& pile : piles) {
        for (int row = 0; row < pile.count; ++row) {
            const std::size_t index = wanted[layout.ends.size()].second;
            const QString text =
                spacing.metrics.elidedText(plot.curves[index].name, Qt::ElideMiddle, right - left);
            layout.ends.push_back(
                {index,
                 {left, pile.top + row * line, spacing.metrics.horizontalAdvance(text), line},
                 text});
        }
    }
}

/// The newest get their place first, on the right of their lines. A label that finds no room is
/// shortened, or else left to the crosshair. Only the newest may move to the left of its line.
void placeMarkerLabels(const Scene& scene, const Spacing& spacing, ChartLayout& layout) {
    int free = layout.size.width() - 2;
    const std::size_t oldest = layout.crowded ? scene.markers.size() - 1 : 0;
    for (std::size_t index = scene.markers.size(); index-- > oldest;) {
        const Marker& marker = scene.markers[index];
        const int x = qRound(layout.xOf(marker.step));
        const auto widthOf = [&](const QString& text) {
            return spacing.metrics.horizontalAdvance(text) + 4;
        };
        QString text =
            spacing.metrics.elidedText(marker.labels.front(), Qt::ElideRight, kLongestLabel);
        int left = x + 1;
        if (index > oldest && marker.muted && !scene.markers[index - 1].muted &&
            layout.xOf(scene.markers[index - 1].step) +
                    widthOf(scene.markers[index - 1].labels.back()) + 4 >
                x) {
            continue; // It would leave the command before it without any label.
        }
        if (left + widthOf(text) > free) {
            const auto shorter = std::ranges::find_if(
                marker.labels, [&](const QString& label) { return left + widthOf(label) <= free; });
            const double before = index > 0 ? layout.xOf(scene.markers[index - 1].step) : 0;
            if (layout.markerLabels.empty() && (layout.crowded || x - before > 2 * widthOf(text))) {
                left = std::max(x - widthOf(text), 0);
            } else if (shorter != marker.labels.end()) {
                text = *shorter;
            } else if (free - left > 4 * spacing.line) {
                text = spacing.metrics.elidedText(text, Qt::ElideRight, free - left - 4);
            } else {
                continue;
            }
        }
        layout.markerLabels.push_back(
            {index,
             {left, layout.span.top() - spacing.row - 2, widthOf(text), spacing.line},
             text});
        free = std::min(left, x) - 3;
    }
}

/// Gives each plot its title, legend and height. `namesEnds` has been decided.
void stackPlots(const Scene& scene, const ChartLook& look, QSize size, ChartLayout& layout) {
    const Spacing spacing(look);
    const QFontMetrics heading(look.heading);
    const int mostRows = look.paper ? 5 : (size.height() < 620 ? 1 : 2);
    std::vector<int> headers;
    for (std::size_t index = 0; index < scene.plots.size(); ++index) {
        const Plot& plot = scene.plots[index];
        PlotLayout& placed = layout.plots[index];
        placed = {.title = {spacing.edge, 3, heading.horizontalAdvance(plot.title) + 2,
                            spacing.header - 6},
                  .namesEnds = placed.namesEnds};
        const int controls = index == 0 ? look.controlsWidth.first : look.controlsWidth.second;
        headers.push_back(layOutLegend(
            plot, placed, spacing, size.width() - spacing.edge - controls, size.width(), mostRows));
    }
    // On the screen the markers always have their row, so that nothing jumps at the first command.
    headers.front() += look.paper && scene.markers.empty() ? 0 : spacing.row;
    const int frame = std::accumulate(headers.begin(), headers.end(), spacing.edge / 2) +
                      spacing.footer + spacing.gap * static_cast<int>(headers.size() - 1);
    const std::vector<int> heights = areaHeights(
        scene, spacing,
        size.height() > 0 ? std::optional(std::max(size.height() - frame, 30)) : std::nullopt,
        size.width());
    int top = spacing.edge / 2;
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
    layout.size.setHeight(size.height() > 0 ? size.height() : top - spacing.gap + spacing.footer);
}

} // namespace

ChartLook screenLook() {
    return {theme(), smallFont(), headingFont()};
}

ChartLook paperLook() {
    // Sizes in pixels and no hinting give the same text on every device.
    QFont font(QFontDatabase::hasFamily("Inter") ? "Inter" : QApplication::font().family());
    font.setPixelSize(11);
    font.setHintingPreference(QFont::PreferNoHinting);
    font.setStyleStrategy(QFont::NoSubpixelAntialias);
    QFont heading = font;
    heading.setPixelSize(12);
    heading.setWeight(QFont::DemiBold);
    Theme colors = lightTheme();
    colors.muted = mixed(colors.muted, colors.text, 0.45);
    colors.grid = mixed(colors.grid, colors.border, 0.3);
    return {colors, font, heading, true};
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
            static_cast<double>(area.width()), pitch - std::floor(std::min(pitch / 4.5, 5.0))};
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
    ChartLayout layout{.size = size, .laneCount = scene.lanes.size()};
    if (scene.plots.empty()) {
        return layout;
    }
    const Spacing spacing(look);
    layout.plots.resize(scene.plots.size(), {.namesEnds = size.width() >= kLeastWidthForEnds});
    // Names that do not fit beside their plot go into its legend, which leaves the others less
    // room.
    for (bool settled = false; !settled;) {
        stackPlots(scene, look, size, layout);
        settled = true;
        for (std::size_t index = 0; index < scene.plots.size(); ++index) {
            PlotLayout& placed = layout.plots[index];
            const auto names = std::ranges::count_if(scene.plots[index].curves, isNamed);
            if (placed.namesEnds && (names - 1) * (spacing.line - 1) >= placed.area.height()) {
                placed.namesEnds = settled = false;
            }
        }
    }
    for (std::size_t index = 0; index < scene.plots.size(); ++index) {
        const Plot& plot = scene.plots[index];
        PlotLayout& placed = layout.plots[index];
        if (plot.kind != FigurePlots::Timeline && plot.hint.isEmpty()) {
            placed.axis = valueAxis(
                plot.extent, std::clamp(placed.area.height() * 2 / (3 * spacing.line), 2, 7));
        }
    }
    alignAreas(scene, look, spacing, layout);
    const int tickRoom =
        spacing.metrics.horizontalAdvance(QString::number(qRound64(scene.steps.to)));
    layout.steps = stepAxis(scene.steps, std::clamp(layout.span.width() / (tickRoom + 34), 1, 10));
    layout.stepTitle = {layout.span.left(), layout.span.bottom() + spacing.line + 8,
                        layout.span.width(), spacing.line};
    layout.crowded = scene.markers.size() > kMostMarkerLines;
    for (std::size_t index = 0; index < scene.plots.size(); ++index) {
        placeEnds(scene.plots[index], layout.plots[index], spacing,
                  size.width() - spacing.edge / 2);
    }
    placeMarkerLabels(scene, spacing, layout);
    return layout;
}

} // namespace thaw
