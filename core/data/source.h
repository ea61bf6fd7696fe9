#pragma once

#include "core/base/progress.h"
#include "core/base/random.h"
#include "core/data/field_info.h"
#include "core/formats/array.h"

#include <span>

namespace thaw {

/// The examples that one field of one split reads, before `scale` and the like.
struct Source {
    Array array; ///< Its first axis counts examples.
    Place place; ///< The file or folder, or else the line of the experiment.
    FieldInfo::Kind kind = FieldInfo::Kind::Numbers;
    Names classNames;
    Floats classOfExample; ///< What `labels_of` gives. Empty if its examples have no classes.
    int sampleRate = 0;
    /// Of sound: the file of each clip, counted from 0. A file's clips are held out together.
    std::vector<Index> fileOfExample;
    /// Stands for generated numbers in the hash. Their last bits depend on the system's
    /// mathematical library, which must not keep a run from resuming on another machine.
    std::string recipe;
    Names notes;
};

/// What reading a source depends on, beside its own keys.
struct SourceContext {
    Random random; ///< For generators: differs by field and split.
    /// The training data's description, when reading examples that must agree with it.
    const FieldInfo* training = nullptr;
    int sampleRate = 0; ///< Of the sound read so far, so that all fields share one.
    Progress progress;
};

/// Which key says where a field comes from, such as "file". Checks that the others belong to it.
std::string sourceKey(const Value& field, std::string_view name);

/// Reads any field but one with `labels_of`. It has at least one example, and finite numbers.
Source readSource(const Value& field, std::string_view name, const SourceContext& context);

} // namespace thaw
