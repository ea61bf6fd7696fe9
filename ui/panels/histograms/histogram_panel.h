#pragma once

#include <QWidget>

class QComboBox;

namespace thaw {

class Controller;
class ElidedLabel;
class EmptyState;
class HistogramView;
class PacedRefresh;

/// How one layer's weights, and the gradients that the next batch gives them, are spread.
class HistogramPanel : public QWidget {
    Q_OBJECT

public:
    explicit HistogramPanel(Controller& controller, QWidget* parent = nullptr);

    /// A submodel, a layer or a variable, which stands for its layer. A name that selects no
    /// variable changes nothing.
    void showLayer(const QString& name);

signals:
    /// New histograms are on show.
    void refreshed();

private:
    void offerLayers();
    void refresh();

    Controller& m_controller;
    PacedRefresh* m_refresh;
    QComboBox* m_layers;
    HistogramView* m_view;
    ElidedLabel* m_note;
    EmptyState* m_empty = nullptr;
};

} // namespace thaw
