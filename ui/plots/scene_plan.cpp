#include "ui/plots/scene_plan.h"

#include "ui/kit/text.h"
#include "ui/plots/markers.h"
#include "ui/plots/strips.h"

#include <algorithm>
#include <map>

namespace thaw {

namespace {

using Kind = Column::Kind;
using Form = PlannedCurve::Form;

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
        : m_runs(runs), m_settings(settings), m_colors(colors) {}

    ScenePlan plan() {
        if (m_settings.shows(FigurePlots::Losses)) {
            m_plan.plots = lossStrips(m_runs, m_settings.strips);
            numberLosses();
            forEach(Kind::Loss, &ScenePlanner::planLoss);
            forEach(Kind::Accuracy, &ScenePlanner::planAccuracy);
            forEach(Kind::Objective, &ScenePlanner::planObjective);
        }
        // Submodels come first, so that they have the colours that they have in the tree.
        for (const bool top : {true, false}) {
            for (const PlottedNode& node : m_runs.front().nodes()) {
                if ((node.depth == 0) == top && !node.laneLabel.empty()) {
                    m_nodes.of(node.name);
                }
            }
        }
        if (m_settings.shows(FigurePlots::Gradients)) {
            plotFor({FigurePlots::Gradients, "gradients", "Gradient norm by submodel"});
            m_plan.plots.back().extent.log = true;
            forEachNode(&ScenePlanner::planNorms);
            forEachNode(&ScenePlanner::planProbes);
        }
        if (m_settings.shows(FigurePlots::Timeline)) {
            planTimeline();
        }
        for (Plot& plot : m_plan.plots) {
            std::ranges::stable_sort(plot.legend, {}, &LegendEntry::general);
        }
        for (m_run = 0; m_runs.size() > 1 && m_run < m_runs.size(); ++m_run) {
            list(0,
                 {runKey(run()),
                  runSuffix().trimmed() + ' ' + plotLabel(run().name()),
                  {Stroke::Kind::Line, m_run > 0 ? m_colors.overlay(m_run) : m_colors.series(0)}});
        }
        return std::move(m_plan);
    }

private:
    const RunSeries& run() const { return m_runs[m_run]; }
    bool hidden(const QString& key) const { return m_settings.hidden.contains(key); }

    std::optional<std::size_t> find(Kind kind, const std::string& subject) const {
        const auto found = std::ranges::find(run().columns(), Column{kind, subject});
        return found == run().columns().end()
                   ? std::nullopt
                   : std::optional<std::size_t>(found - run().columns().begin());
    }

    void forEach(Kind kind, void (ScenePlanner::*planOne)(std::size_t, const Column&)) {
        for (m_run = 0; m_run < m_runs.size(); ++m_run) {
            for (std::size_t index = 0; index < run().columns().size(); ++index) {
                if (run().columns()[index].kind == kind) {
                    (this->*planOne)(index, run().columns()[index]);
                }
            }
        }
    }

    void forEachNode(void (ScenePlanner::*planOne)(const PlottedNode&)) {
        for (m_run = 0; m_run < m_runs.size(); ++m_run) {
            for (const PlottedNode& node : run().nodes()) {
                (this->*planOne)(node);
            }
        }
    }

    /// The index of the last plot, which is this one unless it has that title already.
    std::size_t plotFor(const Plot& plot) {
        if (m_plan.plots.empty() || m_plan.plots.back().title != plot.title) {
            m_plan.plots.push_back(plot);
        }
        return m_plan.plots.size() - 1;
    }

    /// Where one loss is all that is learnt, its validation is the figure that matters, and takes
    /// the second colour.
    void numberLosses() {
        for (const RunSeries& one : m_runs) {
            for (const Column& column : one.columns()) {
                if (column.kind == Kind::Loss && !one.history().isPenalty(column.subject)) {
                    m_series.of(column.subject);
                }
            }
        }
        m_lone = m_series.size() == 1;
        if (m_lone) {
            m_series.of("/validation");
        }
    }

    static Curve curveFor(const Column& column, const QString& label, const QColor& color) {
        return {label, label, {qt(column.heading())}, {Stroke::Kind::Line, color}};
    }

    void planLoss(std::size_t index, const Column& column) {
        const std::string& loss = column.subject;
        const History& history = run().history();
        const std::size_t place = history.indexOf(loss);
        const auto strip = std::ranges::find_if(
            m_plan.plots, [&](const Plot& plot) { return plot.losses.contains(qt(loss)); });
        PlannedCurve planned{static_cast<std::size_t>(strip - m_plan.plots.begin()),
                             curveFor(column, plotLabel(loss), m_colors.series(m_series.of(loss))),
                             index};
        Curve& curve = planned.curve;
        if (history.isPenalty(loss)) {
            const double weight = history.stretches().back().weights[place];
            const bool steady = std::ranges::all_of(history.stretches(), [&](const Stretch& one) {
                return one.weights[place] == weight;
            });
            curve.name = curve.label += steady ? " × " + numberText(weight) : ", weighted";
            planned.breaksAt = Change::Losses;
        } else {
            planValidation(planned, find(Kind::Validation, loss), strip->losses.size() == 1);
        }
        add(planned);
        if (std::ranges::any_of(history.stretches(),
                                [&](const Stretch& one) { return one.off[place]; })) {
            curve.off = true;
            curve.name = curve.label += ", off";
            addAs(planned,
                  {"off", "switched off", {Stroke::Kind::Line, m_colors.pale(m_colors.text)}});
        }
    }

    void planAccuracy(std::size_t index, const Column& column) {
        const QString label = m_lone ? "accuracy" : plotLabel(column.subject + " accuracy");
        PlannedCurve planned{plotFor({.title = "Accuracy", .extent = {.percent = true}}),
                             curveFor(column, label, m_colors.series(m_series.of(column.subject))),
                             index};
        planned.curve.name = m_lone ? "training" : plotLabel(column.subject);
        planValidation(planned, find(Kind::ValidationAccuracy, column.subject), true);
        add(planned);
    }

    void planValidation(PlannedCurve planned, std::optional<std::size_t> column, bool joined) {
        if (!column || run().whole(*column).count == 0) {
            return;
        }
        Curve& curve = planned.curve;
        list(planned.plot, {curve.keys.front(), curve.name, curve.stroke});
        planned.column = *column;
        planned.form = Form::Rings;
        curve.label += ", validation";
        curve.name = m_lone ? "validation" : "";
        curve.stroke.kind = Stroke::Kind::Rings;
        if (m_lone) {
            curve.keys = {"validation"};
            curve.stroke.color = m_colors.series(1);
        }
        const LegendEntry entry{
            "validation",
            "validation",
            {Stroke::Kind::Rings, m_lone ? curve.stroke.color : m_colors.muted}};
        addAs(planned, entry);
        if (joined || m_lone) {
            planned.form = Form::Joined;
            curve.label = curve.name = "";
            curve.thin = !m_lone;
            curve.stroke.kind = Stroke::Kind::Line;
            addAs(planned, entry);
        }
    }

    void planObjective(std::size_t index, const Column& column) {
        if (!hidden("objectives")) {
            add({plotFor({FigurePlots::Losses, "objectives", "Objectives"}),
                 curveFor(column, plotLabel(column.subject),
                          m_colors.series(m_series.of(column.heading()))),
                 index, Form::Smoothed, Change::Losses});
        }
    }

    void planNorms(const PlottedNode& node) {
        if (node.open && std::ranges::count(m_settings.nodes.added, node.name) == 0) {
            return;
        }
        std::vector<std::size_t> norms;
        for (std::size_t index = 0; index < run().columns().size(); ++index) {
            const Column& column = run().columns()[index];
            if (column.kind == Kind::GradientNorm && column.subject == node.name &&
                (column.objective.empty() || run().whole(index).count > 0)) {
                norms.push_back(index);
            }
        }
        for (std::size_t shade = 0; shade < norms.size(); ++shade) {
            // The curves of further objectives keep the submodel's hue.
            constexpr std::array kShares{0.0, 0.5, 0.45, 0.78, 0.65};
            const Column& column = run().columns()[norms[shade]];
            Curve curve = curveFor(
                column, plotLabel(node.label + (norms.size() > 1 ? " by " + column.objective : "")),
                mixed(colorOf(node), shade % 2 == 1 ? m_colors.text : m_colors.card,
                      kShares.at(shade % kShares.size())));
            curve.keys = norms.size() > 1 ? curve.keys << submodelKey(node.name)
                                          : QStringList{submodelKey(node.name)};
            add({m_plan.plots.size() - 1, curve, norms[shade], Form::Smoothed, Change::Training});
        }
    }

    void planProbes(const PlottedNode& node) {
        const auto column = find(Kind::ProbeNorm, node.name);
        if (m_run > 0 || !column || run().whole(*column).count == 0) {
            return;
        }
        const bool wrapper = node.laneLabel.empty();
        const QString label = (wrapper ? "frozen part" : plotLabel(node.label)) + ", probed";
        const Stroke stroke{Stroke::Kind::Rings, wrapper ? m_colors.muted : colorOf(node)};
        const std::size_t plot = m_plan.plots.size() - 1;
        list(plot, {submodelKey(node.name), label, stroke});
        addAs({plot,
               {label, label, {submodelKey(node.name)}, stroke},
               *column,
               Form::Probes,
               {},
               find(Kind::Trained, node.name),
               find(Kind::Frozen, node.name)},
              {"probes", "probed while held", {Stroke::Kind::Rings, m_colors.muted}});
    }

    void planTimeline() {
        plotFor({.kind = FigurePlots::Timeline,
                 .title = "Who trained when",
                 .legend = {
                     {{}, "training (height: its share)", {Stroke::Kind::Swatch, m_colors.muted}},
                     {{}, "waiting or idle", {Stroke::Kind::Swatch, m_colors.grid}},
                     {{}, "frozen", {Stroke::Kind::Hatch}}}});
        forEachNode(&ScenePlanner::planLane);
        // The lanes of overlaid runs go below the open run's of the same name.
        Numbering order;
        for (const PlannedLane& planned : m_plan.lanes) {
            order.of(planned.lane.node.name);
        }
        std::ranges::stable_sort(
            m_plan.lanes, {}, [&](const PlannedLane& one) { return order.of(one.lane.node.name); });
    }

    void planLane(const PlottedNode& node) {
        const auto trained = find(Kind::Trained, node.name);
        if (trained && !node.laneLabel.empty() && !hidden(runKey(run()))) {
            m_plan.lanes.push_back({{node, plotLabel(node.laneLabel) + runSuffix(),
                                     m_run > 0 ? m_colors.overlay(m_run) : colorOf(node)},
                                    m_run,
                                    *trained,
                                    find(Kind::Frozen, node.name)});
        }
    }

    QColor colorOf(const PlottedNode& node) { return m_colors.submodel(m_nodes.of(node.name)); }

    QString runSuffix() const {
        return m_runs.size() > 1 ? QStringLiteral(" (%1)").arg(m_run + 1) : QString();
    }

    /// With an entry of its own in the legend.
    void add(const PlannedCurve& planned) {
        const Curve& curve = planned.curve;
        list(planned.plot,
             {curve.keys.front(), curve.name, curve.stroke, !hidden(curve.keys.back())});
        keep(planned);
    }

    /// As one of the kind that `entry` explains.
    void addAs(PlannedCurve planned, LegendEntry entry) {
        planned.curve.keys << entry.key;
        entry.general = true;
        list(planned.plot, entry);
        keep(planned);
    }

    void keep(PlannedCurve planned) {
        Curve& curve = planned.curve;
        curve.keys << runKey(run());
        curve.run = m_run;
        for (QString* text : {&curve.label, &curve.name}) {
            *text += text->isEmpty() ? "" : runSuffix();
        }
        if (m_run > 0) {
            const auto& legend = m_plan.plots[planned.plot].legend;
            curve.stroke.color = m_colors.overlay(m_run);
            curve.stroke.dashes = static_cast<std::size_t>(std::count_if(
                legend.begin(), std::ranges::find(legend, curve.keys.front(), &LegendEntry::key),
                [](const LegendEntry& entry) { return !entry.general; }));
        }
        curve.stroke.color = curve.off ? m_colors.pale(curve.stroke.color) : curve.stroke.color;
        if (std::ranges::none_of(curve.keys, [this](const QString& key) { return hidden(key); })) {
            m_plan.curves.push_back(std::move(planned));
        }
    }

    void list(std::size_t plot, LegendEntry entry) {
        std::vector<LegendEntry>& legend = m_plan.plots[plot].legend;
        if (std::ranges::count(legend, entry.key, &LegendEntry::key) == 0) {
            entry.shown = entry.shown && !hidden(entry.key);
            legend.push_back(std::move(entry));
        }
    }

    std::span<const RunSeries> m_runs;
    const PlotSettings& m_settings;
    const Theme& m_colors;
    Numbering m_series;
    Numbering m_nodes;
    bool m_lone = false;
    std::size_t m_run = 0;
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
