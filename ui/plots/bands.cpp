#include "ui/plots/bands.h"

#include <QPainter>

#include <algorithm>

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
        if (previousX >= 0) {
            // Neighbours meet half way, as the line between them would.
            cover(previousX, x, (previous.top + own.top) / 2, (previous.bottom + own.bottom) / 2);
        }
        previousX = x;
        previous = own;
    }
    return columns;
}

/// Qt takes time with the square of the corners to fill a ragged polygon, so on the screen bands
/// are blended a column at a time.
void blendBand(QImage& image, const std::vector<BandColumn>& columns, QColor color) {
    color.setAlpha(kBandOpacity);
    const QRgb source = qPremultiply(color.rgba());
    constexpr std::uint32_t kEveryOtherByte = 0x00FF00FF;
    constexpr std::uint32_t kKept = 256 - kBandOpacity - 1;
    auto* const pixels = reinterpret_cast<QRgb*>(image.bits());
    const qsizetype stride = image.bytesPerLine() / qsizetype{sizeof(QRgb)};
    for (qsizetype x = 0; const BandColumn& column : columns) {
        for (int y = column.top; y <= column.bottom; ++y) {
            QRgb& pixel = pixels[y * stride + x];
            pixel = source + ((((pixel & kEveryOtherByte) * kKept) >> 8) & kEveryOtherByte) +
                    ((((pixel >> 8) & kEveryOtherByte) * kKept) & ~kEveryOtherByte);
        }
        ++x;
    }
}

void paintBandOutlines(QPainter& painter, const ChartLayout& layout, const PlotLayout& plot,
                       const Curve& curve) {
    QColor color = curve.stroke.color;
    color.setAlpha(kBandOpacity);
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
        QImage image(placed.area.size(), QImage::Format_ARGB32_Premultiplied);
        image.fill(Qt::transparent);
        for (const Curve* curve : curves) {
            blendBand(image, bandColumns(frame.layout, placed, *curve), curve->stroke.color);
        }
        painter.drawImage(placed.area, image);
    }
}

} // namespace thaw
