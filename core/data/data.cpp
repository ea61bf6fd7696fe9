#include "core/data/data.h"

#include "core/data/field.h"

#include <cmath>

namespace thaw {

struct Data::Fields {
    DataInfo info;
    std::vector<Field> fields;
    Names notes;
    bool loaded = false;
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
            if (number >= 0 && number < bound && number == std::floor(number)) {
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

std::shared_ptr<const Data> Data::load(const DataSpec& spec, const Progress& progress,
                                       int threads) {
    auto all = std::make_unique<Fields>();
    all->fields = loadFields(spec, all->notes, progress, threads);
    for (const Field& field : all->fields) {
        all->info.push_back(field.info);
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

void Data::gather(std::size_t field, Split split, std::span<const Index> rows, float* out) const {
    THAW_ASSERT(field < m_fields->fields.size());
    const Field& held = m_fields->fields[field];
    if (!rows.empty()) {
        gatherExamples(split == Split::Train ? held.train : held.validation, held.info, rows, out);
    }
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
        Tensor& tensor = tensors[about.name] = Tensor::zeros(withBatch(count, about.shape));
        gather(field, split, rows, tensor.data());
    }
    return tensors;
}

} // namespace thaw
