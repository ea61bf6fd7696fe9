#pragma once

#include "core/session/run_export.h"
#include "ui/document/controller.h"

#include <QMenu>

#include <filesystem>

namespace thaw {

class PlotsWidget;

/// Figures, metrics, weights, a checkpoint and the experiment of the open run.
class ExportMenu : public QMenu {
    Q_OBJECT

public:
    ExportMenu(Controller& controller, PlotsWidget& plots, QWidget* window);

private:
    /// Is called off the GUI thread.
    using Writer = Exported (*)(const Asker& ask, const std::filesystem::path& run,
                                const std::filesystem::path& file, const Progress& progress);

    void offerBest(const QList<QAction*>& best);
    QAction* addExport(const QString& text, const QString& tip, const QString& ending,
                       Writer writer);
    void write(const std::filesystem::path& file, Writer writer);

    Controller& m_controller;
};

} // namespace thaw
