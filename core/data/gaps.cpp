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

/// The median, if it lies from `least` to `most`. Only the numbers between those are sorted.
template <typename Number>
std::optional<double> medianBetween(const Number* column, const Selection& rows, Number least,
                                    Number most, std::vector<Number>& spare) {
    const Index width = rows.source->array.shape[1];
    const Index count = rows.count();
    spare.resize(static_cast<std::size_t>(count));
    Index known = 0;
    Index below = 0;
    Index kept = 0;
    for (Index example = 0; example < count; ++example) {
        const Number number = spare.begin()[kept] = column[rows.storedRow(example) * width];
        const auto under = static_cast<Index>(number < least);
        known += static_cast<Index>(!std::isnan(number));
        below += under;
        kept += static_cast<Index>(number <= most) - under;
    }
    if (known == 0 || (known - 1) / 2 < below || known / 2 >= below + kept) {
        return std::nullopt;
    }
    const auto upper = spare.begin() + (known / 2 - below);
    std::nth_element(spare.begin(), upper, spare.begin() + kept);
    const Number lower = known % 2 == 0 ? *std::max_element(spare.begin(), upper) : *upper;
    return std::midpoint<double>(lower, *upper);
}

template <typename Number>
std::optional<double> medianOf(const Number* column, const Selection& rows,
                               std::vector<Number>& spare) {
    // A sample of a long column shows about where its median is.
    constexpr std::uint64_t kSampled = 2000;
    const auto count = static_cast<std::uint64_t>(rows.count());
    std::vector<Number> sample;
    for (std::uint64_t i = 0; i < kSampled && count > 10 * kSampled; ++i) {
        const Index row = rows.storedRow(static_cast<Index>(Random(0).below(i, count)));
        if (const Number number = column[row * rows.source->array.shape[1]]; !std::isnan(number)) {
            sample.push_back(number);
        }
    }
    std::ranges::sort(sample);
    const std::optional<double> near =
        sample.empty() ? std::nullopt
                       : medianBetween(column, rows, sample[sample.size() * 9 / 20],
                                       sample[sample.size() * 11 / 20], spare);
    return near ? near : medianBetween<Number>(column, rows, -INFINITY, INFINITY, spare);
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
