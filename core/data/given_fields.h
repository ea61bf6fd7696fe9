#pragma once

#include "core/base/progress.h"
#include "core/data/field_info.h"
#include "core/experiment/data_spec.h"

#include <filesystem>

namespace thaw {

struct Field;

/// New examples for a field: an array, a table, or an image or a sound or a folder of them.
struct GivenInput {
    std::string field;
    std::filesystem::path file;
};

enum class Purpose {
    Predicting,  ///< Every example is kept.
    MakingFiles, ///< So is the end of a sound that fills no clip, if the answers are sound too.
    Evaluating,  ///< The other fields of the same table or folder come too, as in validation.
};

/// Reads files as the validation examples of their fields, treated as the training data was: the
/// same columns, image size, shape, scale and statistics. `trained` describes that data. A field
/// that it lacks is treated by its keys alone.
std::vector<Field> loadGivenFields(const DataSpec& spec, const DataInfo& trained,
                                   const std::vector<GivenInput>& inputs, Purpose purpose,
                                   const Progress& progress, int threads);

} // namespace thaw
