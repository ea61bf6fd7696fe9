#include "core/data/hold_out.h"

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

} // namespace

void holdOut(const std::vector<Field*>& group, double share, const Field* stratum,
             const Random& random) {
    const std::vector<Index> bounds = unitBounds(group);
    const Index count = bounds.back();
    std::vector<Index> order(bounds.size() - 1);
    if (order.size() < 2) {
        fail(group.front()->place(), "\"validation_split\" needs at least two {}, found one",
             count > 1 ? "sound files, as it holds out whole files" : "examples");
    }
    fillShuffled(order, random);
    const auto sizeOf = [&](Index unit) { return bounds.begin()[unit + 1] - bounds.begin()[unit]; };
    std::vector<bool> held(static_cast<std::size_t>(count));
    for (std::vector<Index>& units : stratum != nullptr ? unitsByClass(*stratum, order, bounds)
                                                        : std::vector<std::vector<Index>>{order}) {
        Index size = 0;
        for (const Index unit : units) {
            size += sizeOf(unit);
        }
        units.pop_back(); // Something is always left to train on.
        const Index wanted = std::max<Index>(std::llround(share * static_cast<double>(size)), 1);
        Index heldCount = 0;
        const auto hold = [&](Index unit) {
            std::fill_n(held.begin() + bounds.begin()[unit], sizeOf(unit), true);
            heldCount += sizeOf(unit);
        };
        for (const Index unit : units) {
            // A long file is passed over if taking it would miss the share by more than leaving it.
            if (sizeOf(unit) < 2 * (wanted - heldCount)) {
                hold(unit);
            }
        }
        if (heldCount == 0 && !units.empty()) {
            hold(std::ranges::min(units, {}, sizeOf));
        }
    }
    if (stratum != nullptr && std::ranges::count(held, true) == 0) {
        fail(stratum->place(), "\"stratify\" needs a class with two examples, and each has one");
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
