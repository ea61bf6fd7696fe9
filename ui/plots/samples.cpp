#include "ui/plots/samples.h"

#include <algorithm>
#include <bit>

namespace thaw {

namespace {

constexpr double kJoinedPixels = 1.5;
constexpr double kDotPixels = 11;
constexpr double kProbePixels = 12;        // A line more ragged than this would not look dotted.
constexpr std::int64_t kShareBuckets = 32; // Over which a lane's share of steps is taken.

Sample sampleOf(const Bucket& bucket, double value) {
    return {static_cast<double>(bucket.first + bucket.last) / 2, value, bucket.mean(), bucket.low,
            bucket.high};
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

    void add(const Sample& sample) {
        for (const double edge : {m_steps.from, m_steps.to}) {
            if (m_previous && m_previous->step < edge && sample.step > edge) {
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
        const Sample first = m_samples[m_start];
        const Sample last = m_samples.back();
        if (m_samples.size() == m_start + 1) {
            m_samples.back().step = std::max(first.step - leastSpan / 2, m_steps.from);
            m_samples.push_back(first);
            m_samples.push_back(movedTo(last, std::min(last.step + leastSpan / 2, m_steps.to)));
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
    std::vector<Sample> m_samples;
    std::size_t m_start = 0;
    std::optional<Sample> m_previous;
};

bool varies(std::span<const Bucket> buckets, std::size_t index) {
    return index < buckets.size() && buckets[index].low < buckets[index].high;
}

/// Where a bucket goes from the steady value before it to the steady value after it, if it does.
std::optional<double> switchWithin(std::span<const Bucket> buckets, std::size_t index) {
    if (index == 0 || index + 1 >= buckets.size() || !varies(buckets, index)) {
        return {};
    }
    const Bucket& before = buckets[index - 1];
    const Bucket& within = buckets[index];
    const Bucket& after = buckets[index + 1];
    if (before.low != before.high || after.low != after.high ||
        std::min(before.low, after.low) != within.low ||
        std::max(before.low, after.low) != within.high) {
        return {};
    }
    const double share = (within.mean() - after.low) / (before.low - after.low);
    return static_cast<double>(within.first - 1) +
           std::round(share * static_cast<double>(within.count));
}

void extendLane(std::vector<LaneSpan>& spans, StepRange covered, const Bucket& trained,
                const Bucket& frozen, const StepRange& steps) {
    covered = {std::max(covered.from, steps.from), std::min(covered.to, steps.to)};
    if (trained.count == 0 || covered.span() <= 0) {
        return;
    }
    const LaneSpan span{covered, trained.mean(), frozen.count > 0 ? frozen.mean() : 0};
    const auto near = [](double a, double b) {
        return std::abs(a - b) < 0.02 && (a == 0) == (b == 0);
    };
    if (!spans.empty() && spans.back().steps.to == covered.from &&
        near(spans.back().trained, span.trained) && near(spans.back().frozen, span.frozen)) {
        spans.back().steps.to = covered.to;
    } else {
        spans.push_back(span);
    }
}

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

std::vector<Sample> lineSamples(std::span<const Bucket> buckets, const Sampling& sampling) {
    const double dash = std::max(0.5, sampling.stepsPerPixel);
    LineBuilder line(sampling.steps);
    // An exponential moving average by steps, so that it means the same at every zoom. Dividing
    // by the weight gathered so far keeps the start from being pulled towards zero.
    double sum = 0;
    double weight = 0;
    double kept = 0;
    std::int64_t keptOver = 0;
    std::int64_t previous = 0;
    for (const Bucket& bucket : buckets) {
        if (bucket.count == 0) {
            continue;
        }
        const auto missing = static_cast<double>(bucket.first - previous - 1);
        if (missing > kJoinedPixels * sampling.stepsPerPixel) {
            line.lift(dash);
        }
        if (bucket.last - previous != keptOver) {
            keptOver = bucket.last - previous;
            kept = std::pow(sampling.smoothing, static_cast<double>(keptOver));
        }
        const auto count = static_cast<double>(bucket.count);
        sum = kept * sum + count * bucket.mean();
        weight = kept * weight + count;
        line.add(sampleOf(bucket, sum / weight));
        previous = bucket.last;
    }
    return line.finish(dash);
}

std::vector<Sample> dotSamples(std::span<const Bucket> buckets, const Sampling& sampling) {
    const double apart = kDotPixels * sampling.stepsPerPixel;
    std::vector<Sample> samples;
    for (const Bucket& bucket : buckets) {
        if (bucket.count == 0) {
            continue;
        }
        const Sample sample = sampleOf(bucket, bucket.mean());
        if (!sampling.steps.contains(sample.step)) {
            continue;
        }
        if (samples.size() >= 2 && samples.back().step - samples.end()[-2].step < apart) {
            samples.pop_back();
        }
        samples.push_back(sample);
    }
    return samples;
}

std::vector<Sample> probeSamples(std::span<const Bucket> buckets, std::span<const Bucket> trained,
                                 const Sampling& sampling) {
    const double dash = 14 * sampling.stepsPerPixel;
    LineBuilder line(sampling.steps);
    // A power of two, so that the same probes stay together as the run grows.
    const auto stretch = static_cast<std::int64_t>(
        std::bit_floor(static_cast<std::uint64_t>(1 + kProbePixels * sampling.stepsPerPixel)));
    Bucket probes; // Those that become one point.
    Bucket since;  // Counts the steps after them, and sums those in which all of it trained.
    const auto addPoint = [&] {
        if (probes.count > 0) {
            line.add(sampleOf(probes, probes.mean()));
        }
        probes = {};
    };
    for (std::size_t index = 0; index < buckets.size(); ++index) {
        if (index < trained.size()) {
            since.count += trained[index].count;
            since.sum += trained[index].low >= 1 ? trained[index].sum : 0;
        }
        if (buckets[index].count == 0) {
            continue;
        }
        if (since.count > 0 && since.mean() > 0.6) {
            addPoint();
            line.lift(dash);
        } else if (buckets[index].first / stretch != probes.first / stretch) {
            addPoint();
        }
        probes.merge(buckets[index]);
        since = {};
    }
    addPoint();
    return line.finish(dash);
}

std::vector<LaneSpan> laneSpans(std::span<const Bucket> trained, std::span<const Bucket> frozen,
                                std::int64_t width, const StepRange& steps) {
    const auto frozenAt = [&](std::size_t index) {
        return index < frozen.size() ? frozen[index] : Bucket();
    };
    std::vector<LaneSpan> spans;
    for (std::size_t index = 0; index < trained.size();) {
        if (const auto step = switchWithin(trained, index)) {
            extendLane(spans, {static_cast<double>(trained[index].first - 1), *step},
                       trained[index - 1], frozenAt(index - 1), steps);
            extendLane(spans, {*step, static_cast<double>(trained[index].last)}, trained[index + 1],
                       frozenAt(index + 1), steps);
            ++index;
            continue;
        }
        Bucket training;
        Bucket held;
        const bool flickers = varies(trained, index);
        do {
            training.merge(trained[index]);
            held.merge(frozenAt(index++));
        } while (flickers && varies(trained, index) &&
                 training.last % (kShareBuckets * width) != 0);
        extendLane(spans,
                   {static_cast<double>(training.first - 1), static_cast<double>(training.last)},
                   training, held, steps);
    }
    return spans;
}

std::vector<Bucket> jointNorm(const std::vector<std::span<const Bucket>>& parts) {
    std::vector<Bucket> joint;
    for (const auto& part : parts) {
        joint.resize(std::max(joint.size(), part.size()));
        for (std::size_t index = 0; index < part.size(); ++index) {
            const Bucket& one = part[index];
            Bucket& all = joint[index];
            if (one.count == 0 || all.count == 0) {
                all.merge(one);
                continue;
            }
            const std::int64_t count = std::max(all.count, one.count);
            all = {count,
                   std::min(all.first, one.first),
                   std::max(all.last, one.last),
                   std::hypot(all.mean(), one.mean()) * static_cast<double>(count),
                   std::hypot(all.low, one.low),
                   std::min(std::hypot(all.high, one.high), std::numeric_limits<float>::max())};
        }
    }
    return joint;
}

std::optional<Extent> extentOf(const std::vector<Curve>& curves, bool right, bool log) {
    Extent extent{std::numeric_limits<double>::infinity(), -std::numeric_limits<double>::infinity(),
                  log};
    for (const Curve& curve : curves) {
        if (curve.onRight != right) {
            continue;
        }
        for (const Sample& sample : curve.samples) {
            // After values of zero the smoothed line sinks without end.
            if (!sample.isGap() && (!log || (sample.value > 0 && sample.mean > 0))) {
                extent.low = std::min(extent.low, sample.value);
                extent.high = std::max(extent.high, sample.value);
            }
        }
        if (curve.showsRaw) {
            coverRaw(curve, log, extent.low, extent.high);
        }
    }
    return std::isfinite(extent.high - extent.low) ? std::optional(extent) : std::nullopt;
}

} // namespace thaw
