#include "core/data/data.h"

#include "core/base/memory.h"
#include "core/data/account.h"
#include "core/data/field.h"

#include <algorithm>
#include <cmath>

namespace thaw {

struct Data::Fields {
    DataInfo info;
    std::vector<Field> fields;
    Names notes;
    bool loaded = false;
    Overlap overlap;
};

namespace {

void requireIndicesIn(const Selection& selection, const FieldInfo& info, Index count,
                      std::string_view user) {
    const Index size = elementCount(info.shape);
    const auto bound = static_cast<float>(std::min(count, kLargestExactIndex));
    for (Index example = 0, examples = selection.count(); example < examples; ++example) {
        const Index row = selection.storedRow(example);
        for (Index i = 0; i < size; ++i) {
            const float number = selection.source->array.at(row * size + i);
            if ((number >= 0 && number < bound && number == std::floor(number)) ||
                (info.hasVoid && number == kVoidClass)) {
                continue;
            }
            const Names& names = info.classNames;
            const bool named = number >= 0 && number < static_cast<float>(names.size());
            fail(selection.source->place,
                 "{} needs whole numbers from 0 to {} in field \"{}\", found {}{} at index {}{}",
                 user, count - 1, info.name, number,
                 named ? fmt::format(" (\"{}\")", names[static_cast<std::size_t>(number)]) : "",
                 row,
                 named ? fmt::format("; its {} classes are {}", names.size(), listNames(names, 12))
                       : "");
        }
    }
}

} // namespace

Data::Data(std::unique_ptr<Fields> fields) : m_fields(std::move(fields)) {}

Data::~Data() = default;

std::shared_ptr<const Data> Data::load(const DataSpec& spec, const Progress& progress, int threads,
                                       const SeenExamples& seen) {
    Overlap overlap;
    std::vector<Field> fields = loadFields(spec, progress, threads, seen, overlap);
    return of(std::move(fields), overlap);
}

std::shared_ptr<const Data> Data::given(const DataSpec& spec, const DataInfo& trained,
                                        const std::vector<GivenInput>& inputs, Purpose purpose,
                                        const Progress& progress, int threads) {
    std::vector<Field> fields = loadGivenFields(spec, trained, inputs, purpose, progress, threads);
    std::ranges::stable_sort(fields, {}, [&](const Field& field) {
        return std::ranges::find(spec.train, field.info.name, &FieldSpec::name);
    });
    for (Field& field : fields) {
        field.info.account = accountOf(field);
    }
    return of(std::move(fields));
}

std::shared_ptr<const Data> Data::of(std::vector<Field> fields, Overlap overlap) {
    auto all = std::make_unique<Fields>();
    all->overlap = overlap;
    all->fields = std::move(fields);
    for (const Field& field : all->fields) {
        all->info.push_back(field.info);
        for (const std::string& warning : warningsOf(field)) {
            if (std::ranges::count(all->notes, warning) == 0) {
                all->notes.push_back(warning);
            }
        }
    }
    all->loaded = true;
    return std::shared_ptr<const Data>(new Data(std::move(all)));
}

std::shared_ptr<const Data> Data::described(DataInfo info) {
    return std::shared_ptr<const Data>(new Data(std::make_unique<Fields>(Fields{std::move(info)})));
}

bool Data::loaded() const {
    return m_fields->loaded;
}

const DataInfo& Data::info() const {
    return m_fields->info;
}

const Names& Data::notes() const {
    return m_fields->notes;
}

const Overlap& Data::overlap() const {
    return m_fields->overlap;
}

void Data::gather(std::size_t field, Split split, std::span<const Index> rows, float* out) const {
    THAW_ASSERT(field < m_fields->fields.size());
    const Field& held = m_fields->fields[field];
    if (!rows.empty()) {
        gatherExamples(split == Split::Train ? held.train : held.validation, held.info, rows, out);
    }
}

void Data::gatherAugmented(std::size_t field, std::span<const Index> rows, const Random& random,
                           Index first, float* out) const {
    const Field& held = m_fields->fields[field];
    const Random ofGroup =
        random.derive(held.info.independent && held.info.pairedWith.empty() ? held.info.name
                                                                            : held.info.pairedWith);
    const Index size = elementCount(held.info.shape);
    for (const Index row : rows) {
        thaw::gatherAugmented(held, held.train.storedRow(row),
                              ofGroup.derive(static_cast<std::uint64_t>(first++)), out);
        out += size;
    }
}

std::string Data::exampleName(Split split, Index row) const {
    const auto side = split == Split::Train ? &Field::train : &Field::validation;
    const Selection& examples =
        *std::ranges::max_element(m_fields->fields, {},
                                  [&](const Field& field) {
                                      const Selection& own = field.*side;
                                      return std::tuple(own.count(), !own.source->files.empty(),
                                                        !own.source->sheetRows.empty());
                                  }).*
        side;
    return examples.source->nameOf(examples.storedRow(row));
}

double Data::clipsInFileOf(Index row) const {
    for (const Field& field : m_fields->fields) {
        if (const Source& source = *field.validation.source; !source.clips.empty()) {
            const Index file = source.originOf(field.validation.storedRow(row));
            return static_cast<double>(source.files.begin()[file].length) /
                   static_cast<double>(source.array.shape[1]);
        }
    }
    return INFINITY;
}

Shape Data::pictureSize(Index row) const {
    for (const Field& field : m_fields->fields) {
        const Selection& examples = field.validation;
        if (row < examples.count() && examples.source->kind == FieldInfo::Kind::Image &&
            !examples.source->files.empty()) {
            return examples.source->files.begin()[examples.storedRow(row)].size;
        }
    }
    return {};
}

std::vector<NamedTexts> Data::identifiers() const {
    std::vector<NamedTexts> columns;
    for (const Field& field : m_fields->fields) {
        const Selection& examples = field.validation;
        for (std::size_t i = 0; examples.source && i < examples.source->identifiers.size(); ++i) {
            const auto& [heading, cells] = examples.source->identifiers[i];
            if (std::ranges::count(columns, heading, &NamedTexts::first) == 0) {
                Names& own = columns.emplace_back(heading, Names()).second;
                for (Index example = 0; example < examples.count(); ++example) {
                    own.push_back(cells.begin()[examples.storedRow(example)]);
                }
            }
        }
    }
    return columns;
}

void Data::requireIndices(std::size_t field, Index count, std::string_view user) const {
    if (!loaded()) {
        return;
    }
    const Field& held = m_fields->fields.at(field);
    if (held.info.rescaled) {
        fail(held.place(),
             "{} reads it as class numbers or indices, which cannot be scaled or "
             "standardized",
             user);
    }
    requireIndicesIn(held.train, held.info, count, user);
    requireIndicesIn(held.validation, held.info, count, user);
}

TensorMap Data::examples(Split split, Index first, Index count) const {
    TensorMap tensors;
    for (std::size_t field = 0; field < m_fields->fields.size(); ++field) {
        const FieldInfo& about = info()[field];
        const Index length = split == Split::Train ? about.trainCount : about.validationCount;
        if (length == 0) {
            continue;
        }
        std::vector<Index> rows;
        for (Index i = 0; i < count; ++i) {
            rows.push_back(((first + i) % length + length) % length);
        }
        requireMemory(static_cast<double>(elementCount(withBatch(count, about.shape))) *
                          sizeof(float),
                      {}, fmt::format("the examples of field \"{}\"", about.name));
        Tensor& tensor = tensors[about.name] = Tensor::zeros(withBatch(count, about.shape));
        gather(field, split, rows, tensor.data());
    }
    return tensors;
}

} // namespace thaw
