#pragma once

#include "core/data/source.h"

#include <memory>
#include <span>

namespace thaw {

/// Some of a source's examples. Those held out by `validation_split` share their numbers with
/// the training examples.
struct Selection {
    std::shared_ptr<Source> source;         ///< Null if there are none.
    std::optional<std::vector<Index>> rows; ///< Absent: all of them, in order.

    Index count() const;
    Index storedRow(Index example) const {
        return rows ? (*rows)[static_cast<std::size_t>(example)] : example;
    }

    /// Keeps these of its examples.
    void narrowTo(const std::vector<Index>& examples);
};

/// Writes examples one after another, as `info` scales and standardises them. Allocates nothing.
void gatherExamples(const Selection& selection, const FieldInfo& info,
                    std::span<const Index> examples, float* out);

/// Does the same to the `count` numbers of one example as they are stored.
void treatInPlace(const FieldInfo& info, Index count, float* numbers);

/// Calls `use` with the first of an array's numbers, in the type that they are stored as.
template <typename Use>
void withStoredNumbers(const Array& array, Use use) {
    switch (array.storage) {
    case Array::Storage::Float:
        use(array.floats.data());
        break;
    case Array::Storage::Byte:
        use(array.bytes.data());
        break;
    case Array::Storage::SignedByte:
        use(reinterpret_cast<const std::int8_t*>(array.bytes.data()));
        break;
    case Array::Storage::Double:
        use(array.doubles.data());
        break;
    }
}

} // namespace thaw
