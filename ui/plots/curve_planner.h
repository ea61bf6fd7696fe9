#pragma once

#include "ui/plots/scene_plan.h"

#include <map>

namespace thaw {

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

/// Enters curves into a plan: in the style of their run, with their entries in the legend, and only
/// if the user has not hidden them. What it is given is of the run `m_run`.
class CurvePlanner {
public:
    CurvePlanner(std::span<const RunSeries> runs, const std::vector<RunGroup>& groups,
                 const PlotSettings& settings, const Theme& colors)
        : m_runs(runs), m_groups(groups), m_settings(settings), m_colors(colors) {}

protected:
    const RunSeries& run() const { return m_runs[m_run]; }
    std::size_t number() const; ///< Of the run's group.
    QString ownRunKey() const;
    QString runSuffix() const;
    bool hidden(const QString& key) const { return m_settings.hidden.contains(key); }

    /// Whether a figure that chooses its curves has chosen this one.
    bool asked(std::size_t column) const;

    /// With an entry of its own in the legend.
    void add(PlannedCurve planned);
    /// As one of the kind that `entry` explains.
    void addAs(PlannedCurve planned, LegendEntry entry);
    /// Without an entry.
    void keep(PlannedCurve planned);
    /// Only the entry.
    void list(const PlannedCurve& planned, LegendEntry entry);
    /// Only a line in the list of all curves.
    void offer(std::size_t column, const Stroke& stroke, bool shown);

    std::span<const RunSeries> m_runs;
    const std::vector<RunGroup>& m_groups;
    const PlotSettings& m_settings;
    const Theme& m_colors;
    std::size_t m_run = 0;
    ScenePlan m_plan;

private:
    /// An overlaid run has one colour, and its lines differ by their dashes.
    Curve inRunsStyle(const PlannedCurve& planned);

    std::map<std::size_t, Numbering> m_dashes; ///< By plot.
};

} // namespace thaw
