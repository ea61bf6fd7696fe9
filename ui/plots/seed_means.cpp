#include "ui/plots/seed_means.h"

#include "ui/plots/samples.h"

#include <algorithm>

namespace thaw {

namespace {

/// Without its seeds, at any depth.
Value seedless(Value value) {
    if (value.isTable()) {
        value.erase("seed");
        for (auto& [key, part] : value.asTable()) {
            part = seedless(std::move(part));
        }
    }
    return value;
}

Value recipeOf(const RunSeries& run) {
    Value recipe = seedless(run.document());
    if (recipe.isTable()) {
        recipe.erase("name");
    }
    return recipe;
}

void takeMean(Curve& curve, const std::vector<const Curve*>& others, double reach) {
    std::vector<Sample> means;
    for (const Sample& own : curve.samples) {
        Sample mean{own.step, own.value, own.mean, own.value, own.value};
        for (const Curve* other : others) {
            const Sample* same = sampleNear(*other, own.step, reach);
            const Sample more = same != nullptr ? *same : Sample{own.step, NAN};
            mean = {own.step, mean.value + more.value, mean.mean + more.mean,
                    std::min(mean.low, more.value), std::max(mean.high, more.value)};
        }
        mean.value /= static_cast<double>(others.size() + 1);
        mean.mean /= static_cast<double>(others.size() + 1);
        if (!mean.isGap() ||
            (curve.stroke.kind == Stroke::Kind::Line && !means.empty() && !means.back().isGap())) {
            means.push_back(mean);
        }
    }
    if (!means.empty() && means.back().isGap()) {
        means.pop_back();
    }
    curve.samples = std::move(means);
    curve.band = curve.stroke.kind == Stroke::Kind::Line;
}

} // namespace

std::vector<RunGroup> groupRuns(std::span<const RunSeries> runs, bool bySeed) {
    std::vector<RunGroup> groups;
    for (std::size_t run = 0; run < runs.size(); ++run) {
        const auto same = std::ranges::find_if(groups, [&](const RunGroup& group) {
            const RunSeries& first = runs[group[0]];
            return bySeed && first.history().byHand() == runs[run].history().byHand() &&
                   first.document().isTable() && recipeOf(first) == recipeOf(runs[run]);
        });
        (same == groups.end() ? groups.emplace_back() : *same).push_back(run);
    }
    return groups;
}

void mergeSeeds(std::vector<PlannedCurve>& curves, double reach) {
    using Identity = std::tuple<std::size_t, std::size_t, QStringList, PlannedCurve::Form>;
    std::map<Identity, std::vector<Curve*>> alike;
    for (PlannedCurve& planned : curves) {
        alike[{planned.curve.run, planned.plot, planned.curve.keys, planned.form}].push_back(
            &planned.curve);
    }
    for (const auto& [identity, group] : alike) {
        if (group.size() > 1) {
            takeMean(*group.front(), {group.begin() + 1, group.end()}, reach);
            std::for_each(group.begin() + 1, group.end(), [](Curve* one) { one->keys.clear(); });
        }
    }
    std::erase_if(curves, [](const PlannedCurve& one) { return one.curve.keys.isEmpty(); });
}

} // namespace thaw
