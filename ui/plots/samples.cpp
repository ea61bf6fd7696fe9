#include "ui/plots/samples.h"

#include <algorithm>

namespace thaw {

namespace {

constexpr double kRingPixels = 12;

Sample latestOf(const Bucket& bucket) {
    const double value = bucket.latest;
    return {static_cast<double>(bucket.last), value, value, value, value};
}

Sample movedTo(Sample sample, double step) {
    sample.step = step;
    return sample;
}

Sample between(const Sample& a, const Sample& b, double step) {
    const double share = (step - a.step) / (b.step - a.step);
    return {step, std::lerp(a.value, b.value, share), share < 0.5 ? a.mean : b.mean,
            std::lerp(a.low, b.low, share), std::lerp(a.high, b.high, share)};
}

/// Gathers the stretches of a line, cut to the steps in view: not every file format clips.
class LineBuilder {
public:
    explicit LineBuilder(const StepRange& steps) : m_steps(steps) {}

    /// Makes up no point outside the steps of `leg`, and none from a value outside them.
    void add(const Sample& sample, const Leg& leg) {
        m_room = {std::max(leg.steps.from + 0.5, m_steps.from), std::min(leg.steps.to, m_steps.to)};
        for (const double edge : {m_steps.from, m_steps.to}) {
            if (m_previous && m_previous->step > leg.steps.from && m_previous->step < edge &&
                sample.step > edge) {
                m_samples.push_back(between(*m_previous, sample, edge));
            }
        }
        if (m_steps.contains(sample.step)) {
            m_samples.push_back(sample);
        }
        m_previous = sample;
    }

    /// Ends a stretch. One that would be too short to see becomes a dash `leastSpan` long.
    void lift(double leastSpan) {
        m_previous.reset();
        if (m_samples.size() == m_start) {
            return;
        }
        if (const Sample only = m_samples.back();
            m_samples.size() == m_start + 1 && m_room.contains(only.step)) {
            m_samples.back().step = std::max(only.step - leastSpan / 2, m_room.from);
            m_samples.push_back(only);
            m_samples.push_back(movedTo(only, std::min(only.step + leastSpan / 2, m_room.to)));
        }
        m_samples.push_back({m_samples.back().step, NAN, NAN, NAN, NAN});
        m_start = m_samples.size();
    }

    std::vector<Sample> finish(double leastSpan) {
        lift(leastSpan);
        if (!m_samples.empty()) {
            m_samples.pop_back();
        }
        return std::move(m_samples);
    }

private:
    StepRange m_steps;
    StepRange m_room;
    std::vector<Sample> m_samples;
    std::size_t m_start = 0;
    std::optional<Sample> m_previous;
};

/// An exponential moving average by steps, so that it means the same at every zoom. Dividing by the
/// weight gathered so far keeps it among the values.
class MovingAverage {
public:
    explicit MovingAverage(double smoothing) : m_smoothing(smoothing) {}

    /// Forgets the past, and starts from the mean of the first values of `ahead`, up to a gap of
    /// more than `bridged` steps. Else the noise of one value would look like a command's effect.
    void restart(std::span<const Bucket> ahead, double bridged) {
        Bucket start;
        for (const Bucket& bucket : ahead) {
            if (start.count > 0 &&
                (static_cast<double>(bucket.first - start.first) * (1 - m_smoothing) >= 1 ||
                 static_cast<double>(bucket.first - start.last - 1) > bridged)) {
                break;
            }
            start.merge(bucket);
        }
        m_step = start.first - 1;
        m_sum = start.sum;
        m_weight = static_cast<double>(start.count);
    }

    double add(const Bucket& bucket) {
        const std::int64_t steps = bucket.last - std::exchange(m_step, bucket.last);
        if (std::exchange(m_keptOver, steps) != steps) {
            m_kept = std::pow(m_smoothing, static_cast<double>(steps));
        }
        m_sum = m_kept * m_sum + bucket.sum;
        m_weight = m_kept * m_weight + static_cast<double>(bucket.count);
        return m_sum / m_weight;
    }

private:
    double m_smoothing;
    double m_sum = 0;
    double m_weight = 0;
    double m_kept = 0;
    std::int64_t m_keptOver = 0;
    std::int64_t m_step = 0;
};

/// Widens `low` and `high` to all but the outermost hundredth of the raw values.
void coverRaw(const Curve& curve, bool log, double& low, double& high) {
    std::vector<double> lows;
    std::vector<double> highs;
    for (const Sample& sample : curve.samples) {
        if (!sample.isGap() && (!log || sample.low > 0)) {
            lows.push_back(sample.low);
            highs.push_back(-sample.high);
        }
    }
    if (lows.empty()) {
        return;
    }
    const auto outliers = std::ssize(lows) / 100;
    std::ranges::nth_element(lows, lows.begin() + outliers);
    std::ranges::nth_element(highs, highs.begin() + outliers);
    low = std::min(low, lows.begin()[outliers]);
    high = std::max(high, -highs.begin()[outliers]);
}

} // namespace

std::vector<Leg> legsOf(std::span<const Slot> steps, std::span<const Stretch> stretches) {
    std::vector<Leg> legs;
    for (std::size_t index = 0; index < steps.size(); ++index) {
        const Slot& slot = steps[index];
        const auto from = static_cast<double>(slot.first - 1);
        if (legs.empty() || legs.back().stretch != &stretches[slot.stretch] ||
            legs.back().steps.to != from) {
            legs.push_back({index, 0, {from, from}, &stretches[slot.stretch]});
        }
        ++legs.back().size;
        legs.back().steps.to = static_cast<double>(slot.last);
    }
    return legs;
}

Bucket merged(std::span<const Bucket> buckets) {
    Bucket all;
    for (const Bucket& bucket : buckets) {
        all.merge(bucket);
    }
    return all;
}

std::vector<Sample> lineSamples(std::span<const Bucket> buckets, std::span<const Leg> legs,
                                Change breaksAt, const Sampling& sampling) {
    const double dash = std::max(0.5, sampling.stepsPerPixel);
    const double bridged = kGapPixels * sampling.stepsPerPixel;
    LineBuilder line(sampling.steps);
    MovingAverage average(sampling.smoothing);
    std::int64_t previous = 0;
    double reached = 0;
    for (const Leg& leg : legs) {
        if (std::exchange(reached, leg.steps.to) != leg.steps.from ||
            leg.stretch->change >= breaksAt) {
            line.lift(dash);
        }
        const std::span<const Bucket> own = leg.of(buckets);
        for (std::size_t index = 0; index < own.size(); ++index) {
            const Bucket& bucket = own[index];
            if (bucket.count == 0) {
                continue;
            }
            const bool first = static_cast<double>(previous) <= leg.steps.from;
            const bool apart = static_cast<double>(bucket.first - previous - 1) > bridged;
            if (apart) {
                line.lift(dash);
            }
            // A run's first values fall too fast for their mean to stand for them.
            if ((first || apart) && bucket.first > sampling.origin + 1) {
                average.restart(own.subspan(index), bridged);
            }
            line.add({static_cast<double>(bucket.first + bucket.last) / 2, average.add(bucket),
                      bucket.mean(), bucket.low, bucket.high},
                     leg);
            previous = bucket.last;
        }
    }
    return line.finish(dash);
}

std::vector<Sample> ringSamples(std::span<const Bucket> buckets, std::span<const Leg> legs,
                                const Sampling& sampling) {
    const double apart = kRingPixels * sampling.stepsPerPixel;
    std::vector<Sample> samples;
    for (const Leg& leg : legs) {
        for (const Bucket& bucket : leg.of(buckets)) {
            if (bucket.count == 0 || !sampling.steps.contains(static_cast<double>(bucket.last))) {
                continue;
            }
            if (samples.size() >= 2 && samples.back().step - samples.end()[-2].step < apart) {
                samples.pop_back();
            }
            samples.push_back(latestOf(bucket));
        }
    }
    return samples;
}

std::vector<Sample> joinedSamples(std::span<const Bucket> buckets, std::span<const Leg> legs,
                                  const Sampling& sampling) {
    LineBuilder line(sampling.steps);
    for (const Leg& leg : legs) {
        if (leg.stretch->change == Change::Weights) {
            line.lift(0);
        }
        for (const Bucket& bucket : leg.of(buckets)) {
            if (bucket.count > 0) {
                line.add(latestOf(bucket), leg);
            }
        }
    }
    return line.finish(0);
}

std::vector<Bucket> relativeTo(std::span<const Bucket> weights, std::span<const Bucket> norms,
                               std::span<const Leg> legs) {
    std::vector<Bucket> ratios(norms.begin(), norms.end());
    float weight = 0;
    for (const Leg& leg : legs) {
        const std::span<const Bucket> own = leg.of(weights);
        const auto first =
            std::ranges::find_if(own, [](const Bucket& one) { return one.count > 0; });
        weight = first != own.end() ? first->latest
                                    : (leg.stretch->change == Change::Rates ? weight : 0);
        for (std::size_t index = 0; index < leg.size && !ratios.empty(); ++index) {
            weight = !own.empty() && own[index].count > 0 ? own[index].latest : weight;
            Bucket& ratio = ratios[leg.begin + index];
            ratio = weight > 0
                        ? Bucket{ratio.count,          ratio.first,        ratio.last,
                                 ratio.sum / weight,   ratio.low / weight, ratio.high / weight,
                                 ratio.latest / weight}
                        : Bucket();
        }
    }
    return ratios;
}

const Sample* sampleNear(const Curve& curve, double step, double reach) {
    const auto after = std::ranges::lower_bound(curve.samples, step, {}, &Sample::step);
    const Sample* nearest = nullptr;
    // The two on either side, since one of them may be a gap.
    for (auto at = after - std::min<std::ptrdiff_t>(after - curve.samples.begin(), 2);
         at != curve.samples.end() && at - after < 2; ++at) {
        if (!at->isGap() && std::abs(at->step - step) <= reach) {
            reach = std::abs(at->step - step);
            nearest = &*at;
        }
    }
    return nearest;
}

std::optional<Extent> extentOf(const std::vector<Curve>& curves, bool log) {
    Extent extent{std::numeric_limits<double>::infinity(), -std::numeric_limits<double>::infinity(),
                  log};
    for (const Curve& curve : curves) {
        for (const Sample& sample : curve.samples) {
            // After values of zero the smoothed line sinks without end.
            if (!sample.isGap() && (!log || (sample.value > 0 && sample.mean > 0))) {
                extent.low = std::min(extent.low, sample.value);
                extent.high = std::max(extent.high, sample.value);
            } else if (!sample.isGap()) {
                extent.floor = std::min({extent.floor.value_or(0), sample.value, sample.mean});
            }
        }
        if (curve.showsRaw || curve.band) {
            coverRaw(curve, log, extent.low, extent.high);
        }
    }
    return std::isfinite(extent.high - extent.low) ? std::optional(extent) : std::nullopt;
}

} // namespace thaw
