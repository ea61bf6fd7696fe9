#include "ui/plots/marker_layout.h"

#include <QFontMetrics>

#include <algorithm>

namespace thaw {

namespace {

constexpr int kKeyGap = 16;

/// On the right of its line. Only the newest may move to the left.
bool nameMarkers(const Scene& scene, const QFontMetrics& metrics, int top, ChartLayout& layout) {
    int free = layout.size.width() - 2;
    for (std::size_t index = scene.markers.size(); index-- > 0;) {
        const QString text = scene.markers[index].labels.join("; ");
        const int x = qRound(layout.xOf(scene.markers[index].step));
        const int width = metrics.horizontalAdvance(text) + 6;
        const bool fits = x + 1 + width <= free;
        if (!fits && (!layout.markerLabels.empty() || width > x)) {
            layout.markerLabels.clear();
            return false;
        }
        const int left = fits ? x + 1 : x - width;
        layout.markerLabels.push_back({index, {left, top, width, metrics.height()}, text});
        free = std::min(left, x) - 3;
    }
    return true;
}

/// Of the markers from `first` on.
std::vector<PlacedText> keyFrom(const Scene& scene, std::size_t first, const QFontMetrics& metrics,
                                int left, int right) {
    std::vector<PlacedText> key;
    QPoint at(left, 0);
    const auto add = [&](std::size_t index, const QString& whole, int gap) {
        const QString text = metrics.elidedText(whole, Qt::ElideMiddle, right - left);
        const int width = metrics.horizontalAdvance(text);
        at = at.x() > left && at.x() + width > right ? QPoint(left, at.y() + metrics.height()) : at;
        key.push_back({index, {at, QSize(width, metrics.height())}, text});
        at.rx() += width + gap;
    };
    if (first > 0) {
        add(0, QStringLiteral("Before %1: see the journal").arg(first + 1), kKeyGap);
    }
    for (std::size_t index = first; index < scene.markers.size(); ++index) {
        const QStringList& labels = scene.markers[index].labels;
        for (qsizetype part = 0; part < labels.size(); ++part) {
            const bool last = part + 1 == labels.size();
            add(index,
                (part == 0 ? QStringLiteral("%1  ").arg(index + 1) : "") + labels[part] +
                    (last ? "" : ";"),
                last ? kKeyGap : metrics.horizontalAdvance(' '));
        }
    }
    return key;
}

} // namespace

std::vector<int> spreadApart(const std::vector<double>& middles, int size, int least, int most) {
    struct Pile {
        int count = 0;
        double sum = 0;
        int start = 0;
    };
    std::vector<Pile> piles;
    for (const double middle : middles) {
        Pile pile{1, middle};
        while (true) {
            const int length = pile.count * size;
            pile.start = std::min(std::max(qRound(pile.sum / pile.count - length / 2.0), least),
                                  most - length);
            if (piles.empty() || piles.back().start + piles.back().count * size <= pile.start) {
                break;
            }
            pile = {pile.count + piles.back().count, pile.sum + piles.back().sum};
            piles.pop_back();
        }
        piles.push_back(pile);
    }
    std::vector<int> starts;
    for (const Pile& pile : piles) {
        for (int index = 0; index < pile.count; ++index) {
            starts.push_back(pile.start + index * size);
        }
    }
    return starts;
}

int layOutMarkers(const Scene& scene, const ChartLook& look, int mostHeight, ChartLayout& layout) {
    const QFontMetrics metrics(look.font);
    const int line = metrics.height();
    const int top = layout.span.top() - line - look.padding - 1;
    layout.markerLabels.clear();
    layout.key.clear();
    if (nameMarkers(scene, metrics, top, layout)) {
        return 0;
    }
    std::vector<double> middles(scene.markers.size());
    std::ranges::transform(scene.markers, middles.begin(),
                           [&](const Marker& marker) { return layout.xOf(marker.step); });
    for (const int left : spreadApart(middles, line + 2, 0, layout.size.width())) {
        const std::size_t index = layout.markerLabels.size();
        layout.markerLabels.push_back(
            {index, {left + 1, top - 1, line, line}, QString::number(index + 1)});
    }
    const int edge = layout.plots.front().title.left();
    for (std::size_t first = 0; first < scene.markers.size(); ++first) {
        layout.key = keyFrom(scene, first, metrics, edge, layout.size.width() - edge);
        if (layout.key.back().rect.bottom() < mostHeight) {
            break;
        }
    }
    return layout.key.back().rect.bottom() + 1 + look.padding;
}

} // namespace thaw
