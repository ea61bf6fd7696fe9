#include "ui/panels/flow/findings_list.h"

#include "ui/style/painting.h"
#include "ui/style/text.h"
#include "ui/style/theme.h"
#include "ui/style/widgets.h"

#include <QBoxLayout>
#include <QPainter>
#include <QPushButton>

namespace thaw {

FindingsList::FindingsList(QWidget* parent) : QScrollArea(parent) {
    setFrameShape(QFrame::NoFrame);
    setWidgetResizable(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setAccessibleName("Findings");
    viewport()->setAutoFillBackground(false);
    hide();
}

void FindingsList::setFindings(const std::vector<Finding>& findings, bool steerable) {
    if (findings == m_findings && steerable == m_steerable) {
        return;
    }
    m_findings = findings;
    m_steerable = steerable;
    // One of its buttons may be in the middle of its click.
    if (QWidget* old = takeWidget()) {
        old->deleteLater();
    }
    auto* rows = new QWidget;
    auto* layout = new QVBoxLayout(rows);
    layout->setContentsMargins(9, 5, 6, 5);
    layout->setSpacing(6);
    for (const Finding& finding : findings) {
        layout->addWidget(rowOf(finding));
    }
    setWidget(rows);
    rows->setAutoFillBackground(false);
    fitInto(m_room);
    setVisible(!findings.empty());
}

QWidget* FindingsList::rowOf(const Finding& finding) {
    auto* row = new QWidget;
    auto* layout = new QHBoxLayout(row);
    layout->setContentsMargins({});
    QLabel* words = plainLabel(qt(finding.message));
    words->setFont(smallFont());
    words->setWordWrap(true);
    words->setAlignment(Qt::AlignLeft | Qt::AlignVCenter);
    words->setMinimumWidth(1);
    words->setTextInteractionFlags(Qt::TextSelectableByMouse);
    layout->addWidget(words, 1);
    if (finding.remedy) {
        const Command remedy = *finding.remedy;
        const bool straight = std::holds_alternative<command::Gradient>(remedy);
        auto* button = new QPushButton(straight ? "Use straight-through" : "Repair");
        button->setObjectName("remedy");
        button->setToolTip(plainTip(
            straight ? qt("Make " + finding.layer +
                          " straight-through: its output stays the same, and the gradient passes.")
                     : "The journal will say: " + qt(describe(remedy))));
        button->setEnabled(m_steerable);
        makePrimary(button);
        connect(button, &QPushButton::clicked, this,
                [this, remedy] { emit commandRequested(remedy); });
        layout->addWidget(button, 0, Qt::AlignTop);
    } else if (!finding.layer.empty()) {
        auto* button = new QPushButton("Show");
        button->setToolTip("Show the layer in the graph");
        connect(button, &QPushButton::clicked, this,
                [this, name = qt(finding.layer)] { emit layerRequested(name); });
        layout->addWidget(button, 0, Qt::AlignTop);
    }
    return row;
}

void FindingsList::fitInto(const QSize& room) {
    m_room = room;
    if (widget() != nullptr) {
        setFixedHeight(
            std::max(0, std::min(widget()->heightForWidth(room.width()), room.height())));
    }
}

void FindingsList::paintEvent(QPaintEvent* /*event*/) {
    const bool cut = std::ranges::count(m_findings, Finding::Kind::Cut, &Finding::kind) > 0;
    const QColor color = cut ? theme().danger : theme().warning;
    QPainter painter(viewport());
    paintBox(painter, viewport()->rect(), mixed(theme().card, color, 0.09),
             mixed(theme().card, color, 0.35), 6);
}

} // namespace thaw
