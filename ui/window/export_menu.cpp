#include "ui/window/export_menu.h"

#include "core/base/text.h"
#include "core/run/metrics_csv.h"
#include "core/run/run_folder.h"
#include "ui/controller/controller.h"
#include "ui/plots/plots_widget.h"
#include "ui/style/actions.h"
#include "ui/style/text.h"
#include "ui/window/file_dialogs.h"

namespace thaw {
namespace {

using Path = std::filesystem::path;

QString notWritten(const Path& file) {
    return ExportMenu::tr("%1 was not written").arg(qtPath(file.filename()));
}

} // namespace

template <typename Write>
void ExportMenu::writeFromFolder(const Path& file, Write write) {
    const auto flush = [](Session& session) {
        if (session.access() == Session::Access::Writable) {
            session.flush();
        }
        return session.folder();
    };
    const auto tell = [this, file](const Names& warnings) {
        emit m_controller.notice(tr("Saved %1").arg(shortPath(file)));
        for (const std::string& warning : warnings) {
            emit m_controller.warned(qt(warning));
        }
    };
    const auto start = [this, file, write, tell](const Path& run) {
        m_controller.runTask(
            tr("Writing %1").arg(qtPath(file.filename())), notWritten(file),
            [run, write](const Progress& progress) { return write(run, progress); }, tell);
    };
    m_controller.withSession(this, flush, start, complainer(file));
}

ExportMenu::ExportMenu(Controller& controller, PlotsWidget& plots, QWidget* window)
    : QMenu(tr("E&xport"), window), m_controller(controller) {
    setToolTipsVisible(true);
    addAction(makeAction(this, tr("&Figure…"), tr("The plots as PNG, SVG or PDF"),
                         tr("Ctrl+Shift+E"), [&plots] { plots.openExportDialog(); }));
    addExport(tr("&Metrics…"), tr("Every step's losses and norms as CSV"), "-metrics.csv",
              [this](const Path& file) {
                  writeFromFolder(file, [file](const Path& run, const Progress& progress) {
                      return exportMetricsCsv(metricsFile(run), file, {}, progress);
                  });
              });
    addExport(tr("&Weights…"), tr("A safetensors file that PyTorch's load_state_dict takes"),
              "-weights.safetensors",
              [this](const Path& file) { writeState(file, &Session::exportWeights); });
    addExport(tr("&Checkpoint…"), tr("One file with all that it takes to go on from here"),
              "-checkpoint.safetensors",
              [this](const Path& file) { writeState(file, &Session::exportCheckpoint); });
    addExport(tr("&Experiment…"), tr("The experiment with your commands as its schedule"),
              "-steered.toml", [this](const Path& file) {
                  writeFromFolder(file, [file](const Path& run, const Progress&) {
                      return exportExperiment({run}, file).warnings;
                  });
              });
    const auto enable = [this] {
        for (QAction* action : actions()) {
            action->setEnabled(m_controller.hasRun());
        }
    };
    enable();
    connect(&controller, &Controller::runChanged, this, enable);
}

void ExportMenu::addExport(const QString& text, const QString& tip, const QString& ending,
                           Writer write) {
    addAction(makeAction(this, text, tip, {}, [this, tip, ending, writer = std::move(write)] {
        askWhereToSave(parentWidget(), tip, qtPath(m_controller.folder().filename()) + ending,
                       writer);
    }));
}

void ExportMenu::writeState(const Path& file, void (Session::*write)(const Path&) const) {
    m_controller.withSession(
        this,
        [file, write](Session& session) {
            (session.*write)(file);
            return session.stepsDone();
        },
        [this, file](std::int64_t step) {
            emit m_controller.notice(
                tr("Saved step %1 as %2").arg(qt(grouped(step)), shortPath(file)));
        },
        complainer(file));
}

std::function<void(const QString&)> ExportMenu::complainer(const Path& file) {
    return
        [this, file](const QString& cause) { emit m_controller.failed(notWritten(file), cause); };
}

} // namespace thaw
