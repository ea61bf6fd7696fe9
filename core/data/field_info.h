#pragma once

#include "core/base/shape.h"
#include "core/base/value.h"

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace thaw {

/// Stands in a mask for a pixel that no loss or measure counts.
constexpr float kVoidClass = -1;

/// The fingerprints of the examples that some weights have trained on, as seen_examples.h packs
/// them. Copies share the text, which takes a few bytes an example.
class SeenExamples {
public:
    SeenExamples() = default;
    explicit SeenExamples(std::string text)
        : m_text(std::make_shared<const std::string>(std::move(text))) {}

    std::string_view text() const { return m_text ? *m_text : std::string_view(); }
    bool operator==(const SeenExamples& other) const { return text() == other.text(); }

private:
    std::shared_ptr<const std::string> m_text;
};

/// What training has learnt of a column of its table.
struct ColumnInfo {
    enum class Kind { Numbers, Dates, Text, Labels, Unused };

    std::string heading;
    Kind kind = Kind::Numbers;
    Names values;                 ///< Of text: each has a 0-or-1 column.
    std::optional<double> median; ///< Fills the gaps among numbers and dates.
    std::string format;           ///< How those were written.

    /// How many of an example's numbers it gives.
    Index width() const {
        return kind == Kind::Text ? std::ssize(values) : kind == Kind::Unused ? 0 : 1;
    }

    bool operator==(const ColumnInfo&) const = default;
};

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
    double scale = 1;
    Names classNames;          ///< By class number. Empty if the data does not name them.
    Shape picture;             ///< Of an image: channels, height and width, whatever its `shape`.
    bool channelsLast = false; ///< Whether an image's numbers lie as height, width, channels.
    std::vector<double> mean;  ///< With `standardize`: one a column or channel.
    std::vector<double> deviation;
    Index statisticRun = 1; ///< Number i of an example uses `mean[i / statisticRun % mean.size()]`.
    int sampleRate = 0;     ///< Of sound.
    std::string hash;       ///< Of its training and validation examples.
    bool augmented = false; ///< Whether its training examples differ at each draw.
    bool singlePrecision = false;    ///< Whether statistics are taken and applied in float32.
    std::vector<ColumnInfo> columns; ///< Of a table.
    Names
        labelNames; ///< The classes before `class_names` or `keep_classes`, if those changed them.
    std::vector<double> levels; ///< Of masks without a palette: the colour of each class.
    /// What became of every file or row. A line that starts with "- " belongs to the one above.
    Names account;
    Names ignored;        ///< Of masks: the values and colours that are void.
    bool hasVoid = false; ///< Whether some of its numbers may be kVoidClass.
    /// Of the training examples of plain numbers, as the model gets them: one for each number of
    /// an example or, past 4,096, one for all.
    std::vector<double> least;
    std::vector<double> most;
    /// In the first field, for all of them: what weights have seen once they train on this data,
    /// with what they had seen before.
    SeenExamples seen;

    /// Fields that are drawn together have the same one. Empty for those that are not independent.
    std::string drawGroup() const;

    bool operator==(const FieldInfo&) const = default;
};

using DataInfo = std::vector<FieldInfo>;

/// For storing. `dataInfoFrom` throws on anything that `toValue` could not have made.
Value toValue(const DataInfo& info);
DataInfo dataInfoFrom(const Value& stored);

} // namespace thaw
