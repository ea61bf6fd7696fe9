#include "ui/window/card_dock.h"

#include "ui/kit/actions.h"
#include "ui/kit/painting.h"
#include "ui/kit/theme.h"
#include "ui/kit/widgets.h"

#include <QCloseEvent>
#include <QHBoxLayout>
#include <QPainter>
#include <QPushButton>

namespace thaw {

CardDock::CardDock(const QString& title, QWidget* panel, QWidget* tool, QWidget* parent)
    : QDockWidget(title, parent), m_heading(headingLabel(title)), m_tool(tool) {
    setObjectName(title);
    setWidget(panel);
    m_heading->setToolTip(
        tr("Drag to move this panel; double-click to take it out or put it back"));
    QPushButton* back = buttonFor(makeAction(this, tr("Put back"), tr("Dock this panel again"), {},
                                             [this] { setFloating(false); }),
                                  tr("Put back"));
    auto* bar = new QWidget(this);
    auto* row = new QHBoxLayout(bar);
    row->addWidget(m_heading, 1);
    if (tool != nullptr) {
        row->addWidget(tool);
    }
    row->addWidget(back);
    back->hide();
    setTitleBarWidget(bar);
    setHeadingShown(true);
    connect(this, &QDockWidget::topLevelChanged, back, &QWidget::setVisible);
}

void CardDock::setHeadingShown(bool shown) {
    m_heading->setVisible(shown);
    const bool empty = !shown && m_tool == nullptr;
    titleBarWidget()->layout()->setContentsMargins(empty ? QMargins() : QMargins(12, 7, 8, 3));
}

void CardDock::closeEvent(QCloseEvent* event) {
    if (isFloating() && event->spontaneous()) {
        event->ignore();
        setFloating(false);
    } else {
        QDockWidget::closeEvent(event);
    }
}

void CardDock::paintEvent(QPaintEvent* /*event*/) {
    if (isFloating()) {
        QPainter painter(this);
        paintBox(painter, rect(), theme().card, theme().muted, 0);
    }
}

} // namespace thaw
