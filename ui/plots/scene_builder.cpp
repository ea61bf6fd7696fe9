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
constexpr double kLogRatio = 100;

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

/// Goes by the whole run, so that the axis does not flip while the user zooms.
bool lossesSuitLog(std::span<const RunSeries> runs, const ScenePlan& plan) {
    Bucket all;
    for (const PlannedCurve& planned : plan.curves) {
        if (planned.plot == kLossPlot && !planned.curve.onRight) {
            all.merge(runs[planned.curve.stroke.run].whole(planned.columns.front()));
        }
    }
    return all.count > 0 && all.low >= 0 && all.high > kLogRatio * all.low;
}

std::vector<std::size_t> columnsOf(const ScenePlan& plan, std::size_t run) {
    std::vector<std::size_t> columns;
    for (const PlannedCurve& planned : plan.curves) {
        if (planned.curve.stroke.run == run) {
            columns.insert(columns.end(), planned.columns.begin(), planned.columns.end());
            columns.push_back(planned.trained.value_or(planned.columns.front()));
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

/// Fills in the curves and lanes of one run, and returns the width of their buckets.
std::int64_t sampleRun(RunSeries& series, std::size_t run, const Sampling& sampling,
                       ScenePlan& plan) {
    const double bucketPixels = plan.curves.size() > kManyCurves ? 2 : 0.7;
    const auto width = static_cast<std::int64_t>(std::bit_ceil(
        static_cast<std::uint64_t>(std::ceil(bucketPixels * sampling.stepsPerPixel))));
    // Smoothing needs the steps before the view, and a line its next point on either side.
    const double lead = std::min(8 / (1 - sampling.smoothing), 8000.0) + static_cast<double>(width);
    const std::vector<std::size_t> columns = columnsOf(plan, run);
    const Buckets buckets =
        series.view(columns, width, static_cast<std::int64_t>(sampling.steps.from - lead),
                    static_cast<std::int64_t>(sampling.steps.to) + width + 1);
    const auto of = [&](std::optional<std::size_t> column) {
        return column ? buckets.series(static_cast<std::size_t>(
                            std::ranges::lower_bound(columns, *column) - columns.begin()))
                      : std::span<const Bucket>();
    };
    for (PlannedCurve& planned : plan.curves) {
        Curve& curve = planned.curve;
        if (curve.stroke.run != run) {
            continue;
        }
        if (curve.stroke.kind == Stroke::Kind::Dots) {
            curve.samples = dotSamples(of(planned.columns.front()), sampling);
        } else if (curve.stroke.kind == Stroke::Kind::Dotted) {
            curve.samples =
                probeSamples(of(planned.columns.front()), of(planned.trained), sampling);
        } else if (planned.columns.size() == 1) {
            curve.samples = lineSamples(of(planned.columns.front()), sampling);
        } else {
            std::vector<std::span<const Bucket>> parts(planned.columns.size());
            std::ranges::transform(planned.columns, parts.begin(), of);
            curve.samples = lineSamples(jointNorm(parts), sampling);
        }
    }
    for (PlannedLane& planned : plan.lanes) {
        if (planned.run == run) {
            planned.lane.spans =
                laneSpans(of(planned.trained), of(planned.frozen), buckets.width(), sampling.steps);
        }
    }
    return buckets.width();
}

void fitAxes(Plot& plot, bool log, bool hasRaw) {
    const auto isOwnLine = [](const Curve& curve) {
        return curve.stroke.kind == Stroke::Kind::Line && curve.stroke.run == 0;
    };
    const auto lines = static_cast<std::size_t>(std::ranges::count_if(plot.curves, isOwnLine));
    for (Curve& curve : plot.curves) {
        curve.showsRaw = hasRaw && lines <= kMostRawCurves && isOwnLine(curve);
    }
    const auto fitted = extentOf(plot.curves, false, log);
    plot.left = fitted ? *fitted : extentOf(plot.curves, false, false).value_or(Extent());
    plot.right = extentOf(plot.curves, true, false);
    if (plot.right) {
        plot.right->percent = std::ranges::any_of(plot.curves, &Curve::percent);
        plot.right->title = plot.right->percent ? "accuracy" : "weight penalty";
    }
}

void explainIfEmpty(Plot& plot, bool trained, const QString& before, const QString& without) {
    if (std::ranges::all_of(plot.curves,
                            [](const Curve& curve) { return curve.samples.empty(); })) {
        const bool allHidden = plot.curves.empty() && !plot.legend.empty() &&
                               !std::ranges::all_of(plot.legend, &LegendEntry::shown);
        plot.hint = allHidden ? "Every curve is hidden. Click its name to bring one back."
                              : (trained ? without : before);
    }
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
    const bool logLosses = settings.log[kLossPlot].value_or(lossesSuitLog(runs, plan));
    for (std::size_t run = runs.size(); run-- > 0;) {
        scene.bucket = sampleRun(runs[run], run, sampling, plan);
    }
    for (PlannedCurve& planned : plan.curves) {
        scene.plots.at(planned.plot).curves.push_back(std::move(planned.curve));
    }
    for (PlannedLane& planned : plan.lanes) {
        scene.lanes.push_back(std::move(planned.lane));
    }
    for (std::size_t index = 0; index < kPlotCount; ++index) {
        scene.plots.at(index).shown = settings.shows(index);
        scene.plots.at(index).legend = std::move(plan.legends.at(index));
    }
    auto& [losses, gradients, timeline] = scene.plots;
    const bool hasRaw = settings.smoothing > 0 || scene.bucket > 1;
    fitAxes(losses, logLosses, hasRaw);
    fitAxes(gradients, settings.log[kGradientPlot].value_or(true), hasRaw);
    losses.title = "Losses";
    losses.left.title = "loss";
    gradients.title = "Gradient norm by submodel";
    gradients.left.title = "gradient norm";
    timeline.title = "Who trained when";
    timeline.left.title = "submodel";
    const bool trained = scene.own.span() > 0;
    explainIfEmpty(losses, trained, "The losses appear with the first step.",
                   "No losses were recorded in these steps.");
    explainIfEmpty(gradients, trained, "Each submodel draws a curve while it trains.",
                   "Nothing was updated in these steps.");
    scene.markers = markersOf(runs, settings.hidden, scene.steps, sampling.stepsPerPixel);
    return scene;
}

} // namespace thaw
