#include "core/data/hold_out.h"

#include "core/data/sampler.h"

#include <algorithm>
#include <cmath>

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

} // namespace

void holdOut(const std::vector<Field*>& group, double share, const Random& random) {
    const std::vector<Index> bounds = unitBounds(group);
    const Index count = bounds.back();
    std::vector<Index> order(bounds.size() - 1);
    if (order.size() < 2) {
        fail(group.front()->place(), "\"validation_split\" needs at least two {}, found one",
             count > 1 ? "sound files, as it holds out whole files" : "examples");
    }
    fillShuffled(order, random);
    order.pop_back(); // Something is always left to train on.

    const Index wanted = std::max<Index>(std::llround(share * static_cast<double>(count)), 1);
    const auto sizeOf = [&](Index unit) { return bounds.begin()[unit + 1] - bounds.begin()[unit]; };
    std::vector<bool> held(static_cast<std::size_t>(count));
    Index heldCount = 0;
    const auto hold = [&](Index unit) {
        std::fill_n(held.begin() + bounds.begin()[unit], sizeOf(unit), true);
        heldCount += sizeOf(unit);
    };
    for (const Index unit : order) {
        // A long file is passed over if taking it would miss the share by more than leaving it.
        if (sizeOf(unit) < 2 * (wanted - heldCount)) {
            hold(unit);
        }
    }
    if (heldCount == 0) {
        hold(std::ranges::min(order, {}, sizeOf));
    }

    std::vector<Index> train;
    std::vector<Index> validation;
    for (Index example = 0; example < count; ++example) {
        (held[static_cast<std::size_t>(example)] ? validation : train).push_back(example);
    }
    for (Field* field : group) {
        field->validation = field->train;
        field->validation.narrowTo(validation);
        field->train.narrowTo(train);
    }
}

} // namespace thaw
