#include "ui/window/export_menu.h"

#include "core/base/text.h"
#include "core/engine/train/trainer.h"
#include "core/onnx/export.h"
#include "core/record/metrics_csv.h"
#include "core/record/run_folder.h"
#include "core/record/safe_output.h"
#include "ui/kit/actions.h"
#include "ui/kit/text.h"
#include "ui/plots/plots_widget.h"
#include "ui/window/file_dialogs.h"

namespace thaw {
namespace {

using Path = std::filesystem::path;

Exported writeMetricsOfRun(const Asker& ask, const Path& run, const Path& file,
                           const Progress& progress) {
    requireEnding(file, ".csv");
    requireSafeOutput(file, pathsReadByRun(run));
    ask({}); // The folder then has every step.
    const std::int64_t last = summarizeRun(run).stepsDone;
    return {last, exportMetricsCsv(metricsFile(run), file, last, progress)};
}

Exported writeExperimentOfRun(const Asker& ask, const Path& run, const Path& file,
                              const Progress& progress) {
    ask({});
    return exportExperiment(makeTrainer, {run}, file, {.progress = progress});
}

Exported writeModelOfRun(const Asker& ask, const Path& run, const Path& file,
                         const Progress& progress) {
    ask({});
    return exportOnnx({run}, file, "", {.progress = progress});
}

template <bool kOnnx>
Exported writeBestOfRun(const Asker& ask, const Path& run, const Path& file,
                        const Progress& progress) {
    ask({Request::Kind::Secure}); // Its checkpoint may be waiting in memory.
    const RunMoment best{run, requireBestStep(run).step};
    return kOnnx ? exportOnnx(best, file, "", {.progress = progress})
                 : exportWeights(makeTrainer, best, file, {.progress = progress});
}

template <bool kCheckpoint>
Exported writeTensorsOfRun(const Asker& ask, const Path& /*run*/, const Path& file,
                           const Progress& /*progress*/) {
    const Reply reply = ask({Request::Kind::Export,
                             Value::Table{{"file", file.string()}, {"checkpoint", kCheckpoint}}});
    return {reply.step, reply.warnings};
}

} // namespace

ExportMenu::ExportMenu(Controller& controller, PlotsWidget& plots, QWidget* window)
    : QMenu(tr("E&xport"), window), m_controller(controller) {
    setToolTipsVisible(true);
    addAction(makeAction(this, tr("&Figure…"), tr("The plots as PNG, SVG or PDF"),
                         tr("Ctrl+Shift+E"), [&plots] { plots.openExportDialog(); }));
    addExport(tr("&Metrics…"), tr("Every step's losses and norms as CSV"), "-metrics.csv",
              writeMetricsOfRun);
    addExport(tr("&Weights…"), tr("A safetensors file that PyTorch's load_state_dict takes"),
              "-weights.safetensors", writeTensorsOfRun<false>);
    addExport(tr("&ONNX model…"), tr("The model with its weights, for any ONNX runtime"), ".onnx",
              writeModelOfRun);
    addExport(tr("&Checkpoint…"), tr("One file with all that it takes to go on from here"),
              "-checkpoint.safetensors", writeTensorsOfRun<true>);
    addExport(tr("&Experiment…"),
              tr("Your commands as a schedule, in the experiment if there is one"), "-steered.toml",
              writeExperimentOfRun);
    const QList<QAction*> best{
        addExport(tr("Weights of the &best step…"), tr("The weights at the best validation"),
                  "-best.safetensors", writeBestOfRun<false>),
        addExport(tr("ONNX model of the best &step…"), tr("The model at the best validation"),
                  "-best.onnx", writeBestOfRun<true>)};
    offerBest(best);
    connect(this, &QMenu::aboutToShow, this, [this, best] { offerBest(best); });
    const auto enable = [this] {
        for (QAction* action : actions()) {
            action->setEnabled(m_controller.hasRun());
        }
    };
    enable();
    connect(&controller, &Controller::runChanged, this, enable);
}

void ExportMenu::offerBest(const QList<QAction*>& best) {
    const RunState& state = m_controller.state();
    QAction* const first = state.best && state.best->clearlyBetter() ? actions().front() : nullptr;
    for (QAction* action : best) {
        action->setVisible(state.best && state.best->step != state.stepsDone);
        if (!best.contains(first)) {
            insertAction(first, action);
        }
    }
}

QAction* ExportMenu::addExport(const QString& text, const QString& tip, const QString& ending,
                               Writer writer) {
    addAction(makeAction(this, text, tip, {}, [this, tip, ending, writer] {
        askWhereToSave(parentWidget(), tip, qtPath(m_controller.folder().filename()) + ending,
                       [this, writer](const Path& file) { write(file, writer); });
    }));
    return actions().back();
}

void ExportMenu::write(const Path& file, Writer writer) {
    const QString name = qtPath(file.filename());
    m_controller.tasks().run(
        tr("Writing %1").arg(name), tr("%1 was not written").arg(name),
        [writer, file, ask = m_controller.asker(), run = m_controller.folder()](
            const Progress& progress) { return writer(ask, run, file, progress); },
        [&controller = m_controller, file](const Exported& exported) {
            emit controller.notice(
                tr("Saved step %1 as %2").arg(qt(grouped(exported.step)), shortPath(file)));
            for (const std::string& warning : exported.warnings) {
                emit controller.warned(qt(warning));
            }
        });
}

} // namespace thaw
