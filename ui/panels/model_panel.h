#pragma once

#include "core/base/names.h"

#include <QWidget>

class QLineEdit;

namespace thaw {

class Controller;
class EmptyState;
class LayerView;
class TreeFooter;

/// The model tree, what keeps it from learning, and all that can be done to its rows. Its
/// `actions` are those of the Model menu.
class ModelPanel : public QWidget {
    Q_OBJECT

public:
    explicit ModelPanel(Controller& controller, QWidget* parent = nullptr);

    /// The filter field, for the title bar of the panel's dock.
    QWidget* filter() const;

    void showLayer(const QString& name);

    /// How it learns whether a part's gradient norm has a curve.
    void setPlotTest(std::function<bool(const QString&)> test) { m_isPlotted = std::move(test); }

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
    QWidget* makeScopeBar();
    QWidget* makeMatchBar();
    QAction* addRowAction(const QString& text, const QString& tip, const QKeySequence& shortcut,
                          std::function<void(const Names&)> act);
    void offerActions(const QPoint& position);
    void askForRateScale(const Names& names);
    void plotChosen(bool plotted);
    void switchGradient(bool straightThrough);
    void updateActions();
    void updateEmptyState();
    void askForHeight();

    Controller& m_controller;
    LayerView* m_view;
    QLineEdit* m_filter;
    TreeFooter* m_footer;
    EmptyState* m_empty;
    QList<QAction*> m_rowActions;   ///< They need chosen rows with variables.
    QList<QAction*> m_wholeActions; ///< They need only a run that can be steered.
    QWidget* m_scopeBar = nullptr;  ///< Chooses what a box switches, if there are adapters.
    QWidget* m_matchBar = nullptr;  ///< Acts on all that the filter shows.
    QAction* m_plot = nullptr;
    QAction* m_straightThrough = nullptr;
    std::function<bool(const QString&)> m_isPlotted;
};

} // namespace thaw
