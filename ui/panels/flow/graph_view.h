#pragma once

#include "core/steer/schedule_entry.h"
#include "ui/panels/flow/graph_painter.h"

#include <QAbstractScrollArea>

namespace thaw {

/// The drawing of a model's graph, with zoom, panning and submodels that fold.
class GraphView : public QAbstractScrollArea {
    Q_OBJECT

public:
    explicit GraphView(QWidget* parent = nullptr);

    /// The status must be of this outline. Both are copied.
    void setModel(const Outline& outline, const Status& status);
    void setStatus(const Status& status);

    void zoomBy(double factor);
    /// Shows the whole graph, and keeps doing so as the view changes its size.
    void fit();
    /// Unfolds, marks and scrolls to a layer.
    void reveal(const std::string& name);

    double zoom() const { return m_zoom; }
    const ModelDrawing& drawing() const { return m_drawing; }
    const std::vector<GraphNodeState>& states() const { return m_states; }
    /// From the drawing's coordinates to the viewport's.
    QTransform transform() const;

signals:
    void commandRequested(const thaw::Command& command);
    void layerChosen(const QString& name);

protected:
    bool viewportEvent(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    /// Readable fits as far as the text stays legible; Whole fits whatever it takes.
    enum class Fitting { Readable, Whole, None };

    void redraw();
    void refit();
    void setZoom(double zoom, const QPointF& anchor);
    void scrollTo(const QPointF& point, const QPointF& anchor);
    void choose(int node);
    void toggleFold(const std::string& submodel);
    int nodeAt(const QPointF& position) const;
    std::string submodelAt(const QPointF& position) const;
    QString tipOf(int node) const;

    Outline m_outline;
    Status m_status;
    std::set<std::string> m_folded;
    ModelDrawing m_drawing;
    ModelDrawing m_turned; ///< The same in the other direction.
    std::vector<GraphNodeState> m_states;
    Fitting m_fitting = Fitting::Readable;
    double m_zoom = 1;
    int m_current = -1;
    QPointF m_grabbed; ///< The point of the drawing that a drag holds.
};

} // namespace thaw
