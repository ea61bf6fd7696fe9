#pragma once

#include <QMainWindow>
#include <QMap>
#include <QVariant>

namespace thaw {

class CardDock;

/// A central widget with panels docked around it, each on a card. At first the lead panel stands
/// on the left, above the tabs of all the others.
class CardDeck : public QMainWindow {
    Q_OBJECT

public:
    explicit CardDeck(QWidget* parent = nullptr);

    /// Where the panels are, to be stored.
    QVariantMap arrangement() const;
    /// Takes effect once the deck has its size.
    void restoreArrangement(const QVariantMap& stored) { m_stored = stored; }

    /// Whether `widget` is in a panel whose tab is not the current one. Qt counts that as visible.
    bool isBehindTab(const QWidget* widget) const;

    /// Puts `notices` on the central card, where they move no panel when they come and go.
    void showNotices(QWidget* notices);

protected:
    void setCentre(QWidget* centre);
    /// The first one is the lead. `tool`, if there is one, sits beside its heading.
    QDockWidget* addCard(const QString& title, QWidget* panel, QWidget* tool);

    /// The lead panel gets about this height, unless the user has dragged the cards to theirs.
    void setLeadHeight(int height);
    void setRearranging(bool rearranging);
    void resetArrangement();

    bool event(QEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void showEvent(QShowEvent* event) override;

private:
    QMap<QDockWidget*, QRect> cards() const;
    QVariantMap presentShares() const;
    void keepHeights();
    bool keepChosenShares();
    void fitLead();
    void updateHeadings();
    void takeOut(const QString& title);
    QList<QTabBar*> tabBars() const;

    QList<CardDock*> m_docks;
    QVariantMap m_stored;
    bool m_arranged = false;
    bool m_rearranging = false;
    int m_leadHeight = 0;
    QVariantMap m_sharesAtPress;
    /// Of the height, by title. Left to itself, Qt changes them whenever the window is resized.
    QVariantMap m_chosenShares;
};

} // namespace thaw
