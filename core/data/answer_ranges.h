#pragma once

#include "core/data/data.h"

#include <map>
#include <set>

namespace thaw {

/// Looks out for numbers of a field that lie further outside the training examples' range than that
/// range is wide, as with another unit or a code for a gap.
class RangeWatch {
public:
    /// The field must outlive it.
    explicit RangeWatch(const FieldInfo& field);

    /// These examples, one after another. One may come twice.
    void see(std::span<const Index> rows, const float* values);

    /// One for each of the few columns that lie furthest out. `data` has the examples.
    Names warnings(const DataSpec& spec, const Data& data) const;

private:
    struct Far {
        double widths = 0;
        float value = 0;
        Index example = 0;
        Index number = 0; ///< Within the example.
        std::set<Index> examples;
    };

    const FieldInfo& m_field;
    Floats m_low; ///< For each number of an example. Empty if the range is not known.
    Floats m_high;
    std::map<std::size_t, Far> m_far; ///< By the field's ranges.
};

} // namespace thaw
