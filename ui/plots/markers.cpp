#include "ui/plots/markers.h"

#include "core/base/text.h"
#include "ui/kit/text.h"

#include <algorithm>

namespace thaw {

namespace {

constexpr double kMarkerPixels = 3;
constexpr std::size_t kMarkerLines = 5;

/// `others` are events that are marked already.
void addMarkers(std::vector<Marker>& markers, std::span<const RunEvent> events,
                std::span<const RunEvent> others, const QString& prefix, const StepRange& steps,
                double stepsPerPixel) {
    const auto stepOf = [](const RunEvent& event) { return static_cast<double>(event.step); };
    const auto shared = std::ranges::mismatch(events, others).in1;
    auto at = std::ranges::lower_bound(shared, events.end(), steps.from, {}, stepOf);
    while (at != events.end() && stepOf(*at) <= steps.to) {
        const double reach = std::min(stepOf(*at) + kMarkerPixels * stepsPerPixel, steps.to);
        const std::span group(at, std::ranges::upper_bound(at, events.end(), reach, {}, stepOf));
        at += std::ssize(group);
        Marker marker{stepOf(group.front())};
        marker.muted = !prefix.isEmpty() || (group.size() == 1 && group.front().note);
        const std::string& first = group.front().labels[0];
        Names labels = group.front().labels;
        if (group.size() > 1) {
            labels = {fmt::format("{} +{}", first, group.size() - 1),
                      fmt::format("{} changes", group.size())};
        }
        if (group.size() == 2) {
            labels.insert(labels.begin(), first + "; " + group[1].labels[0]);
        }
        for (const std::string& label : labels) {
            marker.labels << prefix + plotLabel(label);
        }
        for (const RunEvent& event : group.first(std::min(group.size(), kMarkerLines))) {
            marker.lines << prefix + plotLabel(event.text + " at step " + grouped(event.step));
        }
        if (group.size() > kMarkerLines) {
            marker.lines << QStringLiteral("and %1 more").arg(group.size() - kMarkerLines);
        }
        markers.push_back(std::move(marker));
    }
}

} // namespace

QString plotLabel(std::string_view text) {
    QString label = qt(text);
    for (QChar& letter : label) {
        if (letter.category() == QChar::Other_Control || letter.isNonCharacter()) {
            letter = u' ';
        }
    }
    return label;
}

QString runKey(const RunSeries& run) {
    return "run:" + qtPath(run.folder());
}

std::vector<Marker> markersOf(std::span<const RunSeries> runs, const QSet<QString>& hidden,
                              const StepRange& steps, double stepsPerPixel) {
    std::vector<Marker> markers;
    std::span<const RunEvent> marked;
    for (std::size_t index = 0; index < runs.size(); ++index) {
        if (!hidden.contains(runKey(runs[index]))) {
            addMarkers(markers, runs[index].history().events(), marked,
                       index == 0 ? QString() : QStringLiteral("(%1) ").arg(index + 1), steps,
                       stepsPerPixel);
            marked = index == 0 ? runs[0].history().events() : marked;
        }
    }
    // While the latest value is the best, a mark would only chase the end of the curve.
    if (const auto best =
            runs.empty() || hidden.contains(runKey(runs[0])) ? std::nullopt : runs[0].best();
        best && best->value != best->last) {
        const auto step = static_cast<double>(best->step);
        const QString line = plotLabel(fmt::format("Best {}, {:.4g}, at step {}", best->metric,
                                                   best->value, grouped(best->step)));
        const auto shared = std::ranges::find(markers, step, &Marker::step);
        if (shared != markers.end()) {
            shared->labels.prepend(shared->labels.front() + "; best");
            shared->lines << line;
        } else if (step >= steps.from && step <= steps.to) {
            markers.push_back({step, {"Best"}, {line}, true});
        }
    }
    std::ranges::stable_sort(markers, {}, &Marker::step);
    return markers;
}

} // namespace thaw
