#pragma once

#include "core/base/progress.h"
#include "core/data/field_info.h"
#include "core/experiment/experiment.h"

#include <memory>
#include <optional>

// Weights that are kept keep their split: no example that they trained on is ever held out.

namespace thaw {

class Data;

/// Which examples some weights have trained on.
struct KeptSplit {
    struct Field {
        std::string hash;
        Index count = 0;
        Value source; ///< Empty from a weights file, which tells nobody the user's paths.
    };

    Value keys; ///< Those of `[training]` that decide what is held out.
    std::vector<Field> fields;
};

/// Of the weights of an experiment's `document` after `stepsDone`. Nothing if they are untrained.
std::optional<KeptSplit> splitOf(const Value& document, const DataInfo& data,
                                 std::int64_t stepsDone);

/// For the metadata of a weights file.
constexpr const char* kSplitKey = "thaw.split";
std::string splitText(const KeptSplit& split);

/// Loads the data of an experiment that starts from weights with the split `adopted`, or else from
/// the weights or checkpoint that it names. Writes their `split_seed` into the experiment, and
/// throws if it could still hold out an example that they trained on.
std::shared_ptr<const Data> loadKeepingSplit(Experiment& experiment, const Progress& progress,
                                             int threads, std::optional<KeptSplit> adopted = {});

} // namespace thaw
