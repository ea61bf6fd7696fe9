#pragma once

#include "core/data/source.h"

#include <memory>
#include <span>

namespace thaw {

/// Some of a source's examples. Those held out by `validation_split` share their numbers with
/// the training examples.
struct Selection {
    std::shared_ptr<const Source> source;   ///< Null if there are none.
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

} // namespace thaw
