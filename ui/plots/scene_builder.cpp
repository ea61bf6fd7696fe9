#include "ui/plots/scene_builder.h"

#include "ui/plots/markers.h"
#include "ui/plots/samples.h"
#include "ui/plots/scene_plan.h"

#include <algorithm>
#include <bit>

namespace thaw {

namespace {

constexpr std::size_t kMostRawCurves = 16; // More would only be a haze.
constexpr std::size_t kManyCurves = 48;    // From here on they are drawn from fewer points.

void measureRuns(std::span<const RunSeries> runs, Scene& scene) {
    scene.own = {static_cast<double>(runs[0].origin()), static_cast<double>(runs[0].lastStep())};
    scene.hasColumns = !runs[0].columns().empty();
    std::optional<StepRange> all;
    for (const RunSeries& run : runs) {
        const StepRange steps{static_cast<double>(run.origin()),
                              static_cast<double>(run.lastStep())};
        if (steps.span() > 0) {
            all = all ? StepRange{std::min(all->from, steps.from), std::max(all->to, steps.to)}
                      : steps;
        }
        scene.loading = scene.loading ? scene.loading : run.loading();
        scene.problems.insert(scene.problems.end(), run.problems().begin(), run.problems().end());
    }
    scene.all = all.value_or(StepRange());
    scene.all.to = std::max(scene.all.to, scene.all.from + StepWindow::kLeastSpan);
}

std::vector<std::size_t> columnsOf(const ScenePlan& plan, std::size_t run) {
    std::vector<std::size_t> columns;
    for (const PlannedCurve& planned : plan.curves) {
        if (planned.curve.run == run) {
            columns.insert(columns.end(), {planned.column, planned.trained.value_or(planned.column),
                                           planned.frozen.value_or(planned.column)});
        }
    }
    for (const PlannedLane& planned : plan.lanes) {
        if (planned.run == run) {
            columns.insert(columns.end(),
                           {planned.trained, planned.frozen.value_or(planned.trained)});
        }
    }
    std::ranges::sort(columns);
    columns.erase(std::ranges::unique(columns).begin(), columns.end());
    return columns;
}

using SeriesOf = std::function<std::span<const Bucket>(std::optional<std::size_t>)>;

std::vector<Sample> samplesFor(const PlannedCurve& planned, const RunSeries& run,
                               const SeriesOf& of, std::vector<Leg> legs,
                               const Sampling& sampling) {
    const std::span<const Bucket> buckets = of(planned.column);
    const Column& column = run.columns()[planned.column];
    switch (planned.form) {
    case PlannedCurve::Form::Joined:
        return joinedSamples(buckets, legs, sampling);
    case PlannedCurve::Form::Probes:
        // One that only waits for its turn has its line.
        std::erase_if(legs, [&](const Leg& leg) {
            return !(merged(leg.of(of(planned.frozen))).high > 0) &&
                   (leg.stretch->rotates || merged(leg.of(of(planned.trained))).high > 0);
        });
        return ringSamples(buckets, legs, sampling);
    case PlannedCurve::Form::Rings:
        return ringSamples(buckets, legs, sampling);
    case PlannedCurve::Form::Smoothed:
        break;
    }
    std::erase_if(legs, [&](const Leg& leg) {
        return column.kind == Column::Kind::Loss &&
               leg.stretch->off[run.history().indexOf(column.subject)] != planned.curve.off;
    });
    return lineSamples(buckets, legs, planned.breaksAt, sampling);
}

/// Fills in the curves and lanes of one run, and returns the width of their buckets.
std::int64_t sampleRun(RunSeries& series, std::size_t run, Sampling sampling, ScenePlan& plan) {
    const double bucketPixels = plan.curves.size() > kManyCurves ? 2 : 0.9;
    const auto width = static_cast<std::int64_t>(std::bit_ceil(
        static_cast<std::uint64_t>(std::ceil(bucketPixels * sampling.stepsPerPixel))));
    // Smoothing needs steps beyond the view, and a line its next point on either side.
    const double beyond =
        std::max(std::min(8 / (1 - sampling.smoothing), 8000.0), sampling.steps.span() / 8) +
        static_cast<double>(width);
    const std::vector<std::size_t> columns = columnsOf(plan, run);
    const Buckets buckets =
        series.view(columns, width, static_cast<std::int64_t>(sampling.steps.from - beyond),
                    static_cast<std::int64_t>(sampling.steps.to + beyond));
    const SeriesOf of = [&](std::optional<std::size_t> column) {
        return column ? buckets.series(static_cast<std::size_t>(
                            std::ranges::lower_bound(columns, *column) - columns.begin()))
                      : std::span<const Bucket>();
    };
    const std::vector<Leg> legs = legsOf(buckets.steps(), series.history().stretches());
    sampling.origin = series.origin();
    for (PlannedCurve& planned : plan.curves) {
        if (planned.curve.run == run) {
            planned.curve.samples = samplesFor(planned, series, of, legs, sampling);
        }
    }
    for (PlannedLane& planned : plan.lanes) {
        if (planned.run == run) {
            planned.lane.spans = laneSpans(of(planned.trained), of(planned.frozen), legs, sampling);
        }
    }
    return buckets.width();
}

/// Of the curves of one series, such as a line and the probes after it, the one that reaches
/// furthest keeps its name. The legend explains only kinds of curve that are in view, and
/// that have not been `explained` above.
void trimNames(Plot& plot, QSet<QString>& explained) {
    std::map<std::pair<QString, std::size_t>, Curve*> furthest;
    QSet<QString> inView;
    for (Curve& curve : plot.curves) {
        if (curve.samples.empty()) {
            curve.name.clear();
            continue;
        }
        inView.unite({curve.keys.begin(), curve.keys.end()});
        if (curve.name.isEmpty()) {
            continue;
        }
        Curve*& best = furthest[{curve.keys.front(), curve.run}];
        if (best != nullptr && best->samples.back().step >= curve.samples.back().step) {
            curve.name.clear();
        } else if (Curve* before = std::exchange(best, &curve)) {
            before->name.clear();
        }
    }
    std::erase_if(plot.legend, [&](const LegendEntry& entry) {
        const bool own = furthest.contains({entry.key, 0});
        return entry.general && entry.shown && !own &&
               (!inView.contains(entry.key) || explained.contains(entry.key));
    });
    explained.unite(inView);
}

void fitAxis(Plot& plot, bool log, bool hasRaw) {
    const auto isOwnLine = [](const Curve& curve) {
        return curve.stroke.kind == Stroke::Kind::Line && curve.run == 0 && !curve.label.isEmpty();
    };
    const auto lines = static_cast<std::size_t>(std::ranges::count_if(plot.curves, isOwnLine));
    for (Curve& curve : plot.curves) {
        curve.showsRaw = hasRaw && lines <= kMostRawCurves && isOwnLine(curve);
    }
    const bool percent = plot.extent.percent;
    const auto fitted = extentOf(plot.curves, log);
    plot.extent = fitted ? *fitted : extentOf(plot.curves, false).value_or(Extent());
    plot.extent.percent = percent;
}

QString hintFor(const Plot& plot, bool trained) {
    if (plot.kind == FigurePlots::Timeline ||
        !std::ranges::all_of(plot.curves, [](const Curve& one) { return one.samples.empty(); })) {
        return {};
    }
    if (plot.curves.empty() && !std::ranges::all_of(plot.legend, &LegendEntry::shown)) {
        return "Every curve is hidden. Click its name to bring one back.";
    }
    if (plot.kind == FigurePlots::Losses) {
        return trained ? "No values were recorded in these steps."
                       : "The curves appear with the first step.";
    }
    return trained ? "Nothing was updated in these steps."
                   : "Each submodel draws a curve while it trains.";
}

} // namespace

Scene buildScene(std::span<RunSeries> runs, const PlotSettings& settings, const Theme& colors) {
    Scene scene;
    if (runs.empty()) {
        return scene;
    }
    measureRuns(runs, scene);
    scene.steps = settings.window.within(scene.all);
    const Sampling sampling{scene.steps, scene.steps.span() / std::max(settings.pixels, 50),
                            settings.smoothing};
    ScenePlan plan = planScene(runs, settings, colors);
    for (std::size_t run = runs.size(); run-- > 0;) {
        scene.bucket = sampleRun(runs[run], run, sampling, plan);
    }
    scene.plots = std::move(plan.plots);
    for (PlannedCurve& planned : plan.curves) {
        scene.plots[planned.plot].curves.push_back(std::move(planned.curve));
    }
    for (PlannedLane& planned : plan.lanes) {
        scene.lanes.push_back(std::move(planned.lane));
    }
    for (QSet<QString> explained; Plot & plot : scene.plots) {
        trimNames(plot, explained);
        fitAxis(plot, settings.log.value(plot.key, plot.extent.log),
                settings.smoothing > 0 || scene.bucket > 1);
        plot.hint = hintFor(plot, scene.own.span() > 0);
    }
    scene.markers = markersOf(runs, settings.hidden, scene.steps, sampling.stepsPerPixel);
    return scene;
}

} // namespace thaw
