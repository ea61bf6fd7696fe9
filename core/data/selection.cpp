#include "core/data/selection.h"

#include <algorithm>
#include <array>

namespace thaw {

namespace {

/// Inner loops of a fixed length become vector code without a remainder loop of their own.
constexpr Index kLanes = 16;

/// `from` may be `out`.
template <typename Stored, typename Treat>
void treatEach(const Stored* from, Index count, float* out, Treat treat) {
    Index i = 0;
    for (; i + kLanes <= count; i += kLanes) {
        std::array<float, kLanes> results{};
        for (Index lane = 0; lane < kLanes; ++lane) {
            results.begin()[lane] = static_cast<float>(treat(from[i + lane], i + lane));
        }
        std::ranges::copy(results, out + i);
    }
    for (; i < count; ++i) {
        out[i] = static_cast<float>(treat(from[i], i));
    }
}

/// `Real` is the precision in which statistics are applied.
template <typename Real, typename Stored>
void standardizeInto(const Stored* from, Index count, const FieldInfo& info, float* out) {
    const auto scale = static_cast<Real>(info.scale);
    const double* means = info.mean.data();
    const double* deviations = info.deviation.data();
    const Index statistics = std::ssize(info.mean);
    const Index run = info.statisticRun;
    for (Index at = 0; at < count && run == 1; at += statistics) {
        treatEach(from + at, statistics, out + at, [=](Stored x, Index i) {
            return (static_cast<Real>(x) * scale - static_cast<Real>(means[i])) /
                   static_cast<Real>(deviations[i]);
        });
    }
    for (Index at = 0; at < count && run > 1; at += run) {
        const auto mean = static_cast<Real>(means[at / run % statistics]);
        const auto deviation = static_cast<Real>(deviations[at / run % statistics]);
        // A product is quicker than a quotient, and in double precision as good.
        treatEach(from + at, run, out + at, [=, factor = 1 / deviation](Stored x, Index) {
            const Real centred = static_cast<Real>(x) * scale - mean;
            return std::is_same_v<Real, double> ? centred * factor : centred / deviation;
        });
    }
}

template <typename Stored>
void treatInto(const Stored* from, Index count, const FieldInfo& info, float* out) {
    if (info.mean.empty()) {
        treatEach(from, count, out, [scale = static_cast<float>(info.scale)](Stored x, Index) {
            return static_cast<float>(x) * scale;
        });
    } else if (info.singlePrecision) {
        standardizeInto<float>(from, count, info, out);
    } else {
        standardizeInto<double>(from, count, info, out);
    }
}

template <typename Stored>
void gatherFrom(const Stored* stored, const Selection& selection, const FieldInfo& info,
                std::span<const Index> examples, float* out) {
    Index size = 1;
    for (const Index axis : info.shape) {
        size *= axis;
    }
    // Shuffled rows are far apart, so the processor cannot guess which comes next.
    constexpr std::size_t kAhead = 4;
    constexpr Index kLine = 64 / sizeof(Stored);
    const Index fetched = std::min(size, 16 * kLine);
    for (std::size_t i = 0; i < examples.size(); ++i, out += size) {
        if (i + kAhead < examples.size()) {
            const Stored* coming = stored + selection.storedRow(examples[i + kAhead]) * size;
            for (Index at = 0; at < fetched; at += kLine) {
                __builtin_prefetch(coming + at);
            }
        }
        const Stored* example = stored + selection.storedRow(examples[i]) * size;
        if (std::is_same_v<Stored, float> && !info.rescaled) {
            std::copy_n(example, size, out);
        } else {
            treatInto(example, size, info, out);
        }
    }
}

} // namespace

Index Selection::count() const {
    if (!source) {
        return 0;
    }
    return rows ? std::ssize(*rows) : source->array.shape[0];
}

void Selection::narrowTo(const std::vector<Index>& examples) {
    std::vector<Index> kept(examples.size());
    std::ranges::transform(examples, kept.begin(), [&](Index i) { return storedRow(i); });
    rows = std::move(kept);
}

void gatherExamples(const Selection& selection, const FieldInfo& info,
                    std::span<const Index> examples, float* out) {
    withStoredNumbers(selection.source->array, [&](const auto* stored) {
        gatherFrom(stored, selection, info, examples, out);
    });
}

void treatInPlace(const FieldInfo& info, Index count, float* numbers) {
    treatInto(numbers, count, info, numbers);
}

} // namespace thaw
