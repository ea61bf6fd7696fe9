#include "core/data/selection.h"

#include <algorithm>

namespace thaw {

namespace {

/// Inner loops of a fixed length become vector code without a remainder loop of their own.
constexpr Index kLanes = 16;

template <typename Stored>
void scaleInto(const Stored* __restrict from, Index count, float scale, float* __restrict out) {
    Index i = 0;
    for (; i + kLanes <= count; i += kLanes) {
        for (Index lane = 0; lane < kLanes; ++lane) {
            out[i + lane] = static_cast<float>(from[i + lane]) * scale;
        }
    }
    for (; i < count; ++i) {
        out[i] = static_cast<float>(from[i]) * scale;
    }
}

/// `Step` is 1 where each number has its own statistics, and 0 where all share the first.
template <Index Step>
void standardizeRun(float* __restrict numbers, Index count, const float* __restrict mean,
                    const float* __restrict deviation) {
    Index i = 0;
    for (; i + kLanes <= count; i += kLanes) {
        for (Index lane = 0; lane < kLanes; ++lane) {
            const Index at = i + lane;
            numbers[at] = (numbers[at] - mean[at * Step]) / deviation[at * Step];
        }
    }
    for (; i < count; ++i) {
        numbers[i] = (numbers[i] - mean[i * Step]) / deviation[i * Step];
    }
}

void standardize(float* numbers, Index count, const FieldInfo& info) {
    const Index statistics = std::ssize(info.mean);
    const Index run = info.statisticRun;
    for (const float* end = numbers + count; numbers < end; numbers += statistics * run) {
        if (run == 1) {
            standardizeRun<1>(numbers, statistics, info.mean.data(), info.deviation.data());
            continue;
        }
        for (Index i = 0; i < statistics; ++i) {
            standardizeRun<0>(numbers + i * run, run, info.mean.data() + i,
                              info.deviation.data() + i);
        }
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
        scaleInto(stored + selection.storedRow(examples[i]) * size, size, info.scale, out);
        if (!info.mean.empty()) {
            standardize(out, size, info);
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
    const Array& array = selection.source->array;
    switch (array.storage) {
    case Array::Storage::Float:
        gatherFrom(array.floats.data(), selection, info, examples, out);
        break;
    case Array::Storage::Byte:
        gatherFrom(array.bytes.data(), selection, info, examples, out);
        break;
    case Array::Storage::SignedByte:
        gatherFrom(reinterpret_cast<const std::int8_t*>(array.bytes.data()), selection, info,
                   examples, out);
        break;
    }
}

} // namespace thaw
