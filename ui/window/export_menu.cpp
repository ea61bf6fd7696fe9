#include "ui/window/export_menu.h"

#include "core/base/text.h"
#include "core/engine/train/make_trainer.h"
#include "core/onnx/export.h"
#include "core/record/safe_output.h"
#include "ui/kit/actions.h"
#include "ui/kit/text.h"
#include "ui/plots/plots_widget.h"
#include "ui/window/file_dialogs.h"

namespace thaw {

ExportMenu::ExportMenu(Controller& controller, PlotsWidget& plots, QWidget* window)
    : QMenu(tr("E&xport"), window), m_controller(controller) {
    setToolTipsVisible(true);
    addAction(makeAction(this, tr("&Figure…"), tr("The plots as PNG, SVG or PDF"),
                         tr("Ctrl+Shift+E"), [&plots] { plots.openExportDialog(); }));
    addExport(tr("&Metrics…"), tr("Every step's losses and norms as CSV"), "-metrics.csv");
    addExport(tr("&Weights…"), tr("A safetensors file that PyTorch's load_state_dict takes"),
              "-weights.safetensors");
    addExport(tr("&ONNX model…"), tr("The model with its weights, for any ONNX runtime"), ".onnx");
    addExport(tr("&Checkpoint…"), tr("One file with all that it takes to go on from here"),
              "-checkpoint.safetensors", What::Checkpoint);
    addExport(tr("&Experiment…"),
              tr("Your commands as a schedule, in the experiment if there is one"),
              "-steered.toml");
    const QList<QAction*> best{
        addExport(tr("Weights of the &best step…"), tr("The weights at the best validation"),
                  "-best.safetensors", What::Best),
        addExport(tr("ONNX model of the best &step…"), tr("The model at the best validation"),
                  "-best.onnx", What::Best)};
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
                               What what) {
    addAction(makeAction(this, text, tip, {}, [this, tip, ending, what] {
        askWhereToSave(parentWidget(), tip, qtPath(m_controller.folder().filename()) + ending,
                       [this, ending, what](const std::filesystem::path& file) {
                           write(file, ending.mid(ending.indexOf('.')).toStdString(), what);
                       });
    }));
    return actions().back();
}

void ExportMenu::write(const std::filesystem::path& file, const std::string& ending, What what) {
    const QString name = qtPath(file.filename());
    m_controller.tasks().run(
        tr("Writing %1").arg(name), tr("%1 was not written").arg(name),
        [file, ending, what, ask = m_controller.asker(),
         run = m_controller.sharedRun()](const Progress& progress) {
            requireEnding(file, ending);
            // Neither of those two needs a checkpoint, for which a script might have to wait.
            const bool recorded = ending == ".csv" || ending == ".toml";
            RunMoment moment =
                recorded ? (ask({}), RunMoment{run->folder}) : securedMoment(ask, run->folder);
            moment.best = what == What::Best;
            if (what == What::Checkpoint) {
                moment.step.reset(); // With the clicks at that step.
            }
            const RunOptions options{{run->cpu.threads}, {}, progress, run->data};
            return ending == ".onnx"
                       ? exportOnnx(moment, file, "", options)
                       : exportRun(makeTrainer, moment, file, what == What::Checkpoint, options);
        },
        [&controller = m_controller, file](const Exported& exported) {
            emit controller.notice(
                tr("Saved step %1 as %2").arg(qt(grouped(exported.step)), shortPath(file)));
            for (const std::string& warning : exported.warnings) {
                emit controller.warned(qt(warning));
            }
        });
}

} // namespace thaw
