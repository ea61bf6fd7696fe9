#include "ui/panels/flow/findings_list.h"

#include "ui/kit/banner.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"
#include "ui/kit/widgets.h"

#include <QBoxLayout>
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
    layout->setContentsMargins({});
    layout->setSpacing(4);
    for (const Finding& finding : findings) {
        layout->addWidget(bannerOf(finding));
    }
    setWidget(rows);
    rows->setAutoFillBackground(false);
    fitInto(m_room);
    setVisible(!findings.empty());
}

Banner* FindingsList::bannerOf(const Finding& finding) {
    const bool cut = finding.kind == Finding::Kind::Cut;
    auto* banner =
        new Banner(cut ? Banner::Tone::Danger : Banner::Tone::Warning, {}, qt(finding.message));
    banner->setFont(smallFont());
    if (finding.remedy && m_steerable) {
        const Command remedy = *finding.remedy;
        const bool straight = remedy.key() == "gradient";
        makePrimary(banner->addButton(
            straight ? "Use straight-through" : "Repair",
            straight ? qt("Make " + finding.layer +
                          " straight-through: its output stays the same, and the gradient passes.")
                     : "The journal will say: " + qt(describe(remedy)),
            [this, remedy] { emit commandRequested(remedy); }));
    } else if (!finding.layer.empty()) {
        banner->addButton("Show", "Show the layer in the graph",
                          [this, name = qt(finding.layer)] { emit layerRequested(name); });
    }
    return banner;
}

void FindingsList::fitInto(const QSize& room) {
    m_room = room;
    if (widget() != nullptr) {
        setFixedHeight(
            std::max(0, std::min(widget()->heightForWidth(room.width()), room.height())));
    }
}

} // namespace thaw
