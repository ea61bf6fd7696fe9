#include "core/onnx/export.h"

#include "app/console.h"
#include "app/subcommands.h"
#include "app/training.h"
#include "core/base/text.h"
#include "core/engine/train/trainer.h"
#include "core/formats/file_names.h"
#include "core/record/metrics_csv.h"
#include "core/record/run_files.h"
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
    if (!figure && (!arguments.plot.empty() || !arguments.overlays.empty() || arguments.widthMm ||
                    arguments.heightMm || arguments.dpi || arguments.smoothing)) {
        fail(place, "--plot, --with, --width, --height, --dpi and --smoothing are for a figure: "
                    ".png, .svg or .pdf");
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
    return request;
}

/// A figure or a table, which come from the metrics and need no checkpoint.
Exported exportFromMetrics(const Arguments& arguments, bool figure) {
    if (kindOfPath(arguments.subject) == PathKind::Checkpoint) {
        fail({arguments.subject}, "a checkpoint holds no metrics; export them from its run");
    }
    const RunSummary run = summarizeRun(arguments.subject);
    requireSafeOutput(arguments.to, pathsReadByRun(arguments.subject, arguments.dataPaths));
    for (const std::string& overlay : arguments.overlays) {
        readManifest(overlay); // Throws unless it is a run.
        requireSafeOutput(arguments.to, pathsReadByRun(overlay));
    }
    const std::int64_t step = arguments.step.value_or(run.stepsDone);
    requireStepOfRun(arguments.subject, step, run.firstStep, run.stepsDone);
    const std::int64_t measured = std::max(lastMetricsStep(run.folder), run.firstStep);
    Names warnings = figure ? exportFigure(figureRequestOf(arguments), arguments.to)
                            : exportMetricsCsv(metricsFile(arguments.subject), arguments.to, step,
                                               consoleProgress());
    if (measured < step) {
        warnings.push_back(lostMetricsWarning(arguments.subject, measured));
    }
    return {std::min(step, measured), warnings};
}

} // namespace

int runExport(const Arguments& arguments) {
    const std::string ending = endingOf(arguments.to);
    checkExportOptions(arguments, ending);
    qInstallMessageHandler(passOnQtMessage);
    const RunMoment moment{arguments.subject, arguments.step};
    Exported exported;
    if (ending == ".toml") {
        exported = exportExperiment(makeTrainer, moment, arguments.to, runOptions(arguments));
    } else if (ending == ".onnx") {
        exported = exportOnnx(moment, arguments.to, arguments.output, runOptions(arguments));
    } else if (arguments.checkpoint) {
        exported = exportCheckpoint(makeTrainer, moment, arguments.to, runOptions(arguments));
    } else if (ending == ".safetensors") {
        exported = exportWeights(makeTrainer, moment, arguments.to, runOptions(arguments));
    } else {
        exported = exportFromMetrics(arguments, isFigureEnding(ending));
    }
    warn(exported.warnings);
    say("Wrote {}, as of step {}.", arguments.to, grouped(exported.step));
    return kSuccess;
}

} // namespace thaw::app
