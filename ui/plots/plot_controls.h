#pragma once

#include "ui/plots/plot_navigator.h"

class QAction;
class QToolButton;

namespace thaw {

/// The actions of the plots, and the buttons for them that lie on the chart.
class PlotControls : public QObject {
    Q_OBJECT

public:
    PlotControls(QWidget* host, PlotNavigator& navigator, PlotSettings& settings);

    const QList<QAction*>& actions() const { return m_actions; }

    /// The room that the buttons need beside the first title, and beside the others.
    std::pair<int, int> widths() const;

    /// Puts the buttons in their places, and lets them show the state of the view.
    void follow(const ChartFrame& frame);

signals:
    void settingsChanged();
    void curvesWanted(QPoint at);

private:
    QAction* addAction(const QString& text, const QString& tip, const QKeySequence& keys = {});
    QToolButton* addButton(QAction* action, const QString& name);
    QAction* addSwitch(const QString& text, const QString& tip, bool PlotSettings::* setting);
    void addSmoothing();
    QAction* addLog(const QString& text, const QString& name);

    QWidget* m_host;
    PlotSettings& m_settings;
    QList<QAction*> m_actions;
    QToolButton* m_smoothing = nullptr;
    /// Of the gradients, of the first losses, and then of further strips as they are needed.
    std::vector<QToolButton*> m_log;
    QToolButton* m_curves = nullptr;
    QToolButton* m_relative = nullptr;
    QToolButton* m_mean = nullptr;
    QToolButton* m_follow = nullptr;
    QToolButton* m_showAll = nullptr;
};

} // namespace thaw
