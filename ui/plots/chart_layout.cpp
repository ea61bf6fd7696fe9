#include "ui/plots/chart_layout.h"

#include <QApplication>
#include <QFontDatabase>
#include <QFontMetrics>

#include <algorithm>

namespace thaw {

namespace {

constexpr int kLegendGap = 14;
constexpr int kLongestName = 190;
constexpr int kLongestLabel = 340;
constexpr std::size_t kMostMarkerLines = 40;

/// Sizes that follow from the font.
struct Spacing {
    explicit Spacing(const ChartLook& look)
        : metrics(look.font), line(metrics.height()), edge(look.paper ? 4 : 14),
          header(line + (look.paper ? 6 : 12)), row(line + 3), gap(look.paper ? 12 : 10),
          footer(2 * line + (look.paper ? 10 : 18)) {}

    QFontMetrics metrics;
    int line;
    int edge;
    int header;
    int row; ///< Of the legend.
    int gap; ///< Below a plot.
    int footer;
};

/// Beside the title if it fits there, and else in rows below it, with the top at 0. Returns the
/// height of the header.
int layOutLegend(const Plot& plot, PlotLayout& layout, const Spacing& spacing, int inlineLeft,
                 int inlineRight, int width, int mostRows) {
    int total = 0;
    for (std::size_t index = 0; index < plot.legend.size(); ++index) {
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
    const bool beside = afterTitle + total - kLegendGap <= inlineRight;
    QPoint at(beside ? std::min(inlineLeft, inlineRight - total + kLegendGap) : spacing.edge,
              beside ? (spacing.header - spacing.row) / 2 : spacing.header - 3);
    const int moreWidth = spacing.metrics.horizontalAdvance("and 999 more") + 4;
    int rows = beside ? 0 : 1;
    for (std::size_t index = 0; index < layout.legend.size(); ++index) {
        QRect& rect = layout.legend[index].rect;
        const auto fits = [&] {
            const bool last = rows == mostRows && index + 1 < plot.legend.size();
            return beside || at.x() + rect.width() + (last ? moreWidth + kLegendGap : 0) <=
                                 width - spacing.edge;
        };
        if (!fits() && rows < mostRows) {
            at = {spacing.edge, at.y() + spacing.row};
            ++rows;
        }
        if (!fits()) {
            layout.more = {index, QRect(at, QSize(moreWidth, spacing.row)),
                           QStringLiteral("and %1 more").arg(plot.legend.size() - index)};
            layout.legend.resize(index);
            break;
        }
        rect.moveTopLeft(at);
        at.rx() += rect.width() + kLegendGap;
    }
    return spacing.header + rows * spacing.row + spacing.line / 2;
}

/// Returns the height of each header.
std::array<int, kPlotCount> layOutHeaders(const Scene& scene, const ChartLook& look,
                                          const Spacing& spacing, ChartLayout& layout) {
    const QFontMetrics heading(look.heading);
    int inlineLeft = 0;
    for (std::size_t index = 0; index < kPlotCount; ++index) {
        if (scene.plots.at(index).shown) {
            QRect& title = layout.plots.at(index).title;
            title = {spacing.edge, 3, heading.horizontalAdvance(scene.plots.at(index).title) + 2,
                     spacing.header - 6};
            inlineLeft = std::max(inlineLeft, title.right() + 2 * kLegendGap);
        }
    }
    const int width = layout.size.width();
    const int mostRows = look.paper ? 5 : (layout.size.height() < 620 ? 1 : 2);
    std::array<int, kPlotCount> heights{};
    for (std::size_t index = 0; index < kPlotCount; ++index) {
        if (scene.plots.at(index).shown) {
            const int right = width - spacing.edge - look.controlsWidth.at(index);
            heights.at(index) = layOutLegend(scene.plots.at(index), layout.plots.at(index), spacing,
                                             inlineLeft, right, width, mostRows);
        }
    }
    return heights;
}

int lanesHeight(const Scene& scene, const Spacing& spacing) {
    const int lane = scene.lanes.size() <= 6 ? spacing.line + 5 : spacing.line;
    return lane * static_cast<int>(std::max<std::size_t>(scene.lanes.size(), 1));
}

/// Shares out the height that the headers leave.
std::array<int, kPlotCount> areaHeights(const Scene& scene, const Spacing& spacing, int room) {
    const auto& [losses, gradients, timeline] = scene.plots;
    if (!losses.shown || !gradients.shown) {
        return {losses.shown ? room : 0, gradients.shown ? room : 0, timeline.shown ? room : 0};
    }
    const int lanes = std::min(lanesHeight(scene, spacing), room * 3 / 10);
    const int first = (room - lanes) * 55 / 100;
    return {first, room - lanes - first, lanes};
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
    const int titleWidth = look.paper ? spacing.line + 4 : 0;
    for (const PlotLayout& plot : layout.plots) {
        left = std::max(left, widestTick(plot.left, spacing.metrics));
        if (plot.right) {
            right = std::max({right, widestTick(*plot.right, spacing.metrics) + 8 + titleWidth,
                              spacing.metrics.horizontalAdvance("100%") + 8});
        }
    }
    for (const Lane& lane : scene.lanes) {
        left = std::max(left, std::min(spacing.metrics.horizontalAdvance(lane.label) + 1,
                                       layout.size.width() / 7));
    }
    left += spacing.edge + titleWidth + 8;
    const int width = std::max(layout.size.width() - left - right - spacing.edge, 10);
    for (std::size_t index = 0; index < kPlotCount; ++index) {
        if (scene.plots.at(index).shown) {
            QRect& area = layout.plots.at(index).area;
            area = {left, area.top(), width, area.height()};
            layout.span |= area;
        }
    }
}

/// The newest get their place first. A label lies above the plots, where it covers no curve: on
/// the right of its line in the lowest row that is free, or else on the left. One that finds no
/// place is left to the crosshair. Returns how many of the rows are used.
int placeMarkerLabels(const Scene& scene, const Spacing& spacing, ChartLayout& layout) {
    const QRect& span = layout.span;
    const int rows = layout.markerRows;
    int used = 0;
    const std::size_t oldest = layout.crowded ? scene.markers.size() - 1 : 0;
    for (std::size_t index = scene.markers.size(); index-- > oldest;) {
        const int x = qRound(layout.xOf(scene.markers[index].step));
        const int room = std::min(std::max(x - span.left(), span.right() - x) - 10, kLongestLabel);
        const QString text =
            spacing.metrics.elidedText(scene.markers[index].label, Qt::ElideRight, room);
        const int width = spacing.metrics.horizontalAdvance(text) + 7;
        for (int place = 0; place < 2 * rows; ++place) {
            const int row = place % rows + 1;
            const QRect rect(place < rows ? x + 2 : x - 1 - width,
                             span.top() - row * spacing.row - 2, width, spacing.line + 1);
            const auto collides = [&](const PlacedText& other) {
                return other.rect.adjusted(-3, 0, 3, 0).intersects(rect);
            };
            if (rect.left() >= span.left() && rect.right() <= span.right() &&
                std::ranges::none_of(layout.markerLabels, collides)) {
                layout.markerLabels.push_back({index, rect, text});
                used = std::max(used, row);
                break;
            }
        }
    }
    return used;
}

/// The height of everything but the plots' areas.
int frameHeight(int markerRows, const Spacing& spacing,
                const std::array<int, kPlotCount>& headers) {
    int height = spacing.edge / 2 + spacing.footer - spacing.gap + markerRows * spacing.row;
    for (const int header : headers) {
        height += header > 0 ? header + spacing.gap : 0;
    }
    return height;
}

/// All but the labels of the markers, for which it leaves that many rows.
ChartLayout layOutPlots(const Scene& scene, const ChartLook& look, QSize size, int markerRows) {
    ChartLayout layout{.size = size, .laneCount = scene.lanes.size(), .markerRows = markerRows};
    const Spacing spacing(look);
    const auto headers = layOutHeaders(scene, look, spacing, layout);
    const auto heights = areaHeights(
        scene, spacing, std::max(size.height() - frameHeight(markerRows, spacing, headers), 30));
    int markerRoom = markerRows * spacing.row;
    int top = spacing.edge / 2;
    for (std::size_t index = 0; index < kPlotCount; ++index) {
        const Plot& plot = scene.plots.at(index);
        PlotLayout& placed = layout.plots.at(index);
        if (!plot.shown) {
            continue;
        }
        placed.title.translate(0, top);
        placed.more.rect.translate(0, top);
        for (PlacedText& entry : placed.legend) {
            entry.rect.translate(0, top);
        }
        top += headers.at(index) + std::exchange(markerRoom, 0);
        placed.area = {0, top, 1, heights.at(index)};
        top += heights.at(index) + spacing.gap;
        const int intervals = std::clamp(heights.at(index) / (2 * spacing.line), 2, 8);
        if (index != kTimelinePlot && plot.hint.isEmpty()) {
            placed.left = valueAxis(plot.left, intervals);
            placed.right =
                plot.right ? std::optional(valueAxis(*plot.right, intervals)) : std::nullopt;
        } else if (index != kTimelinePlot) {
            placed.left.ticks = {{0, {}}, {1 / 3.0, {}}, {2 / 3.0, {}}, {1, {}}};
        }
    }
    alignAreas(scene, look, spacing, layout);
    const int tickRoom =
        spacing.metrics.horizontalAdvance(QString::number(qRound64(scene.steps.to)));
    layout.steps = stepAxis(scene.steps, std::clamp(layout.span.width() / (tickRoom + 44), 1, 10));
    layout.stepTitle = {layout.span.left(), layout.span.bottom() + spacing.line + 8,
                        layout.span.width(), spacing.line};
    layout.crowded = scene.markers.size() > kMostMarkerLines;
    return layout;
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

double PlotLayout::yOf(double value, bool onRight) const {
    // QCustomPlot puts the low end on the last row of pixels.
    return area.bottom() - (onRight && right ? *right : left).shareOf(value) * area.height();
}

double ChartLayout::xOf(double step) const {
    return span.left() + steps.shareOf(step) * span.width();
}

double ChartLayout::stepAt(double x) const {
    return std::lerp(steps.low, steps.high, (x - span.left()) / std::max(span.width(), 1));
}

QRectF ChartLayout::laneRect(std::size_t lane) const {
    const QRect& area = plots[kTimelinePlot].area;
    const double pitch = area.height() / static_cast<double>(std::max<std::size_t>(laneCount, 1));
    return {static_cast<double>(area.left()), area.top() + pitch * static_cast<double>(lane),
            static_cast<double>(area.width()), pitch - std::floor(std::min(pitch / 4.5, 5.0))};
}

std::optional<std::size_t> ChartLayout::laneAt(QPoint point) const {
    const QRect& area = plots[kTimelinePlot].area;
    if (laneCount == 0 || point.y() < area.top() || point.y() > area.bottom()) {
        return {};
    }
    return static_cast<std::size_t>(point.y() - area.top()) * laneCount /
           static_cast<std::size_t>(area.height());
}

ChartLayout layOutChart(const Scene& scene, const ChartLook& look, QSize size) {
    if (std::ranges::none_of(scene.plots, &Plot::shown)) {
        return {.size = size};
    }
    const Spacing spacing(look);
    // On the screen there is always a row, so that the plots do not jump at the first command.
    const int least = look.paper ? 0 : 1;
    const int most = std::clamp(size.height() / (look.paper ? 2 * spacing.row : 200), 1, 4);
    ChartLayout layout = layOutPlots(
        scene, look, size, std::clamp(static_cast<int>(scene.markers.size()), least, most));
    if (const int rows = std::max(placeMarkerLabels(scene, spacing, layout), least);
        rows < layout.markerRows) {
        layout = layOutPlots(scene, look, size, rows);
        placeMarkerLabels(scene, spacing, layout);
    }
    return layout;
}

int fittingHeight(const Scene& scene, const ChartLook& look, int width) {
    const Spacing spacing(look);
    ChartLayout layout{.size = {width, width}};
    const int frame = frameHeight(layOutChart(scene, look, layout.size).markerRows, spacing,
                                  layOutHeaders(scene, look, spacing, layout));
    const auto& [losses, gradients, timeline] = scene.plots;
    if (losses.shown && gradients.shown) {
        return frame + std::max(width * 6 / 10, 240) +
               std::min(lanesHeight(scene, spacing), width / 4);
    }
    return frame + (timeline.shown ? std::min(lanesHeight(scene, spacing), width)
                                   : std::max(width * 45 / 100, 140));
}

} // namespace thaw
