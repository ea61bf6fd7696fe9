#include "core/data/field.h"

#include "core/data/classes.h"
#include "core/data/hold_out.h"
#include "core/data/line_up.h"
#include "core/data/treatment.h"
#include "core/formats/hash.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace thaw {

namespace {

void addExamples(Hasher& hasher, const Selection& examples) {
    hasher.addText(std::to_string(examples.count()));
    if (!examples.source) {
        return;
    }
    if (!examples.source->recipe.empty()) {
        hasher.addText(examples.source->recipe);
        return;
    }
    const Array& array = examples.source->array;
    const auto size = static_cast<std::size_t>(elementCount(exampleShape(array.shape)));
    hasher.addText(array.storage == Array::Storage::SignedByte ? "signed" : "");
    for (Index example = 0, count = examples.count(); example < count; ++example) {
        const std::size_t first = static_cast<std::size_t>(examples.storedRow(example)) * size;
        if (array.storage == Array::Storage::Float) {
            hasher.addNumbers(std::span(array.floats).subspan(first, size));
        } else {
            hasher.addNumbers(std::span(array.bytes).subspan(first, size));
        }
    }
}

std::string hashOf(const Field& field) {
    Hasher hasher;
    hasher.addText(shapeText(field.info.shape));
    for (const std::string& name : field.info.classNames) {
        hasher.addText(name);
    }
    addExamples(hasher, field.train);
    addExamples(hasher, field.validation);
    return hasher.digest();
}

class FieldLoader {
public:
    FieldLoader(const DataSpec& spec, Names& notes, const Progress& progress, int threads)
        : m_spec(spec), m_notes(notes), m_progress(progress), m_threads(threads) {}

    std::vector<Field> load() && {
        declareFields();
        const std::vector<Value> validationKeys = matchValidation();
        std::vector<Value> trainKeys;
        std::ranges::transform(m_fields, std::back_inserter(trainKeys), &Field::keys);
        readSplit(trainKeys, &Field::train);
        if (!validationKeys.empty()) {
            readSplit(validationKeys, &Field::validation);
        } else if (m_spec.validationSplit > 0) {
            for (const auto& [name, group] : m_groups) {
                holdOut(group, m_spec.validationSplit,
                        Random(m_spec.splitSeed).derive("validation").derive(name));
            }
        }
        for (Field& field : m_fields) {
            finish(field);
        }
        return std::move(m_fields);
    }

private:
    using Side = Selection Field::*;

    std::size_t indexOf(const Value& name) const {
        return static_cast<std::size_t>(std::ranges::find(m_names, name.asChoice(m_names)) -
                                        m_names.begin());
    }

    /// The field whose rows this one must share, if it names one.
    static const Value* leaderOf(const Value& keys) {
        const Value* paired = keys.find("paired_with");
        return paired != nullptr ? paired : keys.find("labels_of");
    }

    void declareFields() {
        for (const FieldSpec& field : m_spec.train) {
            sourceKey(field.source, field.name);
            m_names.push_back(field.name);
            m_fields.push_back({{.name = field.name}, field.source});
        }
        for (Field& field : m_fields) {
            const Field* leader = &field;
            for (std::size_t hops = 0; const Value* next = leaderOf(leader->keys); ++hops) {
                if (hops == m_fields.size()) {
                    fail(field.place(), "\"{}\" leads round in a circle", next->key());
                }
                leader = &m_fields[indexOf(*next)];
            }
            const Value* flag = leader->keys.find("independent");
            field.info.independent = flag != nullptr && flag->asBool();
            const Value* own = field.keys.find("independent");
            if (own != nullptr && own->asBool() != field.info.independent) {
                fail(field.place(),
                     "it is drawn with \"{}\", so only that field can say whether "
                     "they are independent",
                     leader->info.name);
            }
            if (field.info.independent && leader != &field) {
                field.info.pairedWith = leader->info.name;
            }
            m_groups[field.info.drawGroup()].push_back(&field);
        }
    }

    /// The keys of the validation fields, in the order of the training fields.
    std::vector<Value> matchValidation() const {
        if (m_spec.validation.empty()) {
            return {};
        }
        if (m_spec.validationSplit > 0) {
            fail(m_spec.place, "give either [data.validation] or \"validation_split\", not both");
        }
        for (const FieldSpec& field : m_spec.validation) {
            if (std::ranges::find(m_names, field.name) == m_names.end()) {
                fail(field.source.place(), "[data.train] has no field \"{}\"{}", field.name,
                     didYouMean(field.name, m_names));
            }
            sourceKey(field.source, field.name);
        }
        std::vector<Value> all;
        for (const Field& field : m_fields) {
            const auto match =
                std::ranges::find(m_spec.validation, field.info.name, &FieldSpec::name);
            if (match == m_spec.validation.end()) {
                fail(m_spec.validation.front().source.place(),
                     "[data.validation] lacks the field \"{}\"", field.info.name);
            }
            Value& keys = all.emplace_back(match->source);
            for (const std::string& key : treatmentKeys()) {
                const Value* inherited = field.keys.find(key);
                if (inherited != nullptr && keys.find(key) == nullptr) {
                    keys.set(key, *inherited);
                }
            }
        }
        return all;
    }

    Source labelsOf(const Value& keys, std::size_t field, const std::vector<Source>& sources,
                    const FieldInfo* training) const {
        const Value& name = keys.at("labels_of");
        const Source& owner = sources[indexOf(name)];
        if (owner.labels.values.empty()) {
            fail(fieldPlace(keys, m_names[field]), "\"{}\" has no classes: {}", name.asString(),
                 owner.labels.whyNone);
        }
        Source source = classSource(owner.labels, training, owner.place);
        source.clips = owner.clips;
        source.clipsCut = owner.clipsCut;
        return source;
    }

    std::vector<Source> readSources(const std::vector<Value>& keys, bool training) {
        std::vector<Source> sources(m_fields.size());
        m_asRead.resize(m_fields.size());
        std::vector<std::size_t> order(m_fields.size());
        std::iota(order.begin(), order.end(), 0);
        const auto isDerived = [&](std::size_t i) { return keys[i].find("labels_of") != nullptr; };
        std::ranges::stable_sort(order, {}, isDerived);
        for (const std::size_t i : order) {
            const Value* seed = keys[i].find("seed");
            const Random random(seed != nullptr ? static_cast<std::uint64_t>(seed->asInteger(0))
                                                : m_spec.seed);
            const SourceContext context{
                .random = random.derive(training ? "train" : "held").derive(m_names[i]),
                .training = training ? nullptr : &m_asRead[i],
                .sampleRate = m_sampleRate,
                .threads = m_threads,
                .progress = m_progress};
            sources[i] = isDerived(i) ? labelsOf(keys[i], i, sources, context.training)
                                      : readSource(keys[i], m_names[i], context);
            m_sampleRate = m_sampleRate != 0 ? m_sampleRate : sources[i].sampleRate;
            if (training) {
                m_asRead[i] = describeField(m_names[i], keys[i], sources[i]);
            }
        }
        return sources;
    }

    void readSplit(const std::vector<Value>& keys, Side side) {
        const bool training = side == &Field::train;
        std::vector<Source> sources = readSources(keys, training);
        std::map<std::string, ChosenRows> keptOfGroup;
        for (std::size_t i = 0; i < keys.size(); ++i) {
            Field& field = m_fields[i];
            const Place place = fieldPlace(keys[i], m_names[i]);
            nameClasses(sources[i], keys[i], place);
            if (const Value* kept = keys[i].find("keep_classes")) {
                if (!keptOfGroup
                         .emplace(field.info.drawGroup(),
                                  ChosenRows{&field, keepClasses(sources[i], *kept, place)})
                         .second) {
                    fail(place, "only one of the fields drawn together can have \"keep_classes\"");
                }
            }
            for (const std::string& note : sources[i].notes) {
                m_notes.push_back(fmt::format("{}: {}", sources[i].place.text(), note));
            }
            const FieldInfo found = describeField(m_names[i], keys[i], sources[i]);
            training ? adopt(field.info, found) : requireAlike(field, found, keys[i]);
            (field.*side).source = std::make_shared<Source>(std::move(sources[i]));
        }
        for (const auto& [name, group] : m_groups) {
            const auto kept = keptOfGroup.find(name);
            lineUp(group, side, kept != keptOfGroup.end() ? &kept->second : nullptr);
        }
    }

    static void adopt(FieldInfo& info, FieldInfo found) {
        found.independent = info.independent;
        found.pairedWith = info.pairedWith;
        info = std::move(found);
    }

    static void requireAlike(const Field& field, const FieldInfo& found, const Value& keys) {
        const Place place = fieldPlace(keys, field.info.name);
        if (found.shape != field.info.shape) {
            fail(place, "expected validation examples of shape {} as in training, found {}",
                 shapeText(field.info.shape), shapeText(found.shape));
        }
        const Value* inherited = field.keys.find("keep_classes");
        const Value* kept = keys.find("keep_classes");
        if (found.scale != field.info.scale || found.mean != field.info.mean ||
            found.deviation != field.info.deviation ||
            wantsMeasuring(keys) != wantsMeasuring(field.keys) ||
            (kept != nullptr && (inherited == nullptr || *kept != *inherited))) {
            fail(place, "validation examples are scaled, standardized and chosen as the training "
                        "examples are; give those keys under [data.train]");
        }
    }

    void finish(Field& field) const {
        field.info.trainCount = field.train.count();
        field.info.validationCount = field.validation.count();
        if (wantsMeasuring(field.keys)) {
            measureStatistics(field.info, field.train, m_progress);
        }
        requireFiniteResults(field.info, *field.train.source, field.place());
        if (field.validation.source && field.validation.source != field.train.source) {
            requireFiniteResults(field.info, *field.validation.source, field.place());
        }
        field.info.hash = hashOf(field);
    }

    const DataSpec& m_spec;
    Names& m_notes;
    const Progress& m_progress;
    int m_threads;
    Names m_names;
    std::vector<Field> m_fields;
    std::map<std::string, std::vector<Field*>> m_groups;
    DataInfo m_asRead; ///< The training fields before their classes are renamed or left out.
    int m_sampleRate = 0;
};

} // namespace

Place Field::place() const {
    return fieldPlace(keys, info.name);
}

std::vector<Field> loadFields(const DataSpec& spec, Names& notes, const Progress& progress,
                              int threads) {
    return FieldLoader(spec, notes, progress, threads).load();
}

} // namespace thaw
