#include "ui/window/card_deck.h"

#include "ui/kit/flat_style.h"
#include "ui/kit/painting.h"
#include "ui/kit/theme.h"
#include "ui/window/card_dock.h"

#include <QEvent>
#include <QLayout>
#include <QPainter>
#include <QTabBar>
#include <QVBoxLayout>

namespace thaw {
namespace {

constexpr int kArrangementVersion = 1;
constexpr const char* kPlacesKey = "places";
constexpr const char* kSharesKey = "shares";
constexpr double kLeastLeadShare = 0.38;
constexpr double kMostLeadShare = 0.66;

} // namespace

CardDeck::CardDeck(QWidget* parent) : QMainWindow(parent) {
    setWindowFlags(Qt::Widget);
    setContextMenuPolicy(Qt::NoContextMenu);
    setDockOptions(AllowTabbedDocks | AllowNestedDocks);
    setTabPosition(Qt::AllDockWidgetAreas, QTabWidget::North);
}

void CardDeck::setCentre(QWidget* centre) {
    setCentralWidget(new QWidget);
    auto* column = new QVBoxLayout(centralWidget());
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(centre, 1);
    centralWidget()->installEventFilter(this);
}

void CardDeck::showNotices(QWidget* notices) {
    static_cast<QVBoxLayout*>(centralWidget()->layout())->insertWidget(0, notices);
}

QDockWidget* CardDeck::addCard(const QString& title, QWidget* panel, QWidget* tool) {
    auto* dock = new CardDock(title, panel, tool, this);
    addDockWidget(Qt::LeftDockWidgetArea, dock);
    if (m_docks.size() > 1) {
        tabifyDockWidget(m_docks.back(), dock);
    }
    m_docks << dock;
    dock->installEventFilter(this);
    for (const auto change : {&CardDock::topLevelChanged, &CardDock::visibilityChanged}) {
        connect(dock, change, this, &CardDeck::updateHeadings, Qt::QueuedConnection);
    }
    connect(dock, &CardDock::dockLocationChanged, this, &CardDeck::updateHeadings,
            Qt::QueuedConnection);
    connect(dock, &CardDock::topLevelChanged, dock, &CardDock::raise, Qt::QueuedConnection);
    return dock;
}

void CardDeck::setLeadHeight(int height) {
    m_leadHeight = height;
    keepHeights();
}

void CardDeck::setRearranging(bool rearranging) {
    m_rearranging = rearranging;
    updateHeadings();
}

void CardDeck::resetArrangement() {
    for (qsizetype index = 0; index < m_docks.size(); ++index) {
        m_docks[index]->setFloating(false);
        addDockWidget(Qt::LeftDockWidgetArea, m_docks[index]);
        if (index > 1) {
            tabifyDockWidget(m_docks[index - 1], m_docks[index]);
        }
        m_docks[index]->show();
    }
    // After the docks that have just come back have raised themselves.
    QMetaObject::invokeMethod(m_docks[1], &QWidget::raise, Qt::QueuedConnection);
    m_docks[1]->raise();
    updateHeadings();
    const int wide = fontMetrics().horizontalAdvance(QString(75, '0'));
    resizeDocks({m_docks[0]}, {std::min(std::max(wide, width() / 3), width() / 2)}, Qt::Horizontal);
    m_chosenShares.clear();
    keepHeights();
}

QMap<QDockWidget*, QRect> CardDeck::cards() const {
    const QList<QTabBar*> bars = tabBars();
    QMap<QDockWidget*, QRect> cards;
    for (CardDock* dock : m_docks) {
        // The dock of a tab that is not the current one lies outside.
        QRect card = dock->geometry();
        if (dock->isHidden() || dock->isFloating() || !card.intersects(rect())) {
            continue;
        }
        for (const QTabBar* bar : bars) {
            if (!bar->isHidden() && bar->geometry().intersects(card.translated(0, -2))) {
                card |= bar->geometry();
            }
        }
        cards[dock] = card;
    }
    return cards;
}

bool CardDeck::isBehindTab(const QWidget* widget) const {
    return std::ranges::any_of(m_docks, [&](const CardDock* dock) {
        return dock->isAncestorOf(widget) && !dock->isFloating() &&
               !dock->geometry().intersects(rect());
    });
}

QVariantMap CardDeck::presentShares() const {
    QVariantMap shares;
    for (const auto [dock, card] : cards().asKeyValueRange()) {
        shares[dock->objectName()] = static_cast<double>(card.height()) / height();
    }
    return shares;
}

void CardDeck::keepHeights() {
    if (m_arranged) {
        layout()->activate();
        if (!keepChosenShares()) {
            fitLead();
        }
    }
}

bool CardDeck::keepChosenShares() {
    QList<QDockWidget*> docks;
    QList<int> heights;
    for (CardDock* dock : std::as_const(m_docks)) {
        if (!dock->isFloating() && m_chosenShares.contains(dock->objectName())) {
            docks << dock;
            heights << qRound(m_chosenShares[dock->objectName()].toDouble() * height());
        }
    }
    // With more or fewer cards, they were chosen for another arrangement.
    if (docks.isEmpty() || m_chosenShares.size() != cards().size()) {
        return false;
    }
    resizeDocks(docks, heights, Qt::Vertical);
    return true;
}

void CardDeck::fitLead() {
    CardDock* lead = m_docks.front();
    QMap<QDockWidget*, QRect> column = cards();
    const QRect own = column.take(lead);
    column.removeIf([&](const auto& card) { return card.value().left() != own.left(); });
    if (own.isNull() || column.size() != 1) {
        return;
    }
    const int both = own.height() + column.first().height();
    const int wanted = std::clamp(m_leadHeight + own.height() - lead->widget()->height(),
                                  qRound(kLeastLeadShare * both), qRound(kMostLeadShare * both));
    resizeDocks({lead, column.firstKey()}, {wanted, both - wanted}, Qt::Vertical);
}

bool CardDeck::event(QEvent* event) {
    if (event->type() == QEvent::MouseButtonPress) {
        m_sharesAtPress = presentShares();
    }
    const bool handled = QMainWindow::event(event);
    if (event->type() == QEvent::Resize) {
        keepHeights();
    } else if (event->type() == QEvent::MouseButtonRelease && !m_sharesAtPress.isEmpty() &&
               std::exchange(m_sharesAtPress, {}) != presentShares()) {
        m_chosenShares = presentShares();
    }
    return handled;
}

QVariantMap CardDeck::arrangement() const {
    return m_arranged ? QVariantMap{{kPlacesKey, saveState(kArrangementVersion)},
                                    {kSharesKey, m_chosenShares}}
                      : m_stored;
}

void CardDeck::showEvent(QShowEvent* event) {
    QMainWindow::showEvent(event);
    if (!std::exchange(m_arranged, true)) {
        m_chosenShares = m_stored.value(kSharesKey).toMap();
        if (!restoreState(m_stored.value(kPlacesKey).toByteArray(), kArrangementVersion)) {
            resetArrangement();
        }
    }
    updateHeadings();
    keepHeights();
}

QList<QTabBar*> CardDeck::tabBars() const {
    return findChildren<QTabBar*>(Qt::FindDirectChildrenOnly);
}

void CardDeck::updateHeadings() {
    for (CardDock* dock : std::as_const(m_docks)) {
        dock->setHeadingShown(m_rearranging || dock->isFloating() ||
                              tabifiedDockWidgets(dock).isEmpty());
    }
    // Qt makes the tab bars as it needs them.
    for (QTabBar* bar : tabBars()) {
        if (bar->toolTip().isEmpty()) {
            bar->setToolTip(tr("Double-click a tab to see its panel large"));
            bar->setExpanding(false);
            bar->setElideMode(Qt::ElideNone);
            connect(
                bar, &QTabBar::tabBarDoubleClicked, this,
                [this, bar](int tab) { takeOut(bar->tabText(tab)); }, Qt::QueuedConnection);
        }
    }
    update();
}

void CardDeck::takeOut(const QString& title) {
    for (CardDock* dock : std::as_const(m_docks)) {
        if (dock->windowTitle() == title) {
            dock->setFloating(true);
            dock->setGeometry(
                QRect(centralWidget()->mapToGlobal(QPoint()), centralWidget()->size()));
        }
    }
}

bool CardDeck::eventFilter(QObject* watched, QEvent* event) {
    if (event->type() == QEvent::Move || event->type() == QEvent::Resize) {
        update();
    }
    return QMainWindow::eventFilter(watched, event);
}

void CardDeck::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    for (const QRect& card : cards().values() + QList<QRect>{centralWidget()->geometry()}) {
        paintBox(painter, card, theme().card, mixed(theme().border, theme().window, 0.3),
                 FlatStyle::kRadius);
    }
}

} // namespace thaw
