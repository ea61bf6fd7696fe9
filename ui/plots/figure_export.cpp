#include "ui/plots/figure_export.h"

#include "core/base/braces.h"
#include "core/base/text.h"
#include "core/record/run_folder.h"
#include "ui/kit/text.h"
#include "ui/plots/chart_layout.h"
#include "ui/plots/figure.h"
#include "ui/plots/scene_builder.h"
#include "ui/plots/scene_plan.h"

#include <QApplication>

#include <algorithm>

namespace thaw {

namespace {

/// Null if the program has one already.
std::unique_ptr<QApplication> applicationWithoutDisplay() {
    if (QCoreApplication::instance() != nullptr) {
        return nullptr;
    }
    static std::array<std::string, 3> words{"thaw", "-platform", "offscreen"};
    static std::array<char*, 4> arguments;
    static int count = 0;
    arguments = {words[0].data(), words[1].data(), words[2].data(), nullptr};
    count = static_cast<int>(words.size());
    // A desktop's theme would want its display, and its scale has no bearing on paper.
    for (const char* variable : {"QT_QPA_PLATFORMTHEME", "QT_STYLE_OVERRIDE", "QT_SCALE_FACTOR"}) {
        qunsetenv(variable);
    }
    QApplication::setDesktopSettingsAware(false);
    return std::make_unique<QApplication>(count, arguments.data());
}

void checkRequest(const FigureRequest& request, const Place& place) {
    const auto within = [&](std::string_view what, double value, double least, double most) {
        if (!(value >= least && value <= most)) {
            fail(place, "expected a {} from {} to {}, found {}", what, least, most, value);
        }
    };
    if (request.widthMm != 0) {
        within("width in millimetres", request.widthMm, kLeastFigureMm, kMostFigureMm);
    }
    if (request.heightMm != 0) {
        within("height in millimetres", request.heightMm, kLeastFigureHeightMm, kMostFigureMm);
    }
    within("resolution", request.dpi, 30, 2400);
    within("smoothing", request.smoothing.value_or(0), 0, 0.9999);
    const double low = request.low.value_or(-1e300);
    const double high = request.high.value_or(1e300);
    if (!(low < high) || !std::isfinite(high - low)) {
        fail(place, "expected limits that are finite, with the lower one first");
    }
}

/// The parts of the model whose norms `curves` name, by their whole names.
Names partsNamed(const Names& curves, const std::filesystem::path& folder) {
    const History history(folder);
    Names parts;
    for (const std::string& node : history.outline().names.nodes()) {
        for (const std::string& curve : expandBraces(curves)) {
            if (curve.ends_with("grad_norm/" + node) ||
                curve.ends_with("grad_norm/" + history.shortNames().of(node))) {
                parts.push_back(node);
            }
        }
    }
    return parts;
}

RunSeries wholeRun(const std::filesystem::path& folder, const FigureRequest& request,
                   const NodeChoice& nodes) {
    // A series keeps quiet about a run that has no metrics yet, and this does not.
    const MetricsReader readable(metricsFile(folder));
    RunSeries run(folder, request.lastStep, nodes);
    run.update(std::chrono::hours(24));
    return run;
}

void checkCurves(const Names& curves, std::span<const RunSeries> runs) {
    using enum Column::Kind;
    Names known;
    Names offered;
    for (const RunSeries& run : runs) {
        for (std::size_t index = 0; index < run.columns().size(); ++index) {
            const Column::Kind kind = run.columns()[index].kind;
            if (kind != Trained && kind != Frozen && kind != WeightNorm) {
                std::ranges::copy(headingsOf(run, index), std::back_inserter(known));
                offered.push_back(run.columns()[index].heading());
            }
        }
    }
    for (const std::string& curve : curves) {
        if (std::ranges::none_of(known, [&](const auto& name) { return selects(curve, name); })) {
            fail({runs[0].folder().string()}, "has no curve \"{}\"{}", curve,
                 didYouMean(curve, offered));
        }
    }
}

} // namespace

Names exportFigure(const FigureRequest& request, const std::filesystem::path& to) {
    checkFigureEnding(to);
    checkRequest(request, {to.string()});
    std::vector<RunSeries> runs;
    const NodeChoice nodes{.added = partsNamed(request.curves, request.run)};
    runs.push_back(wholeRun(request.run, request, nodes));
    const std::int64_t steps = runs[0].lastStep();
    if (request.lastStep > steps && steps > 0) {
        fail({request.run.string()}, "has metrics up to step {}, and step {} was asked for",
             grouped(steps), grouped(request.lastStep.value_or(0)));
    }
    for (const std::filesystem::path& overlay : request.overlays) {
        runs.push_back(wholeRun(overlay, request, nodes));
    }
    checkCurves(request.curves, runs);
    const auto application = applicationWithoutDisplay();
    const double width = request.widthMm > 0 ? request.widthMm : kTextWidthMm;
    PlotSettings settings{.plots = request.plots,
                          .nodes = nodes,
                          .relative = request.relative,
                          .meanOfSeeds = request.meanOfSeeds,
                          .only = request.curves,
                          .title = qt(request.title),
                          .low = request.low,
                          .high = request.high};
    if (const std::optional<std::int64_t> first = request.firstStep) {
        const std::int64_t last =
            std::ranges::max_element(runs, {}, &RunSeries::lastStep)->lastStep();
        if (*first >= last) {
            fail({request.run.string()}, "has no metrics after step {}", grouped(*first));
        }
        settings.window.span = static_cast<double>(last - *first);
    }
    settings.smoothing = request.smoothing.value_or(steps < 100 ? 0 : (steps < 500 ? 0.6 : 0.9));
    const Scene scene = buildScene(runs, settingsForFigure(settings, width), paperLook().colors);
    if (request.relative && !scene.hasWeightNorms) {
        fail({request.run.string()}, "has recorded no norms of its weights to divide by");
    }
    if (request.meanOfSeeds && !scene.hasSeeds) {
        fail({request.run.string()},
             "no two of the runs differ only by their seeds, so there is no mean to draw");
    }
    if (scene.plots.empty()) {
        fail({request.run.string()}, "has none of these curves in the plots that were asked for");
    }
    saveFigure(drawFigure(scene, width, request.heightMm), to, request.dpi);
    return scene.problems;
}

} // namespace thaw
