#include "ui/plots/curve_planner.h"

#include "ui/kit/text.h"
#include "ui/plots/markers.h"

#include <algorithm>

namespace thaw {

std::size_t CurvePlanner::number() const {
    const auto holds = [this](const RunGroup& group) {
        return std::ranges::count(group, m_run) > 0;
    };
    return static_cast<std::size_t>(std::ranges::find_if(m_groups, holds) - m_groups.begin());
}

QString CurvePlanner::ownRunKey() const {
    return runKey(m_runs[m_groups[number()][0]]);
}

bool CurvePlanner::asked(std::size_t column) const {
    return std::ranges::any_of(headingsOf(run(), column), [this](const std::string& heading) {
        return selectsAny(m_settings.only, heading);
    });
}

QString CurvePlanner::runSuffix() const {
    return m_groups.size() > 1 ? QStringLiteral(" (%1)").arg(number() + 1) : QString();
}

void CurvePlanner::add(PlannedCurve planned) {
    Curve& curve = planned.curve;
    const bool shown =
        std::ranges::none_of(curve.keys, [this](const QString& key) { return hidden(key); });
    offer(planned.column, curve.stroke, shown);
    Curve styled = inRunsStyle(planned);
    list(planned, {styled.keys.front(), styled.name, styled.stroke, shown});
    keep(planned);
}

void CurvePlanner::addAs(PlannedCurve planned, LegendEntry entry) {
    planned.curve.keys << entry.key;
    entry.general = true;
    list(planned, entry);
    keep(planned);
}

Curve CurvePlanner::inRunsStyle(const PlannedCurve& planned) {
    Curve curve = planned.curve;
    curve.run = number();
    for (QString* text : {&curve.label, &curve.name}) {
        *text += text->isEmpty() ? "" : runSuffix();
    }
    if (curve.run > 0) {
        const std::string subject = run().columns()[planned.column].subject + '@' +
                                    run().columns()[planned.column].objective;
        curve.stroke.color = m_colors.overlay(curve.run);
        curve.stroke.dashes = m_dashes[planned.plot].of(subject);
        curve.keys.prepend(curve.keys.front() + runSuffix());
    }
    curve.keys << ownRunKey();
    curve.stroke.color = curve.off ? m_colors.pale(curve.stroke.color) : curve.stroke.color;
    return curve;
}

void CurvePlanner::keep(PlannedCurve planned) {
    planned.curve = inRunsStyle(planned);
    planned.series = m_run;
    if ((m_settings.only.empty() || asked(planned.column)) &&
        std::ranges::none_of(planned.curve.keys, [this](auto& key) { return hidden(key); })) {
        m_plan.curves.push_back(std::move(planned));
    }
}

void CurvePlanner::list(const PlannedCurve& planned, LegendEntry entry) {
    std::vector<LegendEntry>& legend = m_plan.plots[planned.plot].legend;
    if (std::ranges::count(legend, entry.key, &LegendEntry::key) == 0 && !hidden(ownRunKey()) &&
        (m_settings.only.empty() || asked(planned.column))) {
        entry.shown = entry.shown && !hidden(entry.key);
        legend.push_back(std::move(entry));
    }
}

void CurvePlanner::offer(std::size_t column, const Stroke& stroke, bool shown) {
    const QString key = qt(run().columns()[column].heading());
    if (std::ranges::count(m_plan.choices, key, &LegendEntry::key) == 0) {
        m_plan.choices.push_back({key, plotLabel(key.toStdString()), stroke, shown});
    }
}

} // namespace thaw
