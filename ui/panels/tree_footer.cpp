#include "ui/panels/tree_footer.h"

#include "core/base/text.h"
#include "core/steer/catalogue.h"
#include "ui/document/controller.h"
#include "ui/kit/banner.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"
#include "ui/kit/widgets.h"
#include "ui/panels/layer_view.h"

#include <QVBoxLayout>

namespace thaw {
namespace {

QString remedyCaption(const Command& remedy) {
    return remedy.key() == "gradient" ? TreeFooter::tr("Use straight-through")
                                      : qt(remedy.type().title);
}

QString stepTimeText(double seconds) {
    return seconds < 1 ? numberText(1000 * seconds, seconds < 0.01 ? 2 : 3) + " ms"
                       : numberText(seconds) + " s";
}

} // namespace

TreeFooter::TreeFooter(Controller& controller, LayerView& tree, QWidget* parent)
    : QWidget(parent), m_controller(controller), m_tree(tree), m_banners(new QVBoxLayout),
      m_summary(new ElidedLabel), m_cost(new ElidedLabel) {
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(3);
    column->addLayout(m_banners);
    m_summary->setObjectName("summary");
    m_cost->setObjectName("cost");
    for (ElidedLabel* line : {m_summary, m_cost}) {
        line->setForegroundRole(QPalette::PlaceholderText);
        line->setFont(smallFont());
        line->setContentsMargins(6, 0, 6, 0);
        column->addWidget(line);
    }
    connect(tree.selectionModel(), &QItemSelectionModel::selectionChanged, this,
            &TreeFooter::updateSummary);
    connect(&controller, &Controller::statusChanged, this, [this] {
        updateSummary();
        updateCost();
        updateFindings();
    });
    connect(&controller, &Controller::runChanged, this, [this] {
        m_findings.clear();
        clearLayout(*m_banners);
        updateFindings();
    });
}

int TreeFooter::heightToKeep() const {
    constexpr int kLinesOfFinding = 4;
    return (std::max(kLinesOfFinding * m_banners->count(), 2) + 3) * fontMetrics().height();
}

void TreeFooter::updateSummary() {
    const QModelIndexList selected = m_tree.selectionModel()->selectedRows();
    if (selected.size() == 1) {
        m_summary->setText(m_tree.layers().description(selected.front()));
        return;
    }
    Index all = 0;
    Index training = 0;
    bool probed = false;
    for (std::size_t index = 0; const Status::Variable& one : m_controller.status().variables) {
        const Index count = elementCount(m_controller.outline().variables[index++].shape);
        all += count;
        training += one.role == Role::Training ? count : 0;
        probed = probed || one.probeNorm;
    }
    const double percent =
        100 * static_cast<double>(training) / static_cast<double>(std::max<Index>(all, 1));
    m_summary->setText(all == 0
                           ? QString()
                           : tr("Training %1 of %2 parameters (%3%).")
                                     .arg(qt(shortCount(training)), qt(shortCount(all)),
                                          numberText(percent, percent > 99 ? 4 : 2)) +
                                 (probed ? tr(" In brackets: probed, not applied.") : QString()));
}

void TreeFooter::updateCost() {
    const RunState& state = m_controller.state();
    const auto memory = [](std::int64_t bytes) { return qt(byteSize(static_cast<double>(bytes))); };
    QStringList parts;
    if (state.secondsAStep > 0) {
        parts << tr("%1 a step").arg(stepTimeText(state.secondsAStep));
        if (state.secondsAStepBefore > 0) {
            parts.back() +=
                tr(", %1 before the last change").arg(stepTimeText(state.secondsAStepBefore));
        }
    }
    if (state.peakBytes > 0) {
        parts << tr("Peak memory %1").arg(memory(state.peakBytes));
        if (state.peakBytesBefore > 0) {
            parts.back() += tr(", %1 before").arg(memory(state.peakBytesBefore));
        }
    }
    m_cost->setText(parts.isEmpty() ? QString() : parts.join(". ") + '.');
}

void TreeFooter::updateFindings() {
    constexpr std::size_t kMostBanners = 2;
    if (m_findings == m_controller.status().findings) {
        return;
    }
    m_findings = m_controller.status().findings;
    clearLayout(*m_banners);
    for (std::size_t index = 0; index < std::min(m_findings.size(), kMostBanners); ++index) {
        const Finding& finding = m_findings[index];
        QString message = qt(finding.message);
        for (std::size_t more = kMostBanners; index + 1 == kMostBanners && more < m_findings.size();
             ++more) {
            message += '\n' + qt(m_findings[more].message);
        }
        auto* banner = new Banner(Banner::Tone::Warning, {}, message, this);
        banner->setFont(smallFont());
        if (finding.remedy && m_controller.canSteer()) {
            banner->addButton(remedyCaption(*finding.remedy),
                              qt(describe(*finding.remedy, Tense::Order)),
                              [this, remedy = *finding.remedy] { m_controller.send(remedy); });
        } else if (!finding.layer.empty()) {
            banner->addButton(tr("Show"), tr("Select that layer"),
                              [this, layer = qt(finding.layer)] { m_tree.reveal(layer); });
        }
        m_banners->addWidget(banner);
    }
}

} // namespace thaw
