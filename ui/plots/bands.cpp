#include "ui/plots/bands.h"

#include "core/base/error.h"

#include <QPainter>

#include <algorithm>
#include <bit>
#include <span>

namespace thaw {

namespace {

constexpr std::uint32_t kBandOpacity = 32; // Of 256.

/// The rows that a band covers in one column of pixels.
struct BandColumn {
    int top = std::numeric_limits<int>::max();
    int bottom = -1;
};

std::vector<BandColumn> bandColumns(const ChartLayout& layout, const PlotLayout& plot,
                                    const Curve& curve) {
    const QRect& area = plot.area;
    std::vector<BandColumn> columns(static_cast<std::size_t>(area.width()));
    const auto rowOf = [&](double value) {
        return std::clamp(qRound(plot.yOf(value)) - area.top(), 0, area.height() - 1);
    };
    const auto cover = [&](int from, int to, int top, int bottom) {
        for (int x = from; x <= to; ++x) {
            BandColumn& column = columns[static_cast<std::size_t>(x)];
            column = {std::min(column.top, top), std::max(column.bottom, bottom)};
        }
    };
    int previousX = -1;
    BandColumn previous;
    for (const Sample& sample : curve.samples) {
        if (sample.isGap()) {
            previousX = -1;
            continue;
        }
        const int x = std::clamp(static_cast<int>(layout.xOf(sample.step)) - area.left(), 0,
                                 area.width() - 1);
        const BandColumn own{rowOf(sample.high), rowOf(sample.low)};
        cover(x, x, own.top, own.bottom);
        for (int between = previousX + 1; curve.band && previousX >= 0 && between < x; ++between) {
            const double share = static_cast<double>(between - previousX) / (x - previousX);
            cover(between, between, qRound(std::lerp(previous.top, own.top, share)),
                  qRound(std::lerp(previous.bottom, own.bottom, share)));
        }
        if (previousX >= 0 && !curve.band) {
            // Neighbours meet half way, as the line between them would.
            cover(previousX, x, (previous.top + own.top) / 2, (previous.bottom + own.bottom) / 2);
        }
        previousX = x;
        previous = own;
    }
    return columns;
}

/// The colour of the bands whose bits are set, one over the other.
QRgb blendedBands(std::uint32_t bands, std::span<const QRgb> colors) {
    constexpr std::uint32_t kEveryOtherByte = 0x00FF00FF;
    constexpr std::uint32_t kKept = 256 - kBandOpacity - 1;
    QRgb pixel = 0;
    for (; bands != 0; bands &= bands - 1) {
        pixel = colors[std::countr_zero(bands)] +
                ((((pixel & kEveryOtherByte) * kKept) >> 8) & kEveryOtherByte) +
                ((((pixel >> 8) & kEveryOtherByte) * kKept) & ~kEveryOtherByte);
    }
    return pixel;
}

/// Qt takes time with the square of the corners to fill a ragged polygon. So on the screen each row
/// of pixels is a copy of the one above, but where a band begins or ends.
QImage imageOfBands(const ChartLayout& layout, const PlotLayout& plot,
                    const std::vector<const Curve*>& curves) {
    THAW_ASSERT(curves.size() <= 32);
    const QSize size = plot.area.size();
    std::vector<std::vector<std::pair<int, std::uint32_t>>> edges(size.height() + 1); // By row.
    std::vector<QRgb> colors;
    for (const Curve* curve : curves) {
        for (int x = 0; const BandColumn& column : bandColumns(layout, plot, *curve)) {
            if (column.top <= column.bottom) {
                edges[column.top].emplace_back(x, 1U << colors.size());
                edges[column.bottom + 1].emplace_back(x, 1U << colors.size());
            }
            ++x;
        }
        colors.push_back(qPremultiply((curve->stroke.color.rgb() & RGB_MASK) | kBandOpacity << 24));
    }
    QImage image(size, QImage::Format_ARGB32_Premultiplied);
    std::vector<std::uint32_t> bands(size.width());
    std::vector<QRgb> row(size.width());
    for (int y = 0; y < size.height(); ++y) {
        for (const auto& [x, band] : edges[y]) {
            row[x] = blendedBands(bands[x] ^= band, colors);
        }
        std::ranges::copy(row, reinterpret_cast<QRgb*>(image.scanLine(y)));
    }
    return image;
}

void paintBandOutlines(QPainter& painter, const ChartLayout& layout, const PlotLayout& plot,
                       const Curve& curve) {
    QColor color = curve.stroke.color;
    color.setAlpha(static_cast<int>(curve.band ? 3 * kBandOpacity / 2 : kBandOpacity));
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(color);
    QPolygonF outline;
    for (const Sample& sample : curve.samples) {
        if (!sample.isGap()) {
            outline.append({layout.xOf(sample.step), plot.yOf(sample.high)});
            outline.prepend({layout.xOf(sample.step), plot.yOf(sample.low)});
        }
        if (sample.isGap() || &sample == &curve.samples.back()) {
            painter.drawPolygon(std::exchange(outline, {}));
        }
    }
}

} // namespace

bool rawIsBand(const ChartFrame& frame) {
    return frame.look.paper ? frame.scene.bucket >= 4
                            : 2 * frame.scene.steps.span() > frame.layout.span.width();
}

void paintBands(QPainter& painter, const ChartFrame& frame, std::size_t plot,
                const std::vector<const Curve*>& curves) {
    const PlotLayout& placed = frame.layout.plots.at(plot);
    if (frame.look.paper) {
        for (const Curve* curve : curves) {
            paintBandOutlines(painter, frame.layout, placed, *curve);
        }
    } else if (!curves.empty() && !placed.area.isEmpty()) {
        painter.drawImage(placed.area, imageOfBands(frame.layout, placed, curves));
    }
}

} // namespace thaw
