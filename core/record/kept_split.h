#pragma once

#include "core/data/field_info.h"
#include "core/experiment/experiment.h"

#include <optional>

// Weights that are kept keep their split: no example that they trained on is ever held out.

namespace thaw {

/// Which examples some weights have trained on.
struct KeptSplit {
    struct Field {
        std::string hash;
        Index count = 0;
        Value source; ///< Empty from a weights file, which tells nobody the user's paths.
        Shape shape;
    };

    Value keys; ///< Those of `[training]` that decide what is held out.
    std::vector<Field> fields;
    SeenExamples seen; ///< Empty from formats 1 and 2.
    Value document;    ///< Of their experiment. Empty from a weights file.
};

/// Of the weights of an experiment's `document` after `stepsDone`. Nothing if they are untrained.
std::optional<KeptSplit> splitOf(const Value& document, const DataInfo& data,
                                 std::int64_t stepsDone);

/// For the metadata of a weights file.
constexpr const char* kSplitKey = "thaw.split";
std::string splitText(const KeptSplit& split);

/// Of the weights in a weights file or a checkpoint, if it says.
std::optional<KeptSplit> splitOfFile(const std::filesystem::path& file);

/// The keys of an experiment's `document` that decide what is held out, with their defaults.
Value splitKeysOf(const Value& document);

} // namespace thaw
