#include "core/onnx/export.h"

#include "app/console.h"
#include "app/moment.h"
#include "app/subcommands.h"
#include "app/training.h"
#include "core/base/text.h"
#include "core/engine/train/make_trainer.h"
#include "core/formats/file_names.h"
#include "core/record/run_manifest.h"
#include "core/record/safe_output.h"
#include "ui/plots/figure_export.h"

#include <QString>

#include <algorithm>

namespace thaw::app {

namespace {

bool isFigureEnding(std::string_view ending) {
    return ending == ".png" || ending == ".svg" || ending == ".pdf";
}

void checkExportOptions(const Arguments& arguments, const std::string& ending) {
    const Place place{arguments.to};
    const bool figure = isFigureEnding(ending);
    if (!figure && ending != ".csv" && ending != ".safetensors" && ending != ".toml" &&
        ending != ".onnx") {
        fail(place,
             "expected a name that ends in .png, .svg, .pdf, .csv, .safetensors, .toml or .onnx");
    }
    if (!arguments.output.empty() && ending != ".onnx") {
        fail(place, "--output needs a name that ends in .onnx");
    }
    if (arguments.checkpoint && ending != ".safetensors") {
        fail(place, "--checkpoint needs a name that ends in .safetensors");
    }
    if (!figure && !arguments.figureOptions.empty()) {
        fail(place, "{} is for a figure: .png, .svg or .pdf", arguments.figureOptions[0]);
    }
}

/// Drawing a figure starts Qt, which misses a desktop's folders in a batch job and says so.
void passOnQtMessage(QtMsgType kind, const QMessageLogContext& /*context*/, const QString& text) {
    if (kind == QtFatalMsg || !text.startsWith("QStandardPaths:")) {
        warn(text.toStdString());
    }
}

FigureRequest figureRequestOf(const Arguments& arguments) {
    const std::map<std::string, FigurePlots> plots{{"losses", FigurePlots::Losses},
                                                   {"gradients", FigurePlots::Gradients},
                                                   {"timeline", FigurePlots::Timeline},
                                                   {"all", FigurePlots::All}};
    FigureRequest request;
    request.run = arguments.subject;
    request.overlays.assign(arguments.overlays.begin(), arguments.overlays.end());
    request.plots = plots.at(arguments.plot.empty() ? "all" : arguments.plot);
    request.lastStep = arguments.step;
    request.widthMm = arguments.widthMm.value_or(request.widthMm);
    request.heightMm = arguments.heightMm.value_or(request.heightMm);
    request.dpi = arguments.dpi.value_or(request.dpi);
    request.smoothing = arguments.smoothing;
    request.curves = arguments.curves;
    request.title = arguments.title;
    request.firstStep = arguments.firstStep;
    request.low = arguments.low;
    request.high = arguments.high;
    request.relative = arguments.relative;
    request.meanOfSeeds = arguments.meanOfSeeds;
    return request;
}

Exported exportAsFigure(const Arguments& arguments) {
    for (const std::string& overlay : arguments.overlays) {
        readManifest(overlay); // Throws unless it is a run.
        requireSafeOutput(arguments.to, pathsReadByRun(overlay));
    }
    qInstallMessageHandler(passOnQtMessage);
    return exportRecorded(
        {arguments.subject, arguments.step}, arguments.to, runOptions(arguments),
        [&](std::int64_t) { return exportFigure(figureRequestOf(arguments), arguments.to); });
}

} // namespace

int runExport(const Arguments& arguments) {
    const std::string ending = endingOf(arguments.to);
    checkExportOptions(arguments, ending);
    const bool model = ending == ".onnx" || (ending == ".safetensors" && !arguments.checkpoint);
    const RunMoment moment =
        model ? momentOf(arguments) : RunMoment{arguments.subject, arguments.step};
    const RunOptions options = runOptions(arguments);
    const Exported exported =
        isFigureEnding(ending) ? exportAsFigure(arguments)
        : ending == ".onnx"
            ? exportOnnx(moment, arguments.to, arguments.output, options)
            : exportRun(makeTrainer, moment, arguments.to, arguments.checkpoint, options);
    warn(exported.warnings);
    say("Wrote {}, as of step {}.", arguments.to, grouped(exported.step));
    return kSuccess;
}

} // namespace thaw::app
