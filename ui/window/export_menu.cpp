#include "ui/window/export_menu.h"

#include "core/base/text.h"
#include "core/engine/train/trainer.h"
#include "core/record/metrics_csv.h"
#include "core/record/run_folder.h"
#include "core/record/safe_output.h"
#include "ui/document/controller.h"
#include "ui/kit/actions.h"
#include "ui/kit/text.h"
#include "ui/plots/plots_widget.h"
#include "ui/window/file_dialogs.h"

namespace thaw {
namespace {

using Path = std::filesystem::path;

/// The run's folder, with every step in it.
Path flushedFolder(Session& session) {
    if (session.access() == Session::Access::Writable) {
        session.flush();
    }
    return session.folder();
}

Session::Export metricsExport(Session& session, const Path& file) {
    return [file, run = flushedFolder(session)](const Progress& progress) {
        requireEnding(file, ".csv");
        requireSafeOutput(file, pathsReadByRun(run));
        const std::int64_t last = summarizeRun(run).stepsDone;
        return Exported{last, exportMetricsCsv(metricsFile(run), file, last, progress)};
    };
}

Session::Export experimentExport(Session& session, const Path& file) {
    return [file, run = flushedFolder(session)](const Progress& progress) {
        return exportExperiment(makeTrainer, {run}, file, {.progress = progress});
    };
}

} // namespace

ExportMenu::ExportMenu(Controller& controller, PlotsWidget& plots, QWidget* window)
    : QMenu(tr("E&xport"), window), m_controller(controller) {
    setToolTipsVisible(true);
    addAction(makeAction(this, tr("&Figure…"), tr("The plots as PNG, SVG or PDF"),
                         tr("Ctrl+Shift+E"), [&plots] { plots.openExportDialog(); }));
    addExport(tr("&Metrics…"), tr("Every step's losses and norms as CSV"), "-metrics.csv",
              metricsExport);
    addExport(tr("&Weights…"), tr("A safetensors file that PyTorch's load_state_dict takes"),
              "-weights.safetensors",
              [](Session& session, const Path& file) { return session.weightsExport(file); });
    addExport(tr("&Checkpoint…"), tr("One file with all that it takes to go on from here"),
              "-checkpoint.safetensors",
              [](Session& session, const Path& file) { return session.checkpointExport(file); });
    addExport(tr("&Experiment…"), tr("The experiment with your commands as its schedule"),
              "-steered.toml", experimentExport);
    const auto enable = [this] {
        for (QAction* action : actions()) {
            action->setEnabled(m_controller.hasRun());
        }
    };
    enable();
    connect(&controller, &Controller::runChanged, this, enable);
}

void ExportMenu::addExport(const QString& text, const QString& tip, const QString& ending,
                           Preparer prepare) {
    addAction(makeAction(this, text, tip, {}, [this, tip, ending, prepare] {
        askWhereToSave(parentWidget(), tip, qtPath(m_controller.folder().filename()) + ending,
                       [this, prepare](const Path& file) { write(file, prepare); });
    }));
}

void ExportMenu::write(const Path& file, Preparer prepare) {
    const QString name = qtPath(file.filename());
    const QString failure = tr("%1 was not written").arg(name);
    const auto tell = [this, file](const Exported& exported) {
        emit m_controller.notice(
            tr("Saved step %1 as %2").arg(qt(grouped(exported.step)), shortPath(file)));
        for (const std::string& warning : exported.warnings) {
            emit m_controller.warned(qt(warning));
        }
    };
    const QString text = tr("Writing %1").arg(name);
    emit m_controller.notice(text);
    m_controller.withSession(
        this, [file, prepare](Session& session) { return prepare(session, file); },
        [this, text, failure, tell](const Session::Export& work) {
            emit m_controller.notice({});
            m_controller.runTask(text, failure, work, tell);
        },
        [this, failure](const QString& cause) {
            emit m_controller.notice({});
            emit m_controller.failed(failure, cause);
        });
}

} // namespace thaw
