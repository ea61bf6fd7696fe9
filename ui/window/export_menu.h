#pragma once

#include <QMenu>

#include <filesystem>

namespace thaw {

class Controller;
class PlotsWidget;
class Session;

/// Figures, metrics, weights, a checkpoint and the experiment of the open run.
class ExportMenu : public QMenu {
    Q_OBJECT

public:
    ExportMenu(Controller& controller, PlotsWidget& plots, QWidget* window);

private:
    using Writer = std::function<void(const std::filesystem::path&)>;

    void addExport(const QString& text, const QString& tip, const QString& ending, Writer write);
    void writeState(const std::filesystem::path& file,
                    void (Session::*write)(const std::filesystem::path&) const);
    /// `write` reads the run's folder on a thread of its own, and returns its warnings.
    template <typename Write>
    void writeFromFolder(const std::filesystem::path& file, Write write);
    std::function<void(const QString&)> complainer(const std::filesystem::path& file);

    Controller& m_controller;
};

} // namespace thaw
