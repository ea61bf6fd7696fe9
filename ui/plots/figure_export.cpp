#include "ui/plots/figure_export.h"

#include "core/base/text.h"
#include "core/record/run_folder.h"
#include "ui/plots/chart_layout.h"
#include "ui/plots/figure.h"
#include "ui/plots/scene_builder.h"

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
}

RunSeries wholeRun(const std::filesystem::path& folder, std::optional<std::int64_t> lastStep) {
    // A series keeps quiet about a run that has no metrics yet, and this does not.
    const MetricsReader readable(metricsFile(folder));
    RunSeries run(folder, lastStep);
    run.update(std::chrono::hours(24));
    return run;
}

} // namespace

Names exportFigure(const FigureRequest& request, const std::filesystem::path& to) {
    checkFigureEnding(to);
    checkRequest(request, {to.string()});
    std::vector<RunSeries> runs;
    runs.push_back(wholeRun(request.run, request.lastStep));
    const std::int64_t steps = runs[0].lastStep();
    if (request.lastStep > steps && steps > 0) {
        fail({request.run.string()}, "has metrics up to step {}, and step {} was asked for",
             grouped(steps), grouped(request.lastStep.value_or(0)));
    }
    for (const std::filesystem::path& overlay : request.overlays) {
        runs.push_back(wholeRun(overlay, request.lastStep));
    }
    const auto application = applicationWithoutDisplay();
    const double width = request.widthMm > 0 ? request.widthMm : kTextWidthMm;
    PlotSettings settings{.plots = request.plots};
    settings.smoothing = request.smoothing.value_or(steps < 100 ? 0 : (steps < 500 ? 0.6 : 0.9));
    const Scene scene = buildScene(runs, settingsForFigure(settings, width), paperLook().colors);
    saveFigure(drawFigure(scene, width, request.heightMm), to, request.dpi);
    return scene.problems;
}

} // namespace thaw
