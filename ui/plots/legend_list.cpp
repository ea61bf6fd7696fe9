#include "ui/plots/legend_list.h"

#include "ui/kit/text.h"
#include "ui/plots/chart_painting.h"

#include <QGridLayout>
#include <QLineEdit>
#include <QListWidget>
#include <QPainter>
#include <QPushButton>
#include <QScreen>

namespace thaw {

LegendList::LegendList(const std::vector<LegendEntry>& entries, QPoint at, QWidget* parent)
    : QFrame(parent, Qt::Popup), m_list(new QListWidget) {
    setAttribute(Qt::WA_DeleteOnClose);
    setFrameShape(QFrame::StyledPanel);
    const QSize iconSize(ChartLayout::kSampleWidth - 4, 12);
    m_list->setIconSize(iconSize);
    m_list->setTextElideMode(Qt::ElideMiddle);
    m_list->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    for (const LegendEntry& entry : entries) {
        QPixmap sample(iconSize * devicePixelRatioF());
        sample.setDevicePixelRatio(devicePixelRatioF());
        sample.fill(Qt::transparent);
        QPainter painter(&sample);
        paintStroke(painter, QRectF({}, iconSize), entry.stroke, theme());
        painter.end();
        auto* item = new QListWidgetItem(sample, entry.label, m_list);
        item->setData(Qt::UserRole, entry.key);
        item->setToolTip(plainTip(entry.label));
        item->setCheckState(entry.shown ? Qt::Checked : Qt::Unchecked);
    }
    connect(m_list, &QListWidget::itemChanged, this, [this](const QListWidgetItem* item) {
        emit toggled(item->data(Qt::UserRole).toString(), item->checkState() == Qt::Checked);
    });

    auto* search = new QLineEdit;
    search->setPlaceholderText("Filter curves");
    search->setToolTip("List only the curves whose name has this text");
    connect(search, &QLineEdit::textChanged, this, &LegendList::filter);
    auto* show = new QPushButton("Show these");
    show->setToolTip("Show every curve that is listed");
    connect(show, &QPushButton::clicked, this, [this] { setListed(Qt::Checked); });
    auto* hide = new QPushButton("Hide these");
    hide->setToolTip("Hide every curve that is listed");
    connect(hide, &QPushButton::clicked, this, [this] { setListed(Qt::Unchecked); });

    auto* grid = new QGridLayout(this);
    grid->addWidget(search, 0, 0, 1, 2);
    grid->addWidget(m_list, 1, 0, 1, 2);
    grid->addWidget(show, 2, 0);
    grid->addWidget(hide, 2, 1);
    resize(300, 380);
    const QRect room = screen()->availableGeometry();
    move(std::min(at.x(), room.right() - width()), std::min(at.y(), room.bottom() - height()));
    search->setFocus();
}

void LegendList::filter(const QString& text) {
    for (int row = 0; row < m_list->count(); ++row) {
        m_list->setRowHidden(row, !m_list->item(row)->text().contains(text, Qt::CaseInsensitive));
    }
}

void LegendList::setListed(Qt::CheckState state) {
    for (int row = 0; row < m_list->count(); ++row) {
        if (!m_list->isRowHidden(row)) {
            m_list->item(row)->setCheckState(state);
        }
    }
}

} // namespace thaw
