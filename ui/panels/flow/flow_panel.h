#pragma once

#include <QWidget>

class QBoxLayout;
class QToolButton;

namespace thaw {

class Controller;
class EmptyState;
class FindingsList;
class FlowModel;
class FlowTable;
class GraphView;

/// Which objective updates which layer, the model's graph, and where a gradient is cut. With room
/// for both it shows the table beside the graph; else the user picks one.
class FlowPanel : public QWidget {
    Q_OBJECT

public:
    explicit FlowPanel(Controller& controller, QWidget* parent = nullptr);

    /// Turns to the graph, and marks a layer in it.
    void showInGraph(const QString& layer);

signals:
    /// The user has picked a layer or a submodel.
    void layerChosen(const QString& name);

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void showEvent(QShowEvent* event) override;

private:
    QBoxLayout* makeBar();
    void catchUp();
    void arrange();

    Controller& m_controller;
    FlowModel* m_model;
    FlowTable* m_table;
    GraphView* m_graph;
    FindingsList* m_findings;
    QBoxLayout* m_views;
    QToolButton* m_tableButton;
    QToolButton* m_graphButton;
    QWidget* m_zoomButtons;
    EmptyState* m_empty = nullptr;
    bool m_newRun = true;
    bool m_newStatus = true;
};

} // namespace thaw
