#include "core/data/line_up.h"

#include "core/base/text.h"

#include <algorithm>

namespace thaw {

namespace {

/// Folders of sound that are drawn together, such as a noisy and a clean one, stay in step only
/// if a clip that is silent in one is left out of all.
void alignClips(const std::vector<Selection*>& sounds) {
    const auto cutAlike = [&](const Selection* sound) {
        return sound->source->clipsCut == sounds.front()->source->clipsCut;
    };
    if (sounds.size() < 2 || !std::ranges::all_of(sounds, cutAlike)) {
        return;
    }
    std::vector<std::size_t> audibleIn(static_cast<std::size_t>(sounds.front()->source->clipsCut));
    for (const Selection* sound : sounds) {
        for (const Source::Clip& clip : sound->source->clips) {
            ++audibleIn.begin()[clip.number];
        }
    }
    for (Selection* sound : sounds) {
        std::vector<Index> kept;
        for (Index i = 0; i < sound->count(); ++i) {
            if (audibleIn.begin()[sound->source->clips.begin()[i].number] == sounds.size()) {
                kept.push_back(i);
            }
        }
        if (kept.empty()) {
            fail(sound->source->place, "each clip is silent in it or in a field drawn with it");
        }
        sound->narrowTo(kept);
    }
}

} // namespace

void lineUp(const std::vector<Field*>& group, Selection Field::* side, const ChosenRows* chosen) {
    std::vector<Selection*> sounds;
    for (Field* field : group) {
        if ((field->*side).source->clipsCut > 0) {
            sounds.push_back(&(field->*side));
        }
    }
    alignClips(sounds);
    const Field& first = *group.front();
    for (const Field* field : group) {
        if ((field->*side).count() != (first.*side).count()) {
            fail(field->place(),
                 "it has {} {} examples and \"{}\" has {}; fields that are drawn together need "
                 "as many, unless one has independent = true",
                 grouped((field->*side).count()), side == &Field::train ? "training" : "validation",
                 first.info.name, grouped((first.*side).count()));
        }
    }
    if (chosen == nullptr) {
        return;
    }
    const Selection& labels = chosen->field->*side;
    std::vector<Index> kept;
    for (Index example = 0; example < labels.count(); ++example) {
        if (chosen->rows.begin()[labels.storedRow(example)]) {
            kept.push_back(example);
        }
    }
    if (kept.empty()) {
        fail(chosen->field->place(), "no example has one of the classes in \"keep_classes\"");
    }
    for (Field* field : group) {
        (field->*side).narrowTo(kept);
    }
}

} // namespace thaw
