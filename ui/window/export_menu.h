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
    enum class What { Present, Best, Checkpoint };

    void offerBest(const QList<QAction*>& best);
    QAction* addExport(const QString& text, const QString& tip, const QString& ending,
                       What what = What::Present);
    void write(const std::filesystem::path& file, const std::string& ending, What what);

    Controller& m_controller;
};

} // namespace thaw
