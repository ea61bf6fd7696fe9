#pragma once

#include "core/base/shape.h"
#include "core/base/value.h"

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
    std::string pairedWith; ///< The independent field whose rows this one shares, if any.
    bool rescaled = false;  ///< By `scale` or `standardize`, and so unfit to be class numbers.
    float scale = 1;
    Names classNames;          ///< By class number. Empty if the data does not name them.
    Shape picture;             ///< Of an image: channels, height and width, whatever its `shape`.
    bool channelsLast = false; ///< Whether an image's numbers lie as height, width, channels.
    std::vector<float> mean;   ///< With `standardize`: one a column or channel.
    std::vector<float> deviation;
    Index statisticRun = 1; ///< Number i of an example uses `mean[i / statisticRun % mean.size()]`.
    int sampleRate = 0;     ///< Of sound.
    std::string hash;       ///< Of its training and validation examples.

    /// Fields that are drawn together have the same one. Empty for those that are not independent.
    std::string drawGroup() const;

    bool operator==(const FieldInfo&) const = default;
};

using DataInfo = std::vector<FieldInfo>;

/// For storing. `dataInfoFrom` throws on anything that `toValue` could not have made.
Value toValue(const DataInfo& info);
DataInfo dataInfoFrom(const Value& stored);

} // namespace thaw
