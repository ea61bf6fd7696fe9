#include "ui/plots/scene_builder.h"

#include "ui/models/run_names.h"
#include "ui/plots/lane_samples.h"
#include "ui/plots/markers.h"
#include "ui/plots/seed_means.h"

#include <algorithm>
#include <bit>
#include <set>

namespace thaw {

namespace {

constexpr std::size_t kMostRawCurves = 16; // More would only be a haze.
constexpr std::size_t kManyCurves = 48;    // From here on they are drawn from fewer points.

void measureRuns(std::span<const RunSeries> runs, Scene& scene) {
    scene.own = {static_cast<double>(runs[0].origin()), static_cast<double>(runs[0].lastStep())};
    scene.bestStep = runs[0].best() ? std::optional(runs[0].best()->step) : std::nullopt;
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

std::vector<std::size_t> columnsOf(const ScenePlan& plan, std::size_t run, bool relative) {
    std::set<std::optional<std::size_t>> columns;
    for (const PlannedCurve& planned : plan.curves) {
        if (planned.series == run) {
            columns.insert(planned.column);
        }
        if (const PlottedNode* node = planned.node; planned.series == run && node != nullptr) {
            columns.insert({node->trained, node->frozen, node->weights});
        }
    }
    for (const PlannedLane& planned : plan.lanes) {
        if (const PlottedNode& node = planned.lane.node; planned.series == run) {
            const bool heat = plan.plots.back().heat;
            columns.insert({node.frozen, heat ? node.norm : node.trained,
                            heat ? (relative ? node.weights : node.probe) : std::nullopt});
        }
    }
    std::vector<std::size_t> wanted;
    for (const std::optional<std::size_t>& column : columns) {
        if (column) {
            wanted.push_back(*column);
        }
    }
    return wanted;
}

/// The buckets of one run around the steps in view, and the geometry that they give.
class RunSampler {
public:
    RunSampler(RunSeries& run, const std::vector<std::size_t>& columns, double bucketPixels,
               const Sampling& sampling, bool relative)
        : m_run(run), m_sampling(sampling), m_relative(relative),
          m_buckets(bucketsOf(run, columns, bucketPixels, sampling)),
          m_legs(legsOf(m_buckets.steps(), run.history().stretches())) {
        m_sampling.origin = run.origin();
    }

    std::int64_t width() const { return m_buckets.width(); }

    std::vector<Sample> samplesFor(const PlannedCurve& planned) {
        const std::span<const Bucket> buckets = valuesOf(planned.column, planned.node);
        const Column& column = m_run.columns()[planned.column];
        std::vector<Leg> legs = m_legs;
        Sampling sampling = m_sampling;
        switch (planned.form) {
        case PlannedCurve::Form::Joined:
            return joinedSamples(buckets, legs, sampling);
        case PlannedCurve::Form::Probes:
            return probesOf(*planned.node);
        case PlannedCurve::Form::Rings:
            return ringSamples(buckets, legs, sampling);
        case PlannedCurve::Form::Exact:
            sampling.smoothing = 0;
            break;
        case PlannedCurve::Form::Smoothed:
            break;
        }
        std::erase_if(legs, [&](const Leg& leg) {
            return column.kind == Column::Kind::Loss &&
                   m_run.history().isOff(column.subject, *leg.stretch) != planned.curve.off;
        });
        return lineSamples(buckets, legs, planned.breaksAt, sampling);
    }

    /// With `cells`, it is a row of the heat map.
    void fill(Lane& lane, const StepRange& cellSteps, std::size_t cells) {
        const PlottedNode& node = lane.node;
        lane.steps = m_sampling.steps.within(
            {static_cast<double>(m_run.origin()), static_cast<double>(m_run.lastStep())});
        lane.frozen =
            frozenSpans(of(node.frozen), of(cells > 0 ? node.norm : node.trained), m_sampling);
        if (cells == 0) {
            lane.trained = trainedSpans(of(node.trained), m_legs, m_sampling);
            return;
        }
        lane.cells = heatCells(valuesOf(node.norm, &node), cellSteps, cells);
        if (!m_relative) {
            // Dense dots would hide that the row is hatched.
            lane.probes = ringSamples(of(node.probe), m_legs,
                                      {m_sampling.steps, 3 * m_sampling.stepsPerPixel});
            std::erase_if(lane.probes, [&](const Sample& probe) {
                return std::ranges::none_of(lane.frozen, [&](const StepRange& steps) {
                    return steps.contains(probe.step - 0.5);
                });
            });
        }
    }

private:
    static Buckets bucketsOf(RunSeries& run, const std::vector<std::size_t>& columns,
                             double bucketPixels, const Sampling& sampling) {
        const auto width = static_cast<std::int64_t>(std::bit_ceil(
            static_cast<std::uint64_t>(std::ceil(bucketPixels * sampling.stepsPerPixel))));
        // Smoothing needs steps beyond the view, and a line its next point on either side.
        const double beyond =
            std::max(std::min(8 / (1 - sampling.smoothing), 8000.0), sampling.steps.span() / 8) +
            static_cast<double>(width);
        return run.view(columns, width, static_cast<std::int64_t>(sampling.steps.from - beyond),
                        static_cast<std::int64_t>(sampling.steps.to + beyond));
    }

    std::span<const Bucket> of(std::optional<std::size_t> column) const {
        const std::vector<std::size_t>& columns = m_buckets.columns();
        return column ? m_buckets.series(static_cast<std::size_t>(
                            std::ranges::lower_bound(columns, *column) - columns.begin()))
                      : std::span<const Bucket>();
    }

    /// Good until the next call.
    std::span<const Bucket> valuesOf(std::optional<std::size_t> column, const PlottedNode* node) {
        if (!m_relative || node == nullptr) {
            return of(column);
        }
        return m_ratios = relativeTo(of(node->weights), of(column), m_legs);
    }

    std::vector<Sample> probesOf(const PlottedNode& node) const {
        // One that only waits for its turn has its line.
        std::vector<Leg> legs = m_legs;
        std::erase_if(legs, [&](const Leg& leg) {
            return merged(leg.of(of(node.frozen))).count == 0 &&
                   (leg.stretch->rotates || merged(leg.of(of(node.trained))).count > 0);
        });
        return ringSamples(of(node.probe), legs, m_sampling);
    }

    const RunSeries& m_run;
    Sampling m_sampling;
    bool m_relative;
    Buckets m_buckets;
    std::vector<Leg> m_legs;
    std::vector<Bucket> m_ratios;
};

void sampleRuns(std::span<RunSeries> runs, const PlotSettings& settings, ScenePlan& plan,
                Scene& scene) {
    const int pixels = std::max(settings.pixels, 50);
    const Sampling sampling{scene.steps, scene.steps.span() / pixels, settings.smoothing};
    const bool heat = !plan.plots.empty() && plan.plots.back().heat;
    scene.cellSteps = {std::floor(scene.steps.from), std::ceil(scene.steps.to)};
    const auto cells = static_cast<std::size_t>(std::min<double>(scene.cellSteps.span(), pixels));
    const bool many = plan.curves.size() + plan.lanes.size() > kManyCurves;
    for (std::size_t run = runs.size(); run-- > 0;) {
        RunSampler sampler(runs[run], columnsOf(plan, run, settings.relative), many ? 2 : 0.9,
                           sampling, settings.relative);
        scene.bucket = sampler.width();
        for (PlannedCurve& planned : plan.curves) {
            if (planned.series == run) {
                planned.curve.samples = sampler.samplesFor(planned);
            }
        }
        for (PlannedLane& planned : plan.lanes) {
            if (planned.series == run) {
                sampler.fill(planned.lane, scene.cellSteps, heat ? cells : 0);
            }
        }
    }
}

/// Names the runs in the legend of the first plot.
void listRuns(std::span<const RunSeries> runs, const std::vector<RunGroup>& groups,
              const PlotSettings& settings, const Theme& colors, Plot& plot) {
    Names names;
    std::vector<std::filesystem::path> folders;
    for (const RunGroup& group : groups) {
        names.push_back(runs[group[0]].name());
        folders.push_back(runs[group[0]].folder());
    }
    names = distinctRunNames(names, folders);
    for (std::size_t number = 0; number < groups.size(); ++number) {
        const QString key = runKey(runs[groups[number][0]]);
        QString label = plotLabel(names[number]);
        if (groups[number].size() > 1) {
            label = (groups.size() > 1 ? label + ", " : "") +
                    QStringLiteral("mean and range of %1 seeds").arg(groups[number].size());
        }
        plot.legend.push_back(
            {key,
             groups.size() > 1 ? QStringLiteral("(%1) ").arg(number + 1) + label : label,
             {Stroke::Kind::Line, number > 0 ? colors.overlay(number) : colors.series(0)},
             !settings.hidden.contains(key)});
    }
}

/// Explains only what is in view.
void explainLanes(const std::vector<Lane>& lanes, const Theme& colors, Plot& plot) {
    const auto any = [&](auto fits) {
        return std::ranges::any_of(
            lanes, [&](const Lane& lane) { return std::ranges::any_of(lane.trained, fits); });
    };
    if (plot.heat) {
        if (std::ranges::any_of(lanes, [](const Lane& lane) { return !lane.probes.empty(); })) {
            plot.legend.push_back({{}, "probed", {Stroke::Kind::Dot, colors.muted}});
        }
        return;
    }
    const bool partly = any([](const LaneSpan& span) { return span.share < 0.999; });
    plot.legend = {{{},
                    partly ? "training (lower: a part of it)" : "training",
                    {Stroke::Kind::Swatch, colors.muted}},
                   {{}, "waiting or idle", {Stroke::Kind::Swatch, colors.grid}},
                   {{}, "frozen", {Stroke::Kind::Hatch}}};
    if (any([](const LaneSpan& span) { return span.duty < 1; })) {
        plot.legend.insert(
            plot.legend.begin() + 1,
            {{}, "short turns", {Stroke::Kind::Swatch, mixed(colors.grid, colors.muted, 0.4)}});
    }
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
        curve.showsRaw = hasRaw && lines <= kMostRawCurves && isOwnLine(curve) && !curve.band;
    }
    const bool percent = plot.extent.percent;
    const auto fitted = extentOf(plot.curves, log);
    plot.extent = fitted ? *fitted : extentOf(plot.curves, false).value_or(Extent());
    plot.extent.percent = percent;
}

/// Where only one limit is given, the other stays beyond it.
void limitAxis(Extent& extent, const PlotSettings& settings) {
    if (!settings.low && !settings.high) {
        return;
    }
    const double low = settings.low.value_or(extent.low);
    const double high = settings.high.value_or(extent.high);
    const double room = std::max({std::abs(low), std::abs(high), 1e-30}) / 2;
    extent.low = low < high || settings.low ? low : high - room;
    extent.high = extent.low < high ? high : low + room;
    extent.log = extent.log && extent.low > 0;
    extent.floor.reset();
    extent.exact = true;
}

QString hintFor(const Plot& plot, bool trained) {
    if (plot.kind == FigurePlots::Timeline || plot.heat ||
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

Scene buildScene(std::span<RunSeries> runs, PlotSettings settings, const Theme& colors) {
    Scene scene;
    if (runs.empty()) {
        return scene;
    }
    measureRuns(runs, scene);
    scene.steps = settings.window.within(scene.all);
    scene.hasSeeds = groupRuns(runs, true).size() < runs.size();
    scene.hasWeightNorms = std::ranges::any_of(runs[0].nodes(), [&](const PlottedNode& node) {
        return node.weights && runs[0].whole(*node.weights).count > 0;
    });
    settings.relative = settings.relative && scene.hasWeightNorms;
    const std::vector<RunGroup> groups = groupRuns(runs, settings.meanOfSeeds);
    ScenePlan plan = planScene(runs, groups, settings, colors);
    sampleRuns(runs, settings, plan, scene);
    if (groups.size() < runs.size()) {
        mergeSeeds(plan.curves, 0.75 * static_cast<double>(scene.bucket));
    }
    scene.title = plotLabel(settings.title.toStdString());
    scene.choices = std::move(plan.choices);
    scene.plots = std::move(plan.plots);
    for (PlannedCurve& planned : plan.curves) {
        scene.plots[planned.plot].curves.push_back(std::move(planned.curve));
    }
    for (PlannedLane& planned : plan.lanes) {
        scene.lanes.push_back(std::move(planned.lane));
    }
    std::erase_if(scene.plots, [&](const Plot& plot) {
        return !settings.only.empty() && plot.curves.empty() && !plot.heat &&
               plot.kind != FigurePlots::Timeline;
    });
    for (QSet<QString> explained; Plot & plot : scene.plots) {
        trimNames(plot, explained);
        fitAxis(plot, settings.log.value(plot.key, plot.extent.log),
                settings.smoothing > 0 || scene.bucket > 1);
        plot.hint = hintFor(plot, scene.own.span() > 0);
    }
    if (scene.plots.empty()) {
        return scene;
    }
    if (Plot& last = scene.plots.back(); last.heat || last.kind == FigurePlots::Timeline) {
        explainLanes(scene.lanes, colors, last);
        last.extent = extentOf(scene.lanes).value_or(Extent());
    }
    limitAxis(scene.plots.front().extent, settings);
    if (runs.size() > 1) {
        listRuns(runs, groups, settings, colors, scene.plots.front());
    }
    std::map<std::size_t, const RunSeries*> marked;
    for (std::size_t number = 0; number < groups.size(); ++number) {
        if (!settings.hidden.contains(runKey(runs[groups[number][0]]))) {
            marked[number] = &runs[groups[number][0]];
        }
    }
    scene.markers = markersOf(marked, scene.steps, std::max(settings.pixels, 50));
    return scene;
}

} // namespace thaw
