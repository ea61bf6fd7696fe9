#pragma once

#include "core/session/session.h"

#include <QMenu>

#include <filesystem>

namespace thaw {

class Controller;
class PlotsWidget;

/// Figures, metrics, weights, a checkpoint and the experiment of the open run.
class ExportMenu : public QMenu {
    Q_OBJECT

public:
    ExportMenu(Controller& controller, PlotsWidget& plots, QWidget* window);

private:
    /// Runs on the training thread, and gives what then writes the file on a thread of its own.
    using Preparer = Session::Export (*)(Session&, const std::filesystem::path&);

    void addExport(const QString& text, const QString& tip, const QString& ending,
                   Preparer prepare);
    void write(const std::filesystem::path& file, Preparer prepare);

    Controller& m_controller;
};

} // namespace thaw
