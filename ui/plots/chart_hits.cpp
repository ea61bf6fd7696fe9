#include "ui/plots/chart_hits.h"

#include "ui/kit/text.h"

#include <algorithm>

namespace thaw {

std::optional<LegendHit> legendAt(const ChartFrame& frame, QPoint point) {
    for (std::size_t plot = 0; plot < frame.scene.plots.size(); ++plot) {
        if (frame.layout.plots.at(plot).more.rect.contains(point)) {
            return LegendHit{plot};
        }
        for (const PlacedText& placed : frame.layout.plots.at(plot).legend) {
            const LegendEntry& entry = frame.scene.plots.at(plot).legend[placed.index];
            if (placed.rect.adjusted(-4, 0, 4, 0).contains(point) && !entry.key.isEmpty()) {
                return LegendHit{plot, &entry};
            }
        }
        const Plot& content = frame.scene.plots[plot];
        for (const PlacedText& end : frame.layout.plots[plot].ends) {
            const auto entry = std::ranges::find(
                content.legend, content.curves[end.index].keys.front(), &LegendEntry::key);
            if (end.rect.adjusted(-2, 0, 6, 0).contains(point) && entry != content.legend.end()) {
                return LegendHit{plot, &*entry};
            }
        }
    }
    return {};
}

const Lane* heatRowAt(const ChartFrame& frame, QPoint point) {
    const auto lane = frame.layout.laneAt(point);
    return lane && frame.scene.hasHeat() && point.x() <= frame.layout.span.right()
               ? &frame.scene.lanes[*lane]
               : nullptr;
}

const Lane* laneLabelAt(const ChartFrame& frame, QPoint point) {
    const auto lane = frame.layout.laneAt(point);
    return lane && point.x() < frame.layout.span.left() - 4 ? &frame.scene.lanes[*lane] : nullptr;
}

QString tipAt(const ChartFrame& frame, QPoint point) {
    if (const auto hit = legendAt(frame, point)) {
        return hit->entry == nullptr
                   ? "List every curve"
                   : hit->entry->label + "\nClick to hide or show it, Ctrl+click to see it alone.";
    }
    constexpr std::array kAbout{
        "Smoothed, with the raw values behind it. Rings are validation, and a pale line is a loss "
        "that is switched off. Right-click to regroup the losses.",
        "The length of each submodel's gradient, before clipping. A frozen submodel leaves a gap; "
        "rings are what it would get if it trained.",
        "A lower bar is a part of its parameters. A paler one stands for turns that are too short "
        "to see: zoom in for them."};
    for (std::size_t plot = 0; plot < frame.scene.plots.size(); ++plot) {
        if (frame.layout.plots.at(plot).title.contains(point)) {
            return frame.scene.plots[plot].heat
                       ? "The length of each block's gradient, before clipping. Click a row to "
                         "draw its curve."
                       : kAbout.at(static_cast<std::size_t>(frame.scene.plots[plot].kind));
        }
    }
    if (const Lane* lane = laneLabelAt(frame, point)) {
        return qt(lane->node.name) + (frame.scene.hasHeat() ? "\nClick to draw its curve." : "") +
               (lane->node.branches ? "\nClick to show or fold its parts." : "");
    }
    return point.y() > frame.layout.span.bottom() ? "Scroll to zoom, drag to pan, Shift+drag to "
                                                    "select steps, double-click to see all. "
                                                    "Right-click a step to go back to it."
                                                  : "";
}

} // namespace thaw
