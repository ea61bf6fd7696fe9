#pragma once

#include "core/base/value.h"
#include "core/tensor/shape.h"

#include <string>
#include <vector>

namespace thaw {

/// All that is known of a field but its numbers. A run stores it, and so opens without its data.
struct FieldInfo {
    enum class Kind { Numbers, Classes, Image, Sound };

    std::string name;
    Kind kind = Kind::Numbers;
    Shape shape; ///< Of one example.
    Index trainCount = 0;
    Index validationCount = 0;
    bool independent = false;
    bool rescaled = false; ///< By `scale` or `standardize`, and so unfit to be class numbers.
    Names classNames;
    std::vector<float> mean; ///< With `standardize`: one a column or channel.
    std::vector<float> deviation;
    int sampleRate = 0; ///< Of sound.
    std::string hash;   ///< Of its training and validation examples.

    bool operator==(const FieldInfo&) const = default;
};

using DataInfo = std::vector<FieldInfo>;

/// For storing. `dataInfoFrom` throws on anything that `toValue` could not have made.
Value toValue(const DataInfo& info);
DataInfo dataInfoFrom(const Value& stored);

} // namespace thaw
