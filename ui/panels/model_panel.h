#pragma once

#include "core/steer/status.h"

#include <QSet>
#include <QWidget>

class QLineEdit;
class QVBoxLayout;

namespace thaw {

class Controller;
class ElidedLabel;
class EmptyState;
class LayerView;

/// The model tree, what keeps it from learning, and all that can be done to its rows. Its
/// `actions` are those of the Model menu.
class ModelPanel : public QWidget {
    Q_OBJECT

public:
    explicit ModelPanel(Controller& controller, QWidget* parent = nullptr);

    /// The filter field, for the title bar of the panel's dock.
    QWidget* filter() const;

    void showLayer(const QString& name);

signals:
    void currentLayerChanged(const QString& name);
    void layerPlotted(const QString& name, bool plotted);
    /// The user asked for the filter, which cannot be seen unless the panel is.
    void wanted();
    /// What it takes to show the rows without scrolling: for each run, and when one unfolds.
    void heightWanted(int height);

private:
    void addRowActions();
    void addTreeActions();
    QWidget* makeMatchBar();
    QAction* addRowAction(const QString& text, const QString& tip, const QKeySequence& shortcut,
                          std::function<void(const Names&)> act);
    void offerActions(const QPoint& position);
    void askForRateScale(const Names& names);
    void plotChosen(bool plotted);
    void switchGradient(bool straightThrough);
    void updateActions();
    void updateEmptyState();
    void updateSummary();
    void updateFindings();
    void askForHeight();

    Controller& m_controller;
    LayerView* m_view;
    QLineEdit* m_filter;
    QVBoxLayout* m_findingBanners;
    ElidedLabel* m_summary;
    EmptyState* m_empty;
    QList<QAction*> m_rowActions;   ///< They need chosen rows with variables.
    QList<QAction*> m_wholeActions; ///< They need only a run that can be steered.
    QWidget* m_matchBar = nullptr;  ///< Acts on all that the filter shows.
    QAction* m_plot = nullptr;
    QAction* m_straightThrough = nullptr;
    QSet<QString> m_plotted;
    std::vector<Finding> m_findings;
};

} // namespace thaw
