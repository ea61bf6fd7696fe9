#include "ui/panels/flow/layered_layout.h"

#include <algorithm>
#include <limits>
#include <map>

namespace thaw {

namespace {

constexpr int kSweeps = 8;

/// A box, or the lane in which links from one outlet pass through a column.
struct Stop {
    struct Neighbour {
        int stop = 0;
        double shift = 0; ///< The link is level if this stop lies that much below the neighbour.
    };

    int column = 0;
    double height = 0;
    bool lane = false;
    double y = 0;
    std::vector<Neighbour> before;
    std::vector<Neighbour> after;

    /// Lanes give way, so that a chain of boxes stays straight.
    double weight() const { return lane ? 1e-6 : 1; }
};

std::vector<int> columnsOf(const LayeredGraph& graph) {
    const std::size_t count = graph.boxes.size();
    std::vector<std::vector<int>> consumers(count);
    std::vector<bool> fed(count);
    for (const auto& link : graph.links) {
        consumers[link.from].push_back(link.to);
        fed[link.to] = true;
    }
    const auto pinned = [&](std::size_t box, LayeredGraph::Pin pin) {
        return graph.boxes[box].pin == pin;
    };
    const bool anyFirst =
        std::ranges::count(graph.boxes, LayeredGraph::Pin::First, &LayeredGraph::Box::pin) > 0;
    std::vector<int> columns(count, anyFirst ? 1 : 0);
    int last = 0;
    for (std::size_t box = 0; box < count; ++box) {
        if (pinned(box, LayeredGraph::Pin::First)) {
            columns[box] = 0;
        }
        for (const int consumer : consumers[box]) {
            columns[consumer] = std::max(columns[consumer], columns[box] + 1);
        }
        if (!pinned(box, LayeredGraph::Pin::Last)) {
            last = std::max(last, columns[box]);
        }
    }
    for (std::size_t box = count; box-- > 0;) {
        if (pinned(box, LayeredGraph::Pin::Last)) {
            columns[box] = last + 1;
        } else if (!fed[box] && !pinned(box, LayeredGraph::Pin::First)) {
            // A source stands just before its first consumer.
            int nearest = last + 1;
            for (const int consumer : consumers[box]) {
                nearest = std::min(nearest, columns[consumer]);
            }
            columns[box] = nearest - 1;
        }
    }
    return columns;
}

class Arranger {
public:
    explicit Arranger(const LayeredGraph& graph) : m_graph(graph) {
        const std::vector<int> columns = columnsOf(graph);
        for (std::size_t box = 0; box < columns.size(); ++box) {
            addStop({.column = columns[box], .height = graph.boxes[box].size.height()});
        }
        for (const auto& link : graph.links) {
            thread(link);
        }
    }

    LayeredLayout arrange() {
        for (int sweep = 0; sweep < kSweeps; ++sweep) {
            const bool forward = sweep % 2 == 0;
            for (std::size_t i = 0; i < m_columns.size(); ++i) {
                settle(m_columns[forward ? i : m_columns.size() - 1 - i], forward);
            }
        }
        for (auto& column : m_columns) {
            settle(column, true);
        }
        return result();
    }

private:
    int addStop(Stop stop) {
        m_columns.resize(std::max<std::size_t>(m_columns.size(), stop.column + 1));
        m_columns[stop.column].push_back(static_cast<int>(m_stops.size()));
        m_stops.push_back(std::move(stop));
        return static_cast<int>(m_stops.size()) - 1;
    }

    void join(int from, int to, double shift) {
        m_stops[to].before.push_back({from, shift});
        m_stops[from].after.push_back({to, -shift});
    }

    /// Gives the link a lane in each column that it passes. Links from one outlet share theirs.
    void thread(const LayeredGraph::Link& link) {
        std::vector<int>& lanes = m_lanes[{link.from, link.fromOffset}];
        const int first = m_stops[link.from].column + 1;
        const auto needed = static_cast<std::size_t>(m_stops[link.to].column - first);
        while (lanes.size() < needed) {
            const int lane =
                addStop({.column = first + static_cast<int>(lanes.size()), .lane = true});
            join(lanes.empty() ? link.from : lanes.back(), lane,
                 lanes.empty() ? link.fromOffset : 0);
            lanes.push_back(lane);
        }
        join(needed == 0 ? link.from : lanes[needed - 1], link.to,
             (needed == 0 ? link.fromOffset : 0) - link.toOffset);
    }

    double distance(const Stop& upper, const Stop& lower) const {
        return (upper.height + lower.height) / 2 +
               m_graph.rowGap * (upper.lane || lower.lane ? 0.7 : 1);
    }

    /// Moves a column's stops as near to their neighbours on one side as they can get without
    /// overlapping, by pooling those that would.
    void settle(std::vector<int>& column, bool forward) {
        for (const int index : column) {
            Stop& stop = m_stops[index];
            const bool useBefore = forward ? !stop.before.empty() : stop.after.empty();
            const auto& neighbours = useBefore ? stop.before : stop.after;
            double sum = 0;
            double weight = 0;
            for (const auto& neighbour : neighbours) {
                const Stop& other = m_stops[neighbour.stop];
                sum += other.weight() * (other.y + neighbour.shift);
                weight += other.weight();
            }
            stop.y = neighbours.empty() ? stop.y : sum / weight;
        }
        std::ranges::stable_sort(column, {}, [&](int index) { return m_stops[index].y; });

        struct Pool {
            double sum;
            double weight;
            std::size_t end;
        };
        std::vector<Pool> pools;
        std::vector<double> packed(column.size());
        for (std::size_t i = 0; i < column.size(); ++i) {
            const Stop& stop = m_stops[column[i]];
            packed[i] = i == 0 ? 0 : packed[i - 1] + distance(m_stops[column[i - 1]], stop);
            Pool pool{stop.weight() * (stop.y - packed[i]), stop.weight(), i + 1};
            while (!pools.empty() &&
                   pools.back().sum / pools.back().weight > pool.sum / pool.weight) {
                pool.sum += pools.back().sum;
                pool.weight += pools.back().weight;
                pools.pop_back();
            }
            pools.push_back(pool);
        }
        std::size_t i = 0;
        for (const Pool& pool : pools) {
            for (; i < pool.end; ++i) {
                m_stops[column[i]].y = pool.sum / pool.weight + packed[i];
            }
        }
    }

    LayeredLayout result() const {
        double top = std::numeric_limits<double>::max();
        double bottom = -top;
        for (const Stop& stop : m_stops) {
            top = std::min(top, stop.y - stop.height / 2);
            bottom = std::max(bottom, stop.y + stop.height / 2);
        }
        std::vector<double> widths(m_columns.size());
        for (std::size_t box = 0; box < m_graph.boxes.size(); ++box) {
            double& width = widths[m_stops[box].column];
            width = std::max(width, m_graph.boxes[box].size.width());
        }
        std::vector<double> lefts(widths.size());
        for (std::size_t i = 1; i < lefts.size(); ++i) {
            const bool ports = widths[i - 1] == 0 || widths[i] == 0;
            lefts[i] = lefts[i - 1] + widths[i - 1] + m_graph.columnGap * (ports ? 0.6 : 1);
        }

        LayeredLayout layout;
        layout.size = {lefts.back() + widths.back(), bottom - top};
        for (std::size_t box = 0; box < m_graph.boxes.size(); ++box) {
            const Stop& stop = m_stops[box];
            layout.centres.emplace_back(lefts[stop.column] + widths[stop.column] / 2, stop.y - top);
        }
        for (const auto& link : m_graph.links) {
            const auto side = [&](int box, double sign, double offset) {
                return layout.centres[box] +
                       QPointF(sign * m_graph.boxes[box].size.width() / 2, offset);
            };
            const int from = m_stops[link.from].column;
            const int to = m_stops[link.to].column;
            const QPointF start = side(link.from, 1, link.fromOffset);
            const QPointF end = side(link.to, -1, link.toOffset);
            QPolygonF route{start, QPointF(lefts[from] + widths[from], start.y())};
            const std::vector<int>& lanes = m_lanes.at({link.from, link.fromOffset});
            for (int column = from + 1; column < to; ++column) {
                const double y = m_stops[lanes[column - from - 1]].y - top;
                route << QPointF(lefts[column], y) << QPointF(lefts[column] + widths[column], y);
            }
            route << QPointF(lefts[to], end.y()) << end;
            layout.routes.push_back(route);
        }
        return layout;
    }

    const LayeredGraph& m_graph;
    std::vector<Stop> m_stops; ///< The boxes, then the lanes.
    std::vector<std::vector<int>> m_columns;
    std::map<std::pair<int, double>, std::vector<int>> m_lanes;
};

} // namespace

LayeredLayout layOut(const LayeredGraph& graph) {
    return graph.boxes.empty() ? LayeredLayout() : Arranger(graph).arrange();
}

} // namespace thaw
