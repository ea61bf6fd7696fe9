#include "core/data/field.h"

#include "core/data/account.h"
#include "core/data/classes.h"
#include "core/data/gaps.h"
#include "core/data/hold_out.h"
#include "core/data/line_up.h"
#include "core/data/table_shelf.h"
#include "core/data/treatment.h"
#include "core/experiment/keys.h"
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
        } else if (array.storage == Array::Storage::Double) {
            hasher.addNumbers(std::span(array.doubles).subspan(first, size));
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
    for (const ColumnInfo& column : field.info.columns) {
        for (const std::string& value : column.values) {
            hasher.addText(value);
        }
    }
    addExamples(hasher, field.train);
    addExamples(hasher, field.validation);
    return hasher.digest();
}

class FieldLoader {
public:
    FieldLoader(const DataSpec& spec, const Progress& progress, int threads)
        : m_spec(spec), m_progress(progress), m_threads(threads) {}

    std::vector<Field> load(const SeenExamples& seen, Overlap& overlap) && {
        declareFields();
        const std::vector<Value> validationKeys = matchValidation();
        std::vector<Value> trainKeys;
        std::ranges::transform(m_fields, std::back_inserter(trainKeys), &Field::keys);
        readSplit(trainKeys, &Field::train);
        if (!validationKeys.empty()) {
            readSplit(validationKeys, &Field::validation);
        }
        SeenLedger ledger(seen);
        overlap.judged = ledger.isWhole();
        for (const auto& [name, group] : m_groups) {
            split(name, group, ledger, overlap);
            planAugmentation(group);
        }
        for (Field& field : m_fields) {
            finish(field);
        }
        if (!m_fields.empty()) {
            m_fields.front().info.seen = std::move(ledger).total();
        }
        return std::move(m_fields);
    }

private:
    using Side = Selection Field::*;

    std::size_t indexOf(const Value& name) const {
        return static_cast<std::size_t>(std::ranges::find(m_names, name.asChoice(m_names)) -
                                        m_names.begin());
    }

    /// The field by whose classes a group's examples are held out, if any.
    const Field* stratumOf(const std::string& group) const {
        const Field* field = m_spec.stratify ? &m_fields[indexOf(*m_spec.stratify)] : nullptr;
        return field != nullptr && field->info.drawGroup() == group ? field : nullptr;
    }

    /// Settles which examples of a group validate, and enters all in the ledger.
    void split(const std::string& name, const std::vector<Field*>& group, SeenLedger& ledger,
               Overlap& overlap) const {
        if (!m_spec.validation.empty()) {
            const Fingerprints named = fingerprintsOf(group, &Field::validation, m_spec.targets);
            leaveOutSeen(group, ledger.find(named));
            for (const std::uint64_t example : named) {
                ledger.add(example, true);
            }
        }
        const Fingerprints examples = fingerprintsOf(group, &Field::train, m_spec.targets);
        const std::vector<bool> seen = ledger.find(examples);
        overlap.seen += std::ranges::count(seen, true);
        const std::vector<bool> held =
            m_spec.validationSplit > 0
                ? holdOut(group, m_spec.validationSplit, stratumOf(name),
                          Random(m_spec.splitSeed).derive("validation").derive(name), seen, overlap)
                : std::vector<bool>(examples.size());
        for (std::size_t i = 0; i < examples.size(); ++i) {
            ledger.add(examples[i], held[i]);
        }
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
            Names inherited = experimentKeys("field", {""});
            const Value* file = keys.find("file");
            std::error_code ignored;
            if (file != nullptr && std::filesystem::exists(file->asString(), ignored) &&
                isTableFile(file->asString())) {
                inherited.insert(inherited.end(), {"missing", "match_case", "date", "encoding"});
                inherited.resize(inherited.size() + (keys.find("columns") == nullptr ? 1 : 0),
                                 "labels");
            } else if (keys.find("labels_of") != nullptr) {
                inherited.emplace_back("match_case");
            }
            for (const std::string& key : inherited) {
                if (field.keys.find(key) != nullptr && keys.find(key) == nullptr) {
                    keys.set(key, field.keys.at(key));
                }
            }
        }
        return all;
    }

    bool isTarget(std::size_t field) const {
        return std::ranges::count(m_spec.targets, m_names[field]) > 0;
    }

    /// The columns that targets take from the table of a field that is none.
    Names targetColumnsFor(std::size_t field, const std::vector<Value>& keys) const {
        const Value* file = keys[field].find("file");
        Names columns;
        for (std::size_t i = 0; i < keys.size() && file != nullptr && !isTarget(field); ++i) {
            for (const char* key : {"columns", "labels"}) {
                if (isTarget(i) && keys[i].find(key) != nullptr && keys[i].at("file") == *file) {
                    std::ranges::copy(keys[i].at(key).asNames(), std::back_inserter(columns));
                }
            }
        }
        return columns;
    }

    std::vector<Source> readSources(const std::vector<Value>& keys, bool training) {
        std::vector<Source> sources(m_fields.size());
        TableShelf tables;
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
                .learning = training,
                .target = isTarget(i),
                .exact = wantsExactNumbers(keys[i]),
                .borrowed = !training &&
                            std::ranges::find(m_spec.validation, m_names[i], &FieldSpec::name)
                                    ->source.find("encoding") == nullptr &&
                            keys[i].find("encoding") != nullptr,
                .targetColumns = targetColumnsFor(i, keys),
                .tables = &tables,
                .sampleRate = m_sampleRate,
                .threads = m_threads,
                .progress = m_progress};
            sources[i] = isDerived(i) ? labelsOfSource(sources[indexOf(keys[i].at("labels_of"))],
                                                       keys[i], context.training, m_names[i])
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
            const FieldInfo found = describeField(m_names[i], keys[i], sources[i]);
            training ? adopt(field.info, found) : requireAlike(field, found, keys[i]);
            if (training && field.info.classNames != m_asRead[i].classNames) {
                field.info.labelNames = m_asRead[i].classNames;
            }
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
            found.deviation != field.info.deviation || found.ignored != field.info.ignored ||
            wantsMeasuring(keys) != wantsMeasuring(field.keys) ||
            (kept != nullptr && (inherited == nullptr || *kept != *inherited))) {
            fail(place, "validation examples are scaled, standardized and chosen as the training "
                        "examples are; give those keys under [data.train]");
        }
    }

    void finish(Field& field) const {
        field.info.trainCount = field.train.count();
        field.info.validationCount = field.validation.count();
        measureMedians(field.info, field.train, m_progress);
        fillGaps(*field.train.source, field.info);
        if (wantsMeasuring(field.keys)) {
            measureStatistics(field.info, field.train, m_progress);
        }
        requireFiniteResults(field.info, *field.train.source, field.place());
        if (field.validation.source && field.validation.source != field.train.source) {
            fillGaps(*field.validation.source, field.info);
            requireFiniteResults(field.info, *field.validation.source, field.place());
        }
        measureRange(field.info, field.train);
        field.info.hash = hashOf(field);
        field.info.account = accountOf(field);
    }

    const DataSpec& m_spec;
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

std::vector<Field> loadFields(const DataSpec& spec, const Progress& progress, int threads,
                              const SeenExamples& seen, Overlap& overlap) {
    return FieldLoader(spec, progress, threads).load(seen, overlap);
}

} // namespace thaw
