#include "core/data/given_fields.h"

#include "core/data/classes.h"
#include "core/data/column_kinds.h"
#include "core/data/folder_files.h"
#include "core/data/gaps.h"
#include "core/data/line_up.h"
#include "core/data/table_shelf.h"
#include "core/data/treatment.h"
#include "core/experiment/keys.h"
#include "core/experiment/paths.h"
#include "core/formats/file_names.h"
#include "core/formats/npz.h"

#include <algorithm>

namespace thaw {

namespace {

namespace fs = std::filesystem;

bool isFolderOrPattern(const fs::path& file) {
    std::error_code ignored;
    return is_directory(file, ignored) || isPattern(file);
}

bool isPictureInput(const Value& trained, const fs::path& file) {
    return isImageName(file) ||
           (isFolderOrPattern(file) && !isSoundName(file) && trained.find("samples") == nullptr);
}

/// The keys that read `file` in place of the field's own source.
Value inputKeys(const FieldSpec& field, const FieldInfo* trained, const fs::path& file) {
    Value keys;
    const auto take = [&](const char* source, Names names) {
        names.emplace_back("order");
        keys.set(source, file.string());
        for (const std::string& name : names) {
            if (const Value* given = field.source.find(name)) {
                keys.set(name, *given);
            }
        }
    };
    std::error_code ignored;
    const std::size_t colon = file.native().rfind(".npz:");
    if (colon != std::string::npos && !exists(file, ignored)) {
        keys.set("file", file.native().substr(0, colon + 4));
        keys.set("key", file.native().substr(colon + 5));
    } else if (isPictureInput(field.source, file) && field.source.find("masks") != nullptr) {
        take("masks", {"size", "ignore"});
    } else if (isPictureInput(field.source, file)) {
        take("images", {"size", "channels"});
        const Value* shape = field.source.find("shape");
        if (const Shape picture = shape != nullptr ? shape->asIntegers() : Shape();
            trained == nullptr && picture.size() == 3 && (picture[0] == 1 || picture[0] == 3)) {
            keys.set("channels", picture[0]);
            keys.set("size", exampleShape(picture));
        }
    } else if (isSoundName(file) || isFolderOrPattern(file)) {
        take("audio", {"samples", "sample_rate", "resampler"});
        if (keys.find("samples") == nullptr && trained != nullptr) {
            keys.set("samples", elementCount(trained->shape));
        }
    } else if (isTableFile(file)) {
        take("file", experimentKeys("field", {"table"}));
        // Another file may have more rows, and is found by its headings.
        if (const Value* own = field.source.find("file");
            own == nullptr || !equivalent(file, own->asString(), ignored)) {
            keys.erase("range");
        }
    } else {
        take("file", {});
        const Names arrays = isZip(file) ? npzKeys(file) : Names();
        const Value* key = field.source.find("key");
        for (const std::string& name : {field.name, key != nullptr ? key->asString() : ""}) {
            if (std::ranges::find(arrays, name) != arrays.end()) {
                keys.set("key", name);
            }
        }
    }
    return keys;
}

/// Lays the examples out as the training data was. Sequences may be of another length.
FieldInfo fittedTo(FieldInfo trained, const FieldSpec& field, Source& source) {
    Shape& shape = source.array.shape;
    const bool picture = source.kind == FieldInfo::Kind::Image;
    if (picture && trained.channelsLast && trained.picture[0] > 1) {
        fail(source.place, "field \"{}\" has its channels last; give it an array, not images",
             field.name);
    }
    if (shape == trained.shape && !shape.empty() && source.files.empty() &&
        source.sheetRows.empty()) {
        shape = withBatch(1, shape);
    }
    const Shape found = exampleShape(shape);
    const bool reshapes =
        picture || found.size() != trained.shape.size() ||
        (field.source.find("shape") != nullptr && field.source.find("generate") == nullptr);
    if (found == trained.shape ||
        (reshapes && elementCount(found) == elementCount(trained.shape))) {
        return trained;
    }
    const bool byColumn =
        trained.statisticRun == 1 && !found.empty() && found.back() == std::ssize(trained.mean);
    if (trained.mean.size() == 1) {
        trained.statisticRun = 1;
    } else if (!trained.mean.empty() && !byColumn) {
        fail(source.place, "field \"{}\" has examples of shape {}, found {}", field.name,
             shapeText(trained.shape), shapeText(found));
    }
    trained.shape = found;
    return trained;
}

/// The field as its keys alone describe it.
FieldInfo describedByKeys(const FieldSpec& field, const Source& source) {
    Value keys = field.source;
    if (keys.find("generate") == nullptr) {
        return describeField(field.name, keys, source);
    }
    // Generated numbers only hold the place of real ones, which need not have their size.
    const Value* shape = keys.find("shape");
    if (shape != nullptr &&
        (elementCount(shape->asIntegers()) != elementCount(exampleShape(source.array.shape)) ||
         shape->asIntegers().size() + 1 == source.array.shape.size())) {
        keys.erase("shape");
    }
    return describeField(field.name, keys, source);
}

class GivenLoader {
public:
    GivenLoader(const DataSpec& spec, const DataInfo& trained, Purpose purpose,
                const Progress& progress, int threads)
        : m_spec(spec), m_trained(trained), m_evaluating(purpose == Purpose::Evaluating),
          m_keepEnds(purpose == Purpose::MakingFiles), m_progress(progress), m_threads(threads) {}

    std::vector<Field> load(const std::vector<GivenInput>& inputs) && {
        for (const GivenInput& input : inputs) {
            // An experiment that is only run for its outputs need not declare its fields.
            const FieldSpec* declared = specOf(input.field);
            read(declared != nullptr ? *declared : FieldSpec{input.field}, input.file);
        }
        for (const FieldSpec& field : m_evaluating ? m_spec.train : std::vector<FieldSpec>()) {
            if (field.source.find("labels_of") == nullptr && loaded(field.name) == nullptr) {
                read(field, fileAlongWith(field, inputs));
            }
        }
        for (const FieldSpec& field : m_evaluating ? m_spec.train : std::vector<FieldSpec>()) {
            if (loaded(field.name) == nullptr) {
                add(field, labelsOfSource(
                               *loaded(field.source.at("labels_of").asString())->validation.source,
                               field.source, classesToFit(field), field.name));
            }
        }
        findIdentifiers();
        lineUpGroups();
        return std::move(m_fields);
    }

private:
    const FieldSpec* specOf(const std::string& name) const {
        const auto found = std::ranges::find(m_spec.train, name, &FieldSpec::name);
        return found != m_spec.train.end() ? &*found : nullptr;
    }

    const FieldInfo* trainedAs(const FieldSpec& field) const {
        const auto found = std::ranges::find(m_trained, field.name, &FieldInfo::name);
        return found != m_trained.end() ? &*found : nullptr;
    }

    const Field* loaded(const std::string& name) const {
        const auto found = std::ranges::find_if(
            m_fields, [&](const Field& field) { return field.info.name == name; });
        return found != m_fields.end() ? &*found : nullptr;
    }

    /// What was given for another field that read the same file in training.
    fs::path fileAlongWith(const FieldSpec& field, const std::vector<GivenInput>& inputs) const {
        const Value* own = pathOfField(field.source);
        for (const GivenInput& input : inputs) {
            const FieldSpec* other = specOf(input.field);
            const Value* path = other != nullptr ? pathOfField(other->source) : nullptr;
            if (own != nullptr && path != nullptr && *own == *path) {
                return input.file;
            }
        }
        fail({}, "the field \"{0}\" needs examples too; give them with --input {0}=FILE",
             field.name);
    }

    /// The training data's description, with the classes as its source numbered them.
    const FieldInfo* classesToFit(const FieldSpec& field) {
        const FieldInfo* trained = trainedAs(field);
        if (trained == nullptr || trained->labelNames.empty()) {
            return trained;
        }
        m_asRead = *trained;
        m_asRead.classNames = trained->labelNames;
        return &m_asRead;
    }

    void read(const FieldSpec& field, const fs::path& file) {
        add(field, readSource(inputKeys(field, trainedAs(field), file), field.name,
                              {.random = Random(0),
                               .training = classesToFit(field),
                               .learning = false,
                               .target = m_evaluating &&
                                         std::ranges::count(m_spec.targets, field.name) > 0,
                               .exact = wantsExactNumbers(field.source),
                               .borrowed = true,
                               .tables = &m_tables,
                               .keepSilence = !m_evaluating,
                               .keepEnds = m_keepEnds,
                               .threads = m_threads,
                               .progress = m_progress}));
    }

    void add(const FieldSpec& field, Source source) {
        const FieldInfo* trained = trainedAs(field);
        if (!m_evaluating && !source.lacking.empty()) {
            fail(source.place.in("row " + source.nameOf(source.lacking.front())),
                 "expected a label, found a gap");
        }
        if (const Value* kept = field.source.find("keep_classes");
            kept != nullptr && m_evaluating) {
            nameClasses(source, field.source, source.place);
            m_kept[field.name] = keepClasses(source, *kept, source.place);
        }
        FieldInfo info =
            trained != nullptr ? fittedTo(*trained, field, source) : describedByKeys(field, source);
        fillGaps(source, info);
        requireFiniteResults(info, source, source.place);
        Value keys;
        keys.locate(std::make_shared<std::string>(source.place.file), 0, field.name);
        m_fields.push_back(
            {std::move(info), keys, {}, {std::make_shared<Source>(std::move(source))}});
    }

    void findIdentifiers() {
        Names used;
        for (const FieldSpec& field : m_spec.train) {
            for (const char* key : {"columns", "labels"}) {
                if (const Value* names = field.source.find(key)) {
                    std::ranges::copy(names->asNames(), std::back_inserter(used));
                }
            }
        }
        for (const Field& field : m_fields) {
            for (const ColumnInfo& column : field.validation.source->columns) {
                used.push_back(column.kind != ColumnInfo::Kind::Unused ? column.heading : "");
            }
        }
        for (const Field& field : m_fields) {
            if (Source& source = *field.validation.source; source.table && !m_evaluating) {
                source.identifiers = identifyingColumns(*source.table, used);
            }
        }
    }

    void lineUpGroups() {
        std::map<std::string, std::vector<Field*>> groups;
        for (Field& field : m_fields) {
            const Value* alone = specOf(field.info.name) != nullptr
                                     ? specOf(field.info.name)->source.find("independent")
                                     : nullptr;
            field.info.independent |= alone != nullptr && alone->asBool();
            groups[field.info.drawGroup()].push_back(&field);
        }
        for (const auto& [name, group] : groups) {
            std::optional<ChosenRows> chosen;
            for (const Field* field : group) {
                if (m_kept.contains(field->info.name)) {
                    chosen = {field, m_kept.at(field->info.name)};
                }
            }
            lineUp(group, &Field::validation, chosen ? &*chosen : nullptr);
        }
        for (Field& field : m_fields) {
            field.info.validationCount = field.validation.count();
        }
    }

    const DataSpec& m_spec;
    const DataInfo& m_trained;
    bool m_evaluating;
    bool m_keepEnds;
    const Progress& m_progress;
    int m_threads;
    TableShelf m_tables;
    FieldInfo m_asRead;
    std::map<std::string, std::vector<bool>> m_kept;
    std::vector<Field> m_fields;
};

} // namespace

std::vector<Field> loadGivenFields(const DataSpec& spec, const DataInfo& trained,
                                   const std::vector<GivenInput>& inputs, Purpose purpose,
                                   const Progress& progress, int threads) {
    return GivenLoader(spec, trained, purpose, progress, threads).load(inputs);
}

} // namespace thaw
