#include "core/data/hold_out.h"

#include "core/base/text.h"
#include "core/data/account.h"
#include "core/data/sampler.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace thaw {

namespace {

/// Where each run of examples that must stay together starts, and then the number of examples.
std::vector<Index> unitBounds(const std::vector<Field*>& group) {
    const Index count = group.front()->train.count();
    const auto sound = std::ranges::find_if(
        group, [](const Field* field) { return !field->train.source->clips.empty(); });
    const auto unitOf = [&](Index example) {
        if (sound == group.end()) {
            return example;
        }
        const Selection& clips = (*sound)->train;
        return clips.source->clips[static_cast<std::size_t>(clips.storedRow(example))].file;
    };
    std::vector<Index> bounds{0};
    for (Index example = 1; example <= count; ++example) {
        if (example == count || unitOf(example) != unitOf(example - 1)) {
            bounds.push_back(example);
        }
    }
    return bounds;
}

/// The units by the class of their first example, each in the order given.
std::vector<std::vector<Index>> unitsByClass(const Field& stratum, const std::vector<Index>& order,
                                             const std::vector<Index>& bounds) {
    const Array& array = stratum.train.source->array;
    const Index size = elementCount(stratum.info.shape);
    std::map<std::vector<float>, std::vector<Index>> ofClass;
    const bool oneHot = stratum.info.columns.size() == 1;
    for (const Index unit : order) {
        std::vector<float> label;
        for (Index i = 0; i < size && (size == 1 || oneHot); ++i) {
            label.push_back(array.at(stratum.train.storedRow(bounds.begin()[unit]) * size + i));
        }
        if (label.empty() || label[0] != std::floor(label[0])) {
            fail(stratum.place(), "\"stratify\" needs one class for each example, found {}",
                 label.empty() ? "the shape " + shapeText(stratum.info.shape)
                               : fmt::format("{}", label[0]));
        }
        ofClass[label].push_back(unit);
    }
    std::vector<std::vector<Index>> classes;
    for (auto& entry : ofClass) {
        classes.push_back(std::move(entry.second));
    }
    return classes;
}

/// The examples whose flag is `wanted`.
std::vector<Index> examplesWhere(const std::vector<bool>& flags, bool wanted) {
    std::vector<Index> examples;
    for (Index example = 0; example < std::ssize(flags); ++example) {
        if (flags.begin()[example] == wanted) {
            examples.push_back(example);
        }
    }
    return examples;
}

} // namespace

std::vector<bool> holdOut(const std::vector<Field*>& group, double share, const Field* stratum,
                          const Random& random, const std::vector<bool>& seen, Overlap& overlap) {
    const std::vector<Index> bounds = unitBounds(group);
    const Index count = bounds.back();
    std::vector<Index> order(bounds.size() - 1);
    if (order.size() < 2) {
        fail(group.front()->place(), "\"validation_split\" needs at least two {}, found one",
             count > 1 ? "sound files, as it holds out whole files" : "examples");
    }
    fillShuffled(order, random);
    const auto sizeOf = [&](Index unit) { return bounds.begin()[unit + 1] - bounds.begin()[unit]; };
    const auto isSeen = [&](Index unit) { return seen.begin()[bounds.begin()[unit]]; };
    Index allWanted = 0;
    Index passedOver = 0;
    std::vector<bool> held(static_cast<std::size_t>(count));
    for (std::vector<Index>& units : stratum != nullptr ? unitsByClass(*stratum, order, bounds)
                                                        : std::vector<std::vector<Index>>{order}) {
        Index size = 0;
        for (const Index unit : units) {
            size += sizeOf(unit);
        }
        if (std::ranges::none_of(units, isSeen)) {
            units.pop_back(); // Something is always left to train on.
        }
        const Index wanted = std::max<Index>(std::llround(share * static_cast<double>(size)), 1);
        Index heldCount = 0;
        const auto hold = [&](Index unit) {
            std::fill_n(held.begin() + bounds.begin()[unit], sizeOf(unit), true);
            heldCount += sizeOf(unit);
        };
        for (const Index unit : units) {
            // A long file is passed over if taking it would miss the share by more than leaving it.
            if (sizeOf(unit) < 2 * (wanted - heldCount)) {
                isSeen(unit) ? void(++passedOver) : hold(unit);
            }
        }
        allWanted += size > 1 ? wanted : 0;
        std::erase_if(units, isSeen);
        if (heldCount == 0 && !units.empty()) {
            hold(std::ranges::min(units, {}, sizeOf));
        }
    }
    const Index taken = std::ranges::count(held, true);
    const Index unseen = std::ranges::count(seen, false);
    if (stratum != nullptr && allWanted == 0) {
        fail(stratum->place(), "\"stratify\" needs a class with two examples, and each has one");
    }
    if (unseen < count && (taken == 0 || (2 * taken < allWanted && 2 * unseen < allWanted))) {
        throw SeenByWeights(
            group.front()->place(),
            fmt::format("the kept weights have trained on {} of its {}, which leaves too few for "
                        "\"validation_split\"; name unseen ones under [data.validation], or start "
                        "without those weights",
                        grouped(count - unseen), countOfThings(count, "example")));
    }
    overlap.passedOver += passedOver;
    overlap.spare += unseen - allWanted;
    if (passedOver > 0) {
        group.front()->train.source->remarks.push_back(
            {"held out only examples that the kept weights have not trained on"});
    }
    for (Field* field : group) {
        field->validation = field->train;
        field->validation.narrowTo(examplesWhere(held, true));
        field->train.narrowTo(examplesWhere(held, false));
    }
    return held;
}

void leaveOutSeen(const std::vector<Field*>& group, const std::vector<bool>& seen) {
    const Index count = std::ranges::count(seen, true);
    if (count == 0) {
        return;
    }
    Source& source = *group.front()->validation.source;
    if (2 * count > std::ssize(seen)) {
        throw SeenByWeights(
            source.place,
            fmt::format("the kept weights have trained on {} of these {}; name unseen ones under "
                        "[data.validation], or start without those weights",
                        grouped(count), countOfThings(std::ssize(seen), "validation example")));
    }
    source.remarks.push_back({fmt::format("left out {} that the kept weights have trained on",
                                          countOfThings(count, "validation example")),
                              true});
    for (Field* field : group) {
        field->validation.narrowTo(examplesWhere(seen, false));
    }
}

} // namespace thaw
