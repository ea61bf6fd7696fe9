#pragma once

#include "core/base/progress.h"
#include "core/base/random.h"
#include "core/data/field_info.h"
#include "core/experiment/data_spec.h"
#include "core/formats/array.h"

#include <vector>

namespace thaw {

/// The classes of some examples by name, before they have their numbers.
struct ExampleLabels {
    Names names;
    std::vector<Place> places; ///< Where each name was first found.
    Floats values;             ///< For each example, an index into `names`.
    std::string whyNone = "it is neither a folder nor generated points";
};

/// The examples that one field of one split reads, before `scale` and the like.
struct Source {
    struct Clip {
        Index file = 0;
        Index number = 0; ///< Among all that were cut.
    };

    Array array; ///< Its first axis counts examples.
    Place place; ///< The file or folder, or else the line of the experiment.
    FieldInfo::Kind kind = FieldInfo::Kind::Numbers;
    Names classNames;     ///< If its own numbers are classes.
    ExampleLabels labels; ///< What `labels_of` gives.
    int sampleRate = 0;
    std::vector<Clip> clips; ///< Of sound from files: one for each example.
    Index clipsCut = 0;      ///< Silent ones too.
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
    bool keepSilence = false;
    int threads = 0; ///< The most that may read a folder's files. 0: every core.
    Progress progress;
};

/// `field "x"`, at the line of its keys.
Place fieldPlace(const Value& keys, std::string_view name);

/// The keys that make a file a table, and say how to read it.
const Names& tableKeys();

/// Every key that some field takes.
Names allFieldKeys();

/// The keys that any field takes. They say what the model is given, and so hold for the
/// validation examples too.
const Names& treatmentKeys();

/// Which of the source keys a field has. Checks that its other keys belong to that one.
std::string sourceKey(const Value& field, std::string_view name);

/// Reads any field but one with `labels_of`. It has at least one example, and finite numbers.
Source readSource(const Value& field, std::string_view name, const SourceContext& context);

} // namespace thaw
