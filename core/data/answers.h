#pragma once

#include "core/base/files.h"
#include "core/base/tensor.h"
#include "core/data/field_info.h"
#include "core/experiment/experiment.h"

#include <filesystem>
#include <functional>

namespace thaw {

/// What a layer's numbers stand for, by the loss that trains them.
struct OutputMeaning {
    enum class Kind { Numbers, Classes, TwoClasses };

    Kind kind = Kind::Numbers;
    /// Whether a softmax or a sigmoid has been applied already. Only the model's graph can tell:
    /// see `meaningsOfLosses` and `predict`.
    bool probabilities = false;
    std::string target; ///< The field that they are compared with, if any.
    Index axis = -1;    ///< Of the classes.

    /// Absent unless the classes have an axis of their own.
    std::optional<Index> classAxis() const {
        return kind == Kind::Classes ? std::optional(axis) : std::nullopt;
    }
};

/// What the prediction of one loss means.
OutputMeaning meaningForLoss(const Experiment& experiment, const LossSpec& loss);

/// What a layer or a submodel gives.
OutputMeaning meaningOfOutput(const Experiment& experiment, const std::string& output);

/// Whether the experiment gives that field a `scale`, `standardize`, `mean` or `std`.
bool isGivenUnits(const DataSpec& spec, const std::string& field);

/// Undoes those keys of the field `target`, if it has any, in numbers that are of it or predict it.
void restoreUnits(Tensor& output, const DataSpec& spec, const FieldInfo& target);

/// The probability of each class, on the last axis. The other axes keep their order.
Tensor probabilitiesOf(const Tensor& output, const OutputMeaning& meaning);

/// A classifier's answer for one example, or for one of its pixels or places.
struct Verdict {
    Index answered = 0;
    float confidence = 0;
    Index expected = -1; ///< -1 if the target is void, or none was given.
    float shareOfExpected = 0;
};

/// From the result of `probabilitiesOf`. `target` has class numbers, or else probabilities, whose
/// likeliest class is the right one.
std::vector<Verdict> verdictsOf(const Tensor& probabilities, const OutputMeaning& meaning,
                                const Tensor* target = nullptr);

/// `count` of them: the field's own, and then numbers.
Names namesOfClasses(const DataInfo& data, const std::string& target, Index count);

/// A model's output for some examples.
struct Answers {
    enum class Form { Numbers, Images, Masks, Sound };

    std::string layer;
    Tensor numbers;
    Names examples;       ///< The name of each, or none.
    Names classes;        ///< Of a classifier of whole examples.
    Tensor probabilities; ///< Examples, or their pixels, by those classes.
    /// The heading and cells of each column that tells the examples of a table apart.
    std::vector<std::pair<std::string, Names>> identifiers;
    Names warnings;

    /// Gives an example of the first input that holds images, in its own units. May be empty.
    std::function<Tensor(Index example)> seen;
    FieldInfo seenField; ///< Which that is.

    Form form = Form::Numbers; ///< That of its target.
    Shape picture;             ///< Of images and masks: channels, height and width.
    float white = 1;           ///< Of images.
    std::vector<double>
        levels;               ///< Of masks: the training masks' colours, unless they had palettes.
    std::vector<Shape> sizes; ///< Of masks: for each example, that of its image, or none.
    int sampleRate = 0;       ///< Of sound.
    std::vector<double> lengths; ///< For each example: how many clips long its file is.
};

/// Throws unless the file's ending is .npy, .csv or .safetensors.
void checkPredictionFile(const std::filesystem::path& file);

/// Atomically. Only a CSV has more than the numbers.
void writeAnswers(const std::filesystem::path& file, const Answers& answers,
                  Readers readers = Readers::all);

/// A name as a cell of a CSV. A number stays one, and no other name can start a formula.
std::string nameAsCell(const std::string& name);

} // namespace thaw
