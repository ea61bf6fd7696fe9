#include "ui/plots/scene_plan.h"

#include "ui/kit/text.h"
#include "ui/plots/markers.h"

#include <algorithm>
#include <map>

namespace thaw {

namespace {

using Kind = Column::Kind;

/// Numbers names in the order in which they are first met.
class Numbering {
public:
    std::size_t of(const std::string& name) {
        return m_numbers.emplace(name, m_numbers.size()).first->second;
    }
    std::size_t size() const { return m_numbers.size(); }

private:
    std::map<std::string, std::size_t> m_numbers;
};

class ScenePlanner {
public:
    ScenePlanner(std::span<const RunSeries> runs, const PlotSettings& settings, const Theme& colors)
        : m_runs(runs), m_settings(settings), m_colors(colors) {
        for (const RunSeries& run : runs) {
            for (const Column& column : run.columns()) {
                if (column.kind == Kind::Loss) {
                    m_series.of(column.heading());
                } else if (column.kind == Kind::Trained) {
                    m_submodels.of(column.subject);
                }
                m_hasAccuracy = m_hasAccuracy || column.kind == Kind::Accuracy;
            }
        }
        m_losses = m_series.size();
    }

    ScenePlan plan() {
        for (m_run = 0; m_run < m_runs.size(); ++m_run) {
            m_byHeading.clear();
            for (std::size_t index = 0; index < run().columns().size(); ++index) {
                m_byHeading[run().columns()[index].heading()] = index;
            }
            for (std::size_t index = 0; index < run().columns().size(); ++index) {
                planColumn(index);
            }
            for (const std::string& layer : m_settings.layers) {
                planLayer(layer);
            }
        }
        std::ranges::stable_sort(m_plan.lanes, {}, [this](const PlannedLane& lane) {
            return m_submodels.of(m_runs[lane.run].columns()[lane.trained].subject);
        });
        finishLegends();
        return std::move(m_plan);
    }

private:
    const RunSeries& run() const { return m_runs[m_run]; }
    bool hidden(const QString& key) const { return m_settings.hidden.contains(key); }

    std::optional<std::size_t> find(Kind kind, const std::string& subject) const {
        const auto found = m_byHeading.find(Column{kind, subject}.heading());
        return found == m_byHeading.end() ? std::nullopt : std::optional(found->second);
    }

    void planColumn(std::size_t index) {
        const Column& column = run().columns()[index];
        switch (column.kind) {
        case Kind::Loss:
            planLoss(index, column.subject, Kind::Validation);
            break;
        case Kind::Accuracy:
            planLoss(index, m_losses == 1 ? "accuracy" : column.subject + " accuracy",
                     Kind::ValidationAccuracy);
            break;
        case Kind::Objective:
            // With one loss it would only repeat that curve.
            if (m_losses > 1) {
                planLoss(index,
                         find(Kind::Loss, column.subject) ? column.subject + " objective"
                                                          : column.subject,
                         {});
            }
            break;
        case Kind::GradientNorm:
            planGradient(index);
            break;
        case Kind::ProbeNorm:
            planProbe(index);
            break;
        case Kind::Trained:
            planLane(index);
            break;
        default:
            break;
        }
    }

    /// A lone loss needs no colour of its own, so then colour tells the runs apart.
    bool colorsByRun(std::size_t plot) const {
        return plot == kLossPlot && m_losses == 1 && !m_hasAccuracy;
    }

    /// Relatives of a submodel's curve keep its hue.
    QColor shadeOf(const std::string& submodel, const std::string& curve) {
        const QColor own = m_colors.submodel(m_submodels.of(submodel));
        const std::size_t shade = m_shades[submodel].of(curve);
        if (shade == 0) {
            return own;
        }
        constexpr std::array kShares{0.5, 0.45, 0.78, 0.65, 0.25, 0.25};
        return mixed(own, shade % 2 == 1 ? m_colors.text : m_colors.card,
                     kShares.at((shade - 1) % kShares.size()));
    }

    void planLoss(std::size_t index, const std::string& name, std::optional<Kind> validation) {
        const Column& column = run().columns()[index];
        const Names& penalties = run().penalties();
        const std::size_t number = m_series.of(column.heading());
        Curve curve{plotLabel(name), {qt(column.heading())}};
        curve.stroke.color = m_colors.series(colorsByRun(kLossPlot) ? m_run : number);
        curve.percent = column.kind == Kind::Accuracy;
        curve.onRight = curve.percent || (column.kind == Kind::Loss && !m_hasAccuracy &&
                                          penalties.size() < m_losses &&
                                          std::ranges::count(penalties, column.subject) > 0);
        list(kLossPlot, curve.keys.front(), curve.label + (curve.onRight ? " (right)" : ""),
             curve.stroke);
        add({kLossPlot, curve, {index}});
        const auto validated = validation ? find(*validation, column.subject) : std::nullopt;
        if (validated && run().whole(*validated).count > 0) {
            m_validated = true;
            curve.label += ", validation";
            curve.keys << "validation";
            curve.stroke.kind = Stroke::Kind::Dots;
            add({kLossPlot, curve, {*validated}});
        }
    }

    void planGradient(std::size_t index) {
        const Column& column = run().columns()[index];
        const bool several = !column.objective.empty();
        if (several && run().whole(index).count == 0) {
            return;
        }
        Curve curve{plotLabel(column.subject + (several ? " by " + column.objective : "")),
                    {qt(column.heading()), submodelKey(column.subject)}};
        curve.stroke.color = shadeOf(column.subject, column.heading());
        list(kGradientPlot, curve.keys.front(), curve.label, curve.stroke,
             !hidden(curve.keys.back()));
        add({kGradientPlot, curve, {index}});
    }

    void planProbe(std::size_t index) {
        const std::string& submodel = run().columns()[index].subject;
        // Dotted lines of several runs could not be told apart.
        if (m_run > 0 || run().whole(index).count == 0) {
            return;
        }
        m_probed = true;
        const Stroke stroke{Stroke::Kind::Dotted, m_colors.submodel(m_submodels.of(submodel))};
        if (!m_shades.contains(submodel)) {
            list(kGradientPlot, submodelKey(submodel), plotLabel(submodel), stroke);
        }
        add({kGradientPlot,
             {plotLabel(submodel) + ", probed", {submodelKey(submodel), "probes"}, stroke},
             {index},
             find(Kind::Trained, submodel)});
    }

    void planLayer(const std::string& name) {
        PlannedCurve planned{kGradientPlot, {plotLabel(name), {"layer:" + qt(name)}}};
        for (std::size_t index = 0; index < run().columns().size(); ++index) {
            const Column& column = run().columns()[index];
            if (column.kind == Kind::LayerGradientNorm && selects(name, column.subject)) {
                planned.columns.push_back(index);
            }
        }
        if (!planned.columns.empty()) {
            Curve& curve = planned.curve;
            curve.stroke.color = shadeOf(std::string(topLevel(name)), name);
            list(kGradientPlot, curve.keys.front(), curve.label, curve.stroke);
            add(std::move(planned));
        }
    }

    void planLane(std::size_t index) {
        const std::string& submodel = run().columns()[index].subject;
        if (m_settings.shows(kTimelinePlot) && !hidden(runKey(run()))) {
            m_plan.lanes.push_back(
                {{plotLabel(submodel) + runSuffix(), m_colors.submodel(m_submodels.of(submodel))},
                 m_run,
                 index,
                 find(Kind::Frozen, submodel)});
        }
    }

    QString runSuffix() const {
        return m_runs.size() > 1 ? QStringLiteral(" (%1)").arg(m_run + 1) : QString();
    }

    void add(PlannedCurve planned) {
        Curve& curve = planned.curve;
        curve.keys << runKey(run());
        curve.label += runSuffix();
        curve.stroke.run = m_run;
        if (m_run > 0 && !colorsByRun(planned.plot)) {
            curve.stroke.color = mixed(curve.stroke.color, m_colors.card, 0.35);
        }
        if (m_settings.shows(planned.plot) &&
            std::ranges::none_of(curve.keys, [this](const QString& key) { return hidden(key); })) {
            m_plan.curves.push_back(std::move(planned));
        }
    }

    void list(std::size_t plot, const QString& key, const QString& label, const Stroke& stroke,
              bool shown = true) {
        if (!m_listed.contains(key)) {
            m_listed << key;
            m_plan.legends.at(plot).push_back({key, label, stroke, shown && !hidden(key)});
        }
    }

    void finishLegends() {
        if (m_validated) {
            list(kLossPlot, "validation", "validation", {Stroke::Kind::Dots, m_colors.muted});
        }
        if (m_probed) {
            list(kGradientPlot, "probes", "probed while held",
                 {Stroke::Kind::Dotted, m_colors.muted});
        }
        m_plan.legends[kTimelinePlot] = {
            {{}, "training", {Stroke::Kind::Swatch, m_colors.muted}},
            {{}, "frozen", {Stroke::Kind::Swatch, m_colors.frozenLane}},
            {{}, "waiting or idle", {Stroke::Kind::Swatch, m_colors.grid}}};
        const auto top = m_settings.plots == FigurePlots::All
                             ? kLossPlot
                             : static_cast<std::size_t>(m_settings.plots);
        for (std::size_t index = 0; m_runs.size() > 1 && index < m_runs.size(); ++index) {
            list(top, runKey(m_runs[index]),
                 QStringLiteral("(%1) ").arg(index + 1) + plotLabel(m_runs[index].name()),
                 {Stroke::Kind::Line, colorsByRun(top) ? m_colors.series(index) : m_colors.muted,
                  index});
        }
    }

    std::span<const RunSeries> m_runs;
    const PlotSettings& m_settings;
    const Theme& m_colors;
    Numbering m_series; ///< The losses come first.
    Numbering m_submodels;
    std::map<std::string, Numbering> m_shades;
    std::size_t m_losses = 0;
    bool m_hasAccuracy = false;
    bool m_validated = false;
    bool m_probed = false;
    std::size_t m_run = 0;
    std::map<std::string, std::size_t> m_byHeading;
    QSet<QString> m_listed;
    ScenePlan m_plan;
};

} // namespace

ScenePlan planScene(std::span<const RunSeries> runs, const PlotSettings& settings,
                    const Theme& colors) {
    return ScenePlanner(runs, settings, colors).plan();
}

QString submodelKey(std::string_view submodel) {
    return qt(Column{Kind::GradientNorm, std::string(submodel)}.heading());
}

} // namespace thaw
