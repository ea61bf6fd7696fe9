#include "ui/plots/markers.h"

#include "core/base/text.h"
#include "ui/kit/text.h"

#include <algorithm>

namespace thaw {

namespace {

constexpr double kMarkerPixels = 3;
constexpr int kNumberPixels = 19; // The room that a marker's number takes.
constexpr std::size_t kMarkerLines = 5;

/// `others` are events that are marked already.
void addMarkers(std::vector<Marker>& markers, std::span<const RunEvent> events,
                std::span<const RunEvent> others, const QString& suffix, const StepRange& steps,
                double apart) {
    const auto stepOf = [](const RunEvent& event) { return static_cast<double>(event.step); };
    const auto shared = std::ranges::mismatch(events, others).in1;
    auto at = std::ranges::lower_bound(shared, events.end(), steps.from, {}, stepOf);
    while (at != events.end() && stepOf(*at) <= steps.to) {
        const double reach = std::min(stepOf(*at) + apart, steps.to);
        const std::span group(at, std::ranges::upper_bound(at, events.end(), reach, {}, stepOf));
        at += std::ssize(group);
        Marker marker{stepOf(group.front())};
        marker.muted = !suffix.isEmpty() || (group.size() == 1 && group.front().note);
        for (const RunEvent& event : group.first(std::min(group.size(), kMarkerLines))) {
            marker.labels << plotLabel(event.label) + suffix;
            marker.lines << plotLabel(event.text + " at step " + grouped(event.step)) + suffix;
        }
        if (group.size() > kMarkerLines) {
            marker.lines << QStringLiteral("and %1 more").arg(group.size() - kMarkerLines);
            marker.labels << marker.lines.back();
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

std::vector<Marker> markersOf(const std::map<std::size_t, const RunSeries*>& runs,
                              const StepRange& steps, int pixels) {
    const RunSeries* open = runs.contains(0) ? runs.at(0) : nullptr;
    std::vector<Marker> markers;
    double apart = kMarkerPixels * steps.span() / pixels;
    do {
        markers.clear();
        for (const auto& [number, run] : runs) {
            addMarkers(markers, run->history().events(),
                       number > 0 && open != nullptr ? open->history().events()
                                                     : std::span<const RunEvent>(),
                       number == 0 ? QString() : QStringLiteral(" (%1)").arg(number + 1), steps,
                       apart);
        }
        apart *= 2;
    } while (std::ssize(markers) >= pixels / kNumberPixels && apart < steps.span());
    // While the latest value is the best, a mark would only chase the end of the curve.
    if (const auto best = open != nullptr ? open->best() : std::nullopt;
        best && best->value != best->last) {
        const auto step = static_cast<double>(best->step);
        const QString line = plotLabel(fmt::format("Best {}, {:.4g}, at step {}", best->metric,
                                                   best->value, grouped(best->step)));
        const auto shared = std::ranges::find(markers, step, &Marker::step);
        if (shared != markers.end()) {
            shared->labels << "best";
            shared->lines << line;
        } else if (step >= steps.from && step <= steps.to) {
            markers.push_back({step, {"Best"}, {line}, true});
        }
    }
    std::ranges::stable_sort(markers, {}, &Marker::step);
    return markers;
}

} // namespace thaw
