#pragma once

#include "ui/plots/figure_export.h"

#include <QWidget>

#include <filesystem>
#include <memory>
#include <vector>

class QMenu;

namespace thaw {

class Chart;
struct Scene;

/// The plots of a run. It follows the run's folder on a thread of its own, whoever writes it.
class PlotsWidget : public QWidget {
    Q_OBJECT

public:
    explicit PlotsWidget(QWidget* parent = nullptr);
    ~PlotsWidget() override;

    /// Returns at once. The folder need not have metrics yet; an empty path shows no run.
    void showRun(const std::filesystem::path& folder);

    /// Other runs to draw with it, here and in figures.
    void setOverlays(const std::vector<std::filesystem::path>& folders);

    /// Why the run cannot be branched. Empty: it can.
    void setWhyNoBranch(const QString& obstacle);

    /// Why the run cannot go back to a checkpoint: empty if it can. Absent if it branches instead.
    void setWhyNoRestore(const std::optional<QString>& obstacle);

    /// Looks at the files now rather than at the next tick, as after a single step.
    void refresh();

    /// Adds the gradient norm of a layer, or of a group of layers, to the plot, or removes it.
    void setLayerPlotted(const QString& name, bool plotted);
    bool isLayerPlotted(const QString& name) const;

    /// Brings a step into view and puts the crosshair on it.
    void showStep(qint64 step);

    /// The last step that has been read and drawn.
    qint64 lastStep() const;

    /// Zoom, follow and log axes, for a View menu.
    QList<QAction*> viewActions() const;

    /// Opens the dialog that previews and saves a figure, and returns at once.
    void openExportDialog();

    /// What is on screen, and where.
    const Chart& chart() const;

    QSize sizeHint() const override { return {860, 700}; }
    QSize minimumSizeHint() const override { return {400, 330}; }

signals:
    /// The user chose "Branch from step N".
    void branchRequested(qint64 step);

    /// The user chose to restore the checkpoint of that step, or else the best.
    void restoreRequested(std::optional<std::int64_t> step);

    /// For the status bar: a figure was saved, or a part of the metrics is damaged.
    void message(const QString& text);

    /// A new frame is on screen.
    void drawn();

protected:
    bool event(QEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    void settingsChanged();
    void draw(std::shared_ptr<const Scene> scene);
    void report(const Scene& scene);
    void openLegendList(QPoint at);
    void addRestoring(QMenu& menu, qint64 step);
    void addArranging(QMenu& menu);

    struct Parts;
    std::unique_ptr<Parts> m_parts;
};

} // namespace thaw
