#include "ui/plots/lane_painting.h"

#include "ui/kit/painting.h"

#include <QPainter>

#include <algorithm>

namespace thaw {

namespace {

constexpr int kHatchPitch = 7;
constexpr int kLeastRowFont = 9; // In pixels.

QColor hatchGround(const Theme& colors) {
    return mixed(colors.card, colors.frozenRow, 0.6);
}

/// A hundred rows of lines would take a whole frame's time on the screen.
QBrush hatchBrush(const Theme& colors, double ratio) {
    const int side = qRound(8 * kHatchPitch * ratio);
    QImage tile(side, side, QImage::Format_RGB32);
    QPainter painter(&tile);
    painter.scale(side / (8.0 * kHatchPitch), side / (8.0 * kHatchPitch));
    paintHatch(painter, QRectF(-2, -2, 9 * kHatchPitch, 9 * kHatchPitch), colors);
    painter.end();
    tile.setDevicePixelRatio(ratio);
    return {tile};
}

void paintLane(QPainter& painter, const ChartFrame& frame, const Lane& lane, const QRectF& rect,
               const QBrush& hatch) {
    const Theme& colors = frame.look.colors;
    const auto partOf = [&](const StepRange& steps) {
        const double left = edgeOf(frame, steps.from);
        return QRectF(left, rect.top(), std::max(edgeOf(frame, steps.to) - left, 0.7),
                      rect.height());
    };
    // Steps that the run has not reached are paler than those in which it waited.
    painter.fillRect(rect, mixed(colors.grid, colors.card, 0.6));
    if (lane.steps.span() > 0) {
        painter.fillRect(partOf(lane.steps), colors.grid);
    }
    const QFontMetrics metrics(frame.look.font);
    QRectF word(0, 0, metrics.horizontalAdvance("frozen") + 8, rect.height());
    for (const StepRange& steps : lane.frozen) {
        const QRectF part = partOf(steps);
        if (frame.look.paper) {
            paintHatch(painter, part, colors);
        } else {
            painter.fillRect(part, hatch);
        }
        if (!frame.scene.hasHeat() && part.width() > 1.5 * word.width() &&
            rect.height() >= metrics.ascent() - 1) {
            word.moveCenter(part.center());
            painter.fillRect(word, hatchGround(colors));
            painter.drawText(word, Qt::AlignHCenter | kOneLine, "frozen");
        }
    }
    for (const LaneSpan& span : lane.trained) {
        // Any share at all stays plain to see: adapters may be all that trains.
        const double height = rect.height() * std::lerp(0.3, 1.0, std::min(span.share, 1.0));
        painter.fillRect(partOf(span.steps).adjusted(0, rect.height() - height, 0, 0),
                         span.duty < 1 ? mixed(colors.grid, lane.color, 0.25 + span.duty / 2)
                                       : lane.color);
    }
}

/// The lanes whose names have room: chosen ones, the ends, and then those of round numbers.
std::vector<std::size_t> namedLanes(const std::vector<Lane>& lanes, double apart) {
    int stride = 1;
    for (const int round : {2, 4, 5, 10, 20, 50, 100}) {
        stride = stride < apart ? round : stride;
    }
    std::vector<std::size_t> named;
    for (int rank = 0; rank < 3; ++rank) {
        for (std::size_t index = 0; index < lanes.size(); ++index) {
            bool numbered = false;
            const int number = lanes[index].label.section('.', -1).toInt(&numbered);
            const std::array wanted{lanes[index].chosen, index == 0 || index + 1 == lanes.size(),
                                    !numbered || number % stride == 0};
            if (wanted.at(rank) && std::ranges::none_of(named, [&](std::size_t other) {
                    return static_cast<double>(std::max(index, other) - std::min(index, other)) <
                           apart;
                })) {
                named.push_back(index);
            }
        }
    }
    return named;
}

void paintLaneNames(QPainter& painter, const ChartFrame& frame) {
    const Theme& colors = frame.look.colors;
    const bool heat = frame.scene.hasHeat();
    const double pitch =
        frame.layout.plots.back().area.height() / static_cast<double>(frame.scene.lanes.size());
    QFont font = frame.look.font;
    const int size = QFontInfo(font).pixelSize();
    const int least = std::min(kLeastRowFont, size - 2);
    // Smaller letters, if then every lane has its name.
    font.setPixelSize(pitch >= least ? std::clamp(static_cast<int>(pitch) - 1, least, size)
                                     : size - 1);
    painter.setFont(font);
    const QFontMetrics metrics(font);
    for (const std::size_t index :
         namedLanes(frame.scene.lanes, pitch >= least ? 1 : (size + 1) / pitch)) {
        const Lane& lane = frame.scene.lanes[index];
        const QRectF rect = frame.layout.laneRect(index);
        const int left = frame.layout.laneLabelsLeft + lane.node.depth * ChartLayout::kLaneIndent;
        const QRectF label(left, rect.top(), rect.left() - 6 - left, rect.height());
        painter.setPen(lane.chosen ? lane.color : colors.muted);
        painter.drawText(label, kOneLine | (heat ? Qt::AlignRight : Qt::AlignLeft),
                         metrics.elidedText(lane.label, Qt::ElideMiddle, qRound(label.width())));
        if (lane.chosen) {
            painter.fillRect(QRectF(rect.left() - 4, rect.top(), 3, rect.height()), lane.color);
        } else if (lane.node.branches && !frame.look.paper) {
            paintChevron(painter, {left - 8.0, label.center().y()},
                         lane.node.open ? Qt::DownArrow : Qt::RightArrow, colors.muted);
        }
    }
    painter.setFont(frame.look.font);
}

} // namespace

QColor heatColor(double share, const Theme& colors) {
    // Viridis, whose lightness rises evenly. Its darkest end would be lost on a dark card.
    constexpr std::array<QRgb, 9> kStops{0x440154, 0x472D7B, 0x3B528B, 0x2C728E, 0x21918C,
                                         0x28AE80, 0x5EC962, 0xADDC30, 0xFDE725};
    const double place = std::lerp(colors.dark ? 1.0 : 0.0, 8.0, std::clamp(share, 0.0, 1.0));
    const auto below = std::min<std::size_t>(static_cast<std::size_t>(place), 7);
    return mixed(kStops.at(below), kStops.at(below + 1), place - static_cast<double>(below));
}

/// The lines are cut here, as not every file format clips or has patterns. Those of neighbouring
/// rectangles meet.
void paintHatch(QPainter& painter, const QRectF& rect, const Theme& colors) {
    painter.fillRect(rect, hatchGround(colors));
    QList<QLineF> lines;
    for (auto count = static_cast<int>((rect.left() + rect.top()) / kHatchPitch);
         count * kHatchPitch < rect.right() + rect.bottom(); ++count) {
        const double sum = count * kHatchPitch;
        const double from = std::max(sum - rect.bottom(), rect.left());
        const double to = std::min(sum - rect.top(), rect.right());
        if (from < to) {
            lines.append({from, sum - from, to, sum - to});
        }
    }
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(
        QPen(mixed(colors.frozenLane, colors.muted, 0.25), 0.7, Qt::SolidLine, Qt::FlatCap));
    painter.drawLines(lines);
    painter.restore();
}

void paintLanes(QPainter& painter, const ChartFrame& frame) {
    if (frame.scene.lanes.empty()) {
        return;
    }
    const QBrush hatch = frame.look.paper
                             ? QBrush()
                             : hatchBrush(frame.look.colors, painter.device()->devicePixelRatioF());
    painter.setPen(frame.look.colors.muted);
    painter.setFont(frame.look.font);
    for (std::size_t index = 0; index < frame.scene.lanes.size(); ++index) {
        paintLane(painter, frame, frame.scene.lanes[index], frame.layout.laneRect(index), hatch);
    }
    paintLaneNames(painter, frame);
}

void paintHeatKey(QPainter& painter, const ChartFrame& frame) {
    constexpr double kPartedRows = 8; // From this height on, rows are parted by lines.
    constexpr int kShades = 64;
    const Theme& colors = frame.look.colors;
    const PlotLayout& plot = frame.layout.plots.back();
    for (std::size_t index = 0; index < frame.scene.lanes.size(); ++index) {
        const QRectF row = frame.layout.laneRect(index);
        if (index > 0 && row.height() >= kPartedRows) {
            painter.fillRect(QRectF(row.left(), row.top(), row.width(), frame.look.paper ? 0.4 : 1),
                             colors.card);
        }
        QRectF dot(0, 0, 4, std::min(row.height(), 4.0));
        for (const Sample& probe : frame.scene.lanes[index].probes) {
            dot.moveCenter({frame.layout.xOf(probe.step), row.center().y() + 0.5});
            painter.fillRect(dot & row, heatColor(plot.axis.shareOf(probe.value), colors));
        }
    }
    if (plot.axis.ticks.isEmpty()) {
        return;
    }
    const QRectF bar(plot.area.right() + 9, plot.area.top(), ChartLayout::kScaleWidth,
                     plot.area.height());
    painter.setRenderHint(QPainter::Antialiasing, false);
    for (int shade = 0; shade < kShades; ++shade) {
        painter.fillRect(bar.adjusted(0, 0, 0, -bar.height() * shade / kShades),
                         heatColor((shade + 0.5) / kShades, colors));
    }
    painter.setRenderHint(QPainter::Antialiasing, frame.look.paper);
    painter.setPen(colors.muted);
    for (const auto [value, text] : plot.axis.ticks.asKeyValueRange()) {
        const double y = bar.bottom() - plot.axis.shareOf(value) * bar.height();
        painter.fillRect(QRectF(bar.right(), y - 0.5, 2, 1), colors.muted);
        painter.drawText(QRectF(bar.right() + 5, y - 10, 0, 20), kOneLine, text);
    }
}

} // namespace thaw
