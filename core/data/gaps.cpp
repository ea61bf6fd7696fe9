#include "core/data/gaps.h"

#include "core/formats/cell_text.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace thaw {

namespace {

bool hasMedian(const ColumnInfo& column) {
    return column.kind == ColumnInfo::Kind::Numbers || column.kind == ColumnInfo::Kind::Dates;
}

template <typename Number>
std::optional<double> medianOf(const Number* column, const Selection& rows,
                               std::vector<Number>& spare) {
    const Index width = rows.source->array.shape[1];
    spare.clear();
    for (Index example = 0, count = rows.count(); example < count; ++example) {
        if (const Number number = column[rows.storedRow(example) * width]; !std::isnan(number)) {
            spare.push_back(number);
        }
    }
    if (spare.empty()) {
        return std::nullopt;
    }
    const auto upper = spare.begin() + std::ssize(spare) / 2;
    std::nth_element(spare.begin(), upper, spare.end());
    const Number lower = spare.size() % 2 == 0 ? *std::max_element(spare.begin(), upper) : *upper;
    return std::midpoint<double>(lower, *upper);
}

template <typename Number>
void fillGapsOfRow(Number* numbers, Index row, const Source& source,
                   const std::vector<ColumnInfo>& columns) {
    for (const ColumnInfo& column : columns) {
        if (hasMedian(column) && std::isnan(*numbers)) {
            if (!column.median) {
                fail(source.place.in(fmt::format("row {}, column {}", source.nameOf(row),
                                                 quotedCell(column.heading))),
                     "expected a number, found a gap, and training gave no median to fill it with");
            }
            *numbers = static_cast<Number>(*column.median);
        }
        numbers += column.width();
    }
}

} // namespace

void measureMedians(FieldInfo& info, const Selection& train, const Progress& progress) {
    const Array& array = train.source->array;
    std::vector<float> floats;
    std::vector<double> doubles;
    Index offset = 0;
    for (ColumnInfo& column : info.columns) {
        if (hasMedian(column)) {
            progress.report("Measuring " + info.name,
                            static_cast<double>(offset) / static_cast<double>(array.shape[1]));
            column.median = array.storage == Array::Storage::Double
                                ? medianOf(array.doubles.data() + offset, train, doubles)
                                : medianOf(array.floats.data() + offset, train, floats);
        }
        offset += column.width();
    }
}

void fillGaps(Source& source, const FieldInfo& info) {
    Array& array = source.array;
    for (const Index row : source.columns.empty() ? std::vector<Index>() : source.filled) {
        const Index first = row * array.shape[1];
        const auto& columns = info.columns.empty() ? source.columns : info.columns;
        array.storage == Array::Storage::Double
            ? fillGapsOfRow(array.doubles.data() + first, row, source, columns)
            : fillGapsOfRow(array.floats.data() + first, row, source, columns);
    }
}

} // namespace thaw
