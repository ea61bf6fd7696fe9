#pragma once

#include "core/data/augmentation.h"
#include "core/data/seen_examples.h"
#include "core/data/selection.h"
#include "core/experiment/data_spec.h"

namespace thaw {

/// A field of an experiment with its examples.
struct Field {
    FieldInfo info;
    Value keys; ///< As written under `[data.train]`.
    Selection train;
    Selection validation;
    std::optional<Augmentation> augmentation;

    /// The line of the experiment, with the field's name.
    Place place() const;
};

/// Reads and checks every field. No example that is `seen` validates.
std::vector<Field> loadFields(const DataSpec& spec, const Progress& progress, int threads,
                              const SeenExamples& seen, Overlap& overlap);

} // namespace thaw
