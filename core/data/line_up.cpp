#include "core/data/line_up.h"

#include "core/base/text.h"
#include "core/data/account.h"
#include "core/data/pairing.h"

#include <algorithm>

namespace thaw {

namespace {

/// Leaves out of all the fields the examples whose stored row in `cause` is not `fit`.
void keepFit(const std::vector<Field*>& group, Selection Field::* side, const Field& cause,
             const std::vector<bool>& fit, bool forGaps) {
    const Selection& examples = cause.*side;
    const Index count = examples.count();
    std::vector<Index> kept;
    for (Index example = 0; example < count; ++example) {
        if (fit.begin()[examples.storedRow(example)]) {
            kept.push_back(example);
        }
    }
    if (kept.empty()) {
        fail(cause.place(), "{}",
             forGaps ? "it has a gap in every example"
                     : "no example has one of the classes in \"keep_classes\"");
    }
    for (Field* field : group) {
        (field->*side).narrowTo(kept);
        if (std::ssize(kept) < count && (field != &cause || !forGaps)) {
            (field->*side)
                .source->remarks.push_back({fmt::format(
                    "left out {} {} \"{}\"", countOfThings(count - std::ssize(kept), "example"),
                    forGaps ? "for a gap in" : "by the keep_classes of", cause.info.name)});
        }
    }
}

} // namespace

void lineUp(const std::vector<Field*>& group, Selection Field::* side, const ChosenRows* chosen) {
    pairByName(group, side);
    const Field& first = *group.front();
    for (const Field* field : group) {
        (field->*side).source->table.reset();
        if ((field->*side).count() != (first.*side).count()) {
            fail(field->place(),
                 "it has {} {}examples and \"{}\" has {}; fields that are drawn together need "
                 "as many, unless one has independent = true",
                 grouped((field->*side).count()),
                 side == &Field::train ? "training "
                 : field->train.source ? "validation "
                                       : "",
                 first.info.name, grouped((first.*side).count()));
        }
    }
    for (const Field* field : group) {
        if (const Source& source = *(field->*side).source; !source.lacking.empty()) {
            std::vector<bool> whole(static_cast<std::size_t>(source.array.shape[0]), true);
            for (const Index row : source.lacking) {
                whole.begin()[row] = false;
            }
            keepFit(group, side, *field, whole, true);
        }
    }
    if (chosen != nullptr) {
        keepFit(group, side, *chosen->field, chosen->rows, false);
    }
}

} // namespace thaw
