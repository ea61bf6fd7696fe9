#include "ui/plots/scene_plan.h"

#include "ui/kit/text.h"
#include "ui/plots/curve_planner.h"
#include "ui/plots/markers.h"
#include "ui/plots/strips.h"

#include <algorithm>

namespace thaw {

namespace {

using Kind = Column::Kind;
using Form = PlannedCurve::Form;

class ScenePlanner : CurvePlanner {
public:
    using CurvePlanner::CurvePlanner;

    ScenePlan plan() {
        if (m_settings.shows(FigurePlots::Losses)) {
            m_plan.plots = lossStrips(m_runs, m_settings.strips);
            numberLosses();
            forEach(Kind::Loss, &ScenePlanner::planLoss);
            forEach(Kind::Accuracy, &ScenePlanner::planAccuracy);
            planFigures();
        }
        const bool heat = m_runs[0].isDeep() && m_settings.shows(FigurePlots::Gradients);
        planGradients(heat);
        if (!heat && m_settings.shows(FigurePlots::Timeline)) {
            planTimeline();
        }
        for (Plot& plot : m_plan.plots) {
            std::ranges::stable_sort(plot.legend, {}, &LegendEntry::general);
        }
        return std::move(m_plan);
    }

private:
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

    template <typename PlanOne>
    void forEachNode(PlanOne planOne) {
        for (m_run = 0; m_run < m_runs.size(); ++m_run) {
            std::ranges::for_each(run().nodes(), planOne);
        }
    }

    /// The index of the last plot, which is this one unless it has that key and title already.
    std::size_t plotFor(const Plot& plot) {
        if (m_plan.plots.empty() || m_plan.plots.back().title != plot.title ||
            m_plan.plots.back().key != plot.key) {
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
        const auto strip = std::ranges::find_if(
            m_plan.plots, [&](const Plot& plot) { return plot.losses.contains(qt(loss)); });
        PlannedCurve planned{static_cast<std::size_t>(strip - m_plan.plots.begin()),
                             curveFor(column, plotLabel(loss), m_colors.series(m_series.of(loss))),
                             index};
        Curve& curve = planned.curve;
        if (const auto weight = history.penaltyWeight(loss, history.stretches().back())) {
            const bool steady = std::ranges::all_of(history.stretches(), [&](const Stretch& one) {
                return history.penaltyWeight(loss, one) == weight;
            });
            curve.name = curve.label += steady ? " × " + numberText(*weight) : ", weighted";
            planned.breaksAt = Change::Losses;
        } else {
            planValidation(planned, find(Kind::Validation, loss), strip->losses.size() == 1);
        }
        add(planned);
        if (std::ranges::any_of(history.stretches(),
                                [&](const Stretch& one) { return history.isOff(loss, one); })) {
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
        const bool alone = !m_settings.only.empty() && !asked(planned.column);
        planned.column = *column;
        curve.name = m_lone ? "validation" : (alone ? curve.name + ", validation" : "");
        curve.label += ", validation";
        const QString own = qt(run().columns()[*column].heading());
        curve.keys = curve.name.isEmpty() ? curve.keys << own : QStringList{own};
        curve.stroke.color = m_lone ? m_colors.series(1) : curve.stroke.color;
        addRings(planned, joined || m_lone || alone, !m_lone && !alone);
    }

    void addRings(PlannedCurve planned, bool joined, bool thin) {
        Curve& curve = planned.curve;
        planned.form = Form::Rings;
        curve.stroke.kind = Stroke::Kind::Rings;
        if (curve.name.isEmpty()) {
            offer(planned.column, curve.stroke, !hidden(curve.keys.back()));
            addAs(planned, {"validation", "validation", {Stroke::Kind::Rings, m_colors.muted}});
            curve.keys << "validation";
        } else {
            add(planned);
        }
        if (joined) {
            planned.form = Form::Joined;
            curve.label = curve.name = "";
            curve.thin = thin;
            curve.stroke.kind = Stroke::Kind::Line;
            keep(planned);
        }
    }

    /// What else the runs have recorded: what a script logs and validates, objectives and rates.
    void planFigures() {
        for (const FigureStrip& strip : figureStrips(m_runs)) {
            for (const auto& [series, index] : strip.columns) {
                m_run = series;
                const Column& column = run().columns()[index];
                const QString key = qt(column.heading());
                const bool validated = column.kind == Kind::Validation;
                const QString name = plotLabel(column.subject.empty() ? "epoch" : column.subject);
                Curve curve = curveFor(column, validated ? name + ", validation" : name,
                                       m_colors.series(m_series.of('/' + column.subject)));
                if (strip.plot.title == name && validated) {
                    curve.name = "validation";
                }
                if (m_settings.only.empty()
                        ? hidden(key) || !(strip.atFirst || m_settings.shown.contains(key))
                        : !asked(index)) {
                    offer(index, curve.stroke, false);
                    continue;
                }
                const bool measured = validated || column.kind == Kind::Metric;
                const PlannedCurve planned{
                    plotFor(strip.plot), curve, index,
                    measured || column.kind == Kind::Objective ? Form::Smoothed : Form::Exact,
                    measured ? Change::Weights : Change::Losses};
                if (measured && (validated || 2 * run().whole(index).count <
                                                  run().lastStep() - run().origin())) {
                    addRings(planned, true, false);
                } else {
                    add(planned);
                }
            }
        }
    }

    void planGradients(bool heat) {
        const QString title =
            m_settings.relative ? "Gradient norm over weight norm" : "Gradient norm";
        const bool submodels = std::ranges::all_of(m_runs[0].nodes(), [](const PlottedNode& node) {
            return node.depth > 0 || node.laneLabel.empty() || topLevel(node.name) == node.name;
        });
        const Plot curves{.kind = FigurePlots::Gradients,
                          .key = "gradients",
                          .title = title + (heat ? "" : (submodels ? " by submodel" : " by block")),
                          .extent = {.log = true}};
        m_run = 0;
        Names drawn = m_settings.nodes.added;
        std::vector<const PlottedNode*> rows;
        for (const PlottedNode& node : run().nodes()) {
            if (!node.laneLabel.empty() && node.depth == 0 && node.norm &&
                (!heat || m_settings.only.empty() || asked(*node.norm))) {
                rows.push_back(&node);
            }
        }
        // Blocks come first, so that they have the colours that they have in the tree.
        for (const PlottedNode* row : rows) {
            if (!heat || rows.size() <= kMostColoredBlocks) {
                m_nodes.of(row->name);
                drawn.push_back(row->name);
            }
        }
        if (!m_settings.shows(FigurePlots::Gradients)) {
            return;
        }
        std::ranges::for_each(drawn, [this](const std::string& name) { m_nodes.of(name); });
        if (!heat || !drawn.empty()) {
            plotFor(curves);
        }
        const auto hasCurve = [&](const PlottedNode& node) {
            return std::ranges::count(heat ? drawn : m_settings.nodes.added, node.name) > 0 ||
                   (!heat && !node.open && !run().isDeep());
        };
        forEachNode([&](const PlottedNode& node) { planNorms(node, hasCurve(node)); });
        forEachNode([&](const PlottedNode& node) {
            if (hasCurve(node) || (!heat && node.open)) {
                planProbes(node);
            }
        });
        if (heat && rows.size() > kMostColoredBlocks) {
            m_run = 0;
            plotFor({.kind = FigurePlots::Gradients,
                     .title = title + " by block" + runSuffix(),
                     .legend = {{{}, "frozen", {Stroke::Kind::Hatch}}},
                     .heat = true});
            for (const PlottedNode* row : rows) {
                const bool chosen = hasCurve(*row) && !hidden(submodelKey(row->name));
                m_plan.lanes.push_back({{*row, plotLabel(row->laneLabel),
                                         chosen ? colorOf(*row) : m_colors.muted, chosen}});
            }
        }
    }

    void planNorms(const PlottedNode& node, bool drawn) {
        if (!drawn || !node.norm) {
            return;
        }
        std::vector<std::size_t> norms = node.byObjective;
        std::erase_if(norms, [this](std::size_t index) { return run().whole(index).count == 0; });
        norms = norms.size() > 1 ? norms : std::vector{*node.norm};
        for (std::size_t shade = 0; shade < norms.size(); ++shade) {
            // The curves of further objectives keep the submodel's hue.
            constexpr std::array kShares{0.0, 0.5, 0.45, 0.78, 0.65};
            const Column& column = run().columns()[norms[shade]];
            Curve curve = curveFor(
                column, plotLabel(node.label + (norms.size() > 1 ? " by " + column.objective : "")),
                mixed(colorOf(node), shade % 2 == 1 ? m_colors.text : m_colors.card,
                      kShares.at(shade % kShares.size())));
            curve.keys << submodelKey(node.name);
            add({m_plan.plots.size() - 1, curve, norms[shade], Form::Smoothed, Change::Training,
                 &node});
        }
    }

    void planProbes(const PlottedNode& node) {
        if (m_run > 0 || !node.probe || run().whole(*node.probe).count == 0 ||
            m_settings.relative) {
            return;
        }
        const bool wrapper = node.open && node.laneLabel.empty();
        const QString label = (wrapper ? "frozen part" : plotLabel(node.label)) + ", probed";
        const Stroke stroke{Stroke::Kind::Rings, wrapper ? m_colors.muted : colorOf(node)};
        const PlannedCurve planned{m_plan.plots.size() - 1,
                                   {label, label, {submodelKey(node.name)}, stroke},
                                   *node.probe,
                                   Form::Probes,
                                   Change::Training,
                                   &node};
        list(planned, {submodelKey(node.name), label, stroke});
        addAs(planned, {"probes", "probed while held", {Stroke::Kind::Rings, m_colors.muted}});
    }

    void planTimeline() {
        if (!m_settings.only.empty() && m_settings.plots != FigurePlots::Timeline) {
            return;
        }
        plotFor({.kind = FigurePlots::Timeline, .title = "Who trained when"});
        Numbering order;
        forEachNode([&](const PlottedNode& node) {
            if (node.trained && !node.laneLabel.empty() && m_groups[number()][0] == m_run &&
                !hidden(ownRunKey())) {
                const QColor own = run().isDeep() ? m_colors.submodel(0) : colorOf(node);
                m_plan.lanes.push_back({{node, plotLabel(node.laneLabel) + runSuffix(),
                                         number() > 0 ? m_colors.overlay(number()) : own},
                                        m_run});
                order.of(node.name);
            }
        });
        // The lanes of overlaid runs go below the open run's of the same name.
        std::ranges::stable_sort(
            m_plan.lanes, {}, [&](const PlannedLane& one) { return order.of(one.lane.node.name); });
    }

    QColor colorOf(const PlottedNode& node) { return m_colors.submodel(m_nodes.of(node.name)); }

    Numbering m_series;
    Numbering m_nodes;
    bool m_lone = false;
};

} // namespace

ScenePlan planScene(std::span<const RunSeries> runs, const std::vector<RunGroup>& groups,
                    const PlotSettings& settings, const Theme& colors) {
    return ScenePlanner(runs, groups, settings, colors).plan();
}

QString submodelKey(std::string_view submodel) {
    return qt(Column{Kind::GradientNorm, std::string(submodel)}.heading());
}

Names headingsOf(const RunSeries& run, std::size_t column) {
    const Column& own = run.columns()[column];
    Names headings{own.heading()};
    if (own.kind == Kind::GradientNorm || own.kind == Kind::ProbeNorm) {
        for (const std::string& name : {own.subject, run.history().shortNames().of(own.subject)}) {
            for (const Kind kind : {own.kind, Kind::GradientNorm, Kind::LayerGradientNorm}) {
                headings.push_back(Column{kind, name}.heading());
            }
        }
    }
    return headings;
}

} // namespace thaw
