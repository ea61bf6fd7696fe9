#pragma once

#include "ui/window/card_deck.h"

namespace thaw {

class Controller;
class ModelPanel;
class PlotsWidget;

/// The plots with the panels around them, and what each tells the others.
class Workspace : public CardDeck {
    Q_OBJECT

public:
    explicit Workspace(Controller& controller, QWidget* parent = nullptr);

    ModelPanel& model() const { return *m_model; }
    PlotsWidget& plots() const { return *m_plots; }

    /// One that brings up each panel, and those that arrange them.
    QList<QAction*> panelActions() const { return m_panelActions; }

signals:
    /// The user asked for a panel, which cannot be seen unless the workspace is.
    void wanted();
    void runRenamed(const QString& name);

private:
    void addPanels(Controller& controller);
    void addPanel(const QString& title, QWidget* panel, QWidget* tool = nullptr);

    PlotsWidget* m_plots;
    ModelPanel* m_model;
    QList<QAction*> m_panelActions;
};

} // namespace thaw
