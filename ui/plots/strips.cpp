#include "ui/plots/strips.h"

#include "ui/kit/text.h"
#include "ui/plots/markers.h"

#include <algorithm>

namespace thaw {

namespace {

constexpr std::size_t kMostStrips = 3; // Unless the user makes more.

// How many times as large one loss may be as another in its strip.
constexpr double kLinearRatio = 4;
constexpr double kLogRatio = 20;
constexpr double kPenaltyRatio = 100; // A penalty is seldom worth the room of a strip.

/// From this ratio of the greatest value to the least, a log axis shows more.
constexpr double kWideRange = 100;

struct LossScale {
    QString name;
    bool penalty = false;
    bool decibels = false;
    Bucket values;
    std::vector<std::pair<std::size_t, std::size_t>> columns; ///< Of what is no loss.

    bool isSigned() const { return decibels || values.low < 0; }

    /// At least 1, and 1 while either has no size yet.
    double ratioTo(const LossScale& other) const {
        const double one = std::max(-values.low, values.high);
        const double two = std::max(-other.values.low, other.values.high);
        return one > 0 && two > 0 ? std::max(one / two, two / one) : 1;
    }
};

using Strip = std::vector<LossScale>;

/// The penalties come last.
std::vector<LossScale> lossScales(std::span<const RunSeries> runs) {
    std::vector<LossScale> losses;
    for (const RunSeries& run : runs) {
        for (std::size_t index = 0; index < run.columns().size(); ++index) {
            const Column& column = run.columns()[index];
            if (column.kind != Column::Kind::Loss) {
                continue;
            }
            auto loss = std::ranges::find(losses, qt(column.subject), &LossScale::name);
            if (loss == losses.end()) {
                loss = losses.insert(loss,
                                     {qt(column.subject), run.history().isPenalty(column.subject),
                                      run.history().inDecibels(column.subject)});
            }
            loss->values.merge(run.whole(index));
        }
    }
    std::ranges::stable_sort(losses, {}, &LossScale::penalty);
    return losses;
}

void placeByScale(std::vector<Strip>& strips, const LossScale& loss) {
    const auto distance = [&](const Strip& strip) {
        const LossScale& first = strip.front();
        if (first.isSigned() != loss.isSigned() || first.decibels != loss.decibels) {
            return std::numeric_limits<double>::infinity();
        }
        return first.decibels ? 1 : loss.ratioTo(first);
    };
    const auto nearest = std::ranges::min_element(strips, {}, distance);
    const double most = loss.isSigned() ? kLinearRatio : (loss.penalty ? kPenaltyRatio : kLogRatio);
    if (nearest != strips.end() && (distance(*nearest) <= most || strips.size() >= kMostStrips)) {
        nearest->push_back(loss);
    } else {
        strips.push_back({loss});
    }
}

Plot plotOf(const Strip& strip, bool first) {
    Plot plot{FigurePlots::Losses, "loss/" + strip.front().name};
    Bucket all;
    bool unlike = false;
    for (const LossScale& loss : strip) {
        plot.losses << loss.name;
        all.merge(loss.values);
        unlike = unlike || loss.ratioTo(strip.front()) > kLinearRatio;
    }
    plot.extent.log = std::ranges::none_of(strip, &LossScale::isSigned) && all.count > 0 &&
                      (unlike || all.high > kWideRange * all.low);
    if (std::ranges::all_of(strip, &LossScale::penalty)) {
        plot.title = "Penalties, as weighted";
    } else {
        plot.title = QString(first ? "Loss" : "Other loss") + (strip.size() > 1 ? "es" : "") +
                     (std::ranges::all_of(strip, &LossScale::decibels) ? ", dB" : "");
    }
    return plot;
}

/// By name, with what is validated first. A loss's validation belongs to that loss.
std::vector<LossScale> measureScales(std::span<const RunSeries> runs) {
    using enum Column::Kind;
    std::vector<LossScale> measures;
    for (const Column::Kind kind : {Validation, Metric}) {
        for (const RunSeries& run : runs) {
            for (std::size_t index = 0; index < run.columns().size(); ++index) {
                const Column& column = run.columns()[index];
                if (column.kind != kind || run.whole(index).count == 0 ||
                    (kind == Validation &&
                     std::ranges::count(run.columns(), Column{Loss, column.subject}) > 0)) {
                    continue;
                }
                auto found = std::ranges::find(measures, qt(column.subject), &LossScale::name);
                found =
                    found != measures.end() ? found : measures.insert(found, {qt(column.subject)});
                found->values.merge(run.whole(index));
                found->columns.emplace_back(&run - runs.data(), index);
            }
        }
    }
    return measures;
}

} // namespace

std::vector<FigureStrip> figureStrips(std::span<const RunSeries> runs) {
    constexpr std::size_t kMostAtFirst = 2;
    constexpr std::size_t kMostInAStrip = 4;
    const auto isShare = [](const LossScale& one) {
        return one.values.low >= 0 && one.values.high <= 1;
    };
    std::vector<Strip> measures;
    for (const LossScale& measure : measureScales(runs)) {
        const auto like = std::ranges::find_if(measures, [&](const Strip& strip) {
            return strip.size() < kMostInAStrip && isShare(strip[0]) == isShare(measure) &&
                   strip[0].isSigned() == measure.isSigned() &&
                   measure.ratioTo(strip[0]) <= kLinearRatio;
        });
        (like == measures.end() ? measures.emplace_back() : *like).push_back(measure);
    }
    std::vector<FigureStrip> strips;
    for (const Strip& strip : measures) {
        FigureStrip figure{
            {FigurePlots::Losses, "figure/" + strip[0].name}, {}, strips.size() < kMostAtFirst};
        figure.plot.extent.log = plotOf(strip, false).extent.log && !isShare(strip[0]);
        QStringList names;
        for (const LossScale& measure : strip) {
            names << plotLabel(measure.name.toStdString());
            std::ranges::copy(measure.columns, std::back_inserter(figure.columns));
        }
        figure.plot.title = names.join(", ");
        strips.push_back(std::move(figure));
    }
    using enum Column::Kind;
    for (const auto& [kind, title] :
         {std::pair(Objective, "Objectives"), {LearningRate, "Learning rate"}, {Epoch, "Epoch"}}) {
        strips.push_back({{FigurePlots::Losses, title, title}});
        for (std::size_t run = 0; run < runs.size(); ++run) {
            for (std::size_t index = 0; index < runs[run].columns().size(); ++index) {
                if (runs[run].columns()[index].kind == kind) {
                    strips.back().columns.emplace_back(run, index);
                }
            }
        }
    }
    return strips;
}

std::vector<Plot> lossStrips(std::span<const RunSeries> runs, const QMap<QString, int>& chosen) {
    const std::vector<LossScale> losses = lossScales(runs);
    std::map<int, Strip> numbered;
    for (const LossScale& loss : losses) {
        if (chosen.contains(loss.name)) {
            numbered[chosen[loss.name]].push_back(loss);
        }
    }
    std::vector<Strip> strips;
    strips.reserve(losses.size());
    for (auto& [number, strip] : numbered) {
        strips.push_back(std::move(strip));
    }
    for (const LossScale& loss : losses) {
        if (!chosen.contains(loss.name)) {
            placeByScale(strips, loss);
        }
    }
    std::vector<Plot> plots;
    plots.reserve(strips.size());
    for (const Strip& strip : strips) {
        plots.push_back(plotOf(strip, plots.empty()));
    }
    return plots.empty() ? std::vector<Plot>{{FigurePlots::Losses, "loss/", "Losses"}} : plots;
}

} // namespace thaw
