#pragma once

#include <QMainWindow>
#include <QMap>

namespace thaw {

class CardDock;
class Controller;
class ModelPanel;
class PlotsWidget;

/// The plots with the panels docked around them, each on a card.
class Workspace : public QMainWindow {
    Q_OBJECT

public:
    explicit Workspace(Controller& controller, QWidget* parent = nullptr);

    ModelPanel& model() const { return *m_model; }
    PlotsWidget& plots() const { return *m_plots; }

    /// One that brings up each panel, and those that arrange them.
    QList<QAction*> panelActions() const { return m_panelActions; }

    /// Where the panels are, to be stored.
    QByteArray arrangement() const;
    /// Takes effect once the workspace has its size.
    void restoreArrangement(const QByteArray& stored) { m_stored = stored; }

signals:
    /// The user asked for a panel, which cannot be seen unless the workspace is.
    void wanted();
    void runRenamed(const QString& name);

protected:
    bool event(QEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void showEvent(QShowEvent* event) override;

private:
    void addPanels(Controller& controller);
    void addPanel(const QString& title, QWidget* panel, QWidget* tool = nullptr);
    void resetArrangement();
    QMap<QDockWidget*, QRect> cards() const;
    void keepShares();
    void noteShares();
    void updateHeadings();
    void takeOut(const QString& title);
    QList<QTabBar*> tabBars() const;

    PlotsWidget* m_plots;
    ModelPanel* m_model;
    QList<CardDock*> m_docks;
    QList<QAction*> m_panelActions;
    QAction* m_rearrange = nullptr;
    QByteArray m_stored;
    bool m_arranged = false;
    /// Of the height. Left to itself, Qt takes some from the tree whenever a banner comes and goes.
    QMap<QDockWidget*, double> m_shares;
};

} // namespace thaw
