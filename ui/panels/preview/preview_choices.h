#pragma once

#include "core/data/field_info.h"
#include "core/experiment/experiment.h"
#include "core/steer/outline.h"

namespace thaw {

/// One way of showing what a model does now.
struct PreviewChoice {
    enum class Kind {
        Sound,           ///< Mixture, targets and outputs.
        Samples,         ///< What a generator makes (the prediction) beside real examples.
        Boundary,        ///< The class of each point in the plane.
        Images,          ///< Each with its predicted class.
        Masks,           ///< Images, and under them each pixel's true and predicted class.
        Reconstructions, ///< Predicted images under the true ones.
        Curve,           ///< The prediction over an input of one number.
        Confusion,
        Scatter, ///< Predicted against true values.
    };

    struct Pair {
        std::string prediction;
        std::string target;
        int loss = 0;
    };

    Kind kind = Kind::Scatter;
    std::string title;
    std::vector<Pair> pairs; ///< One, but for sound.
    std::string input;       ///< The image or the coordinates (a field), or the mixture.
    bool paged = false;      ///< Its examples are shown one by one, a page at a time.
    Names fields;            ///< All that it depends on.

    /// How many pictures it shows of each example.
    int galleries() const {
        return kind == Kind::Images ? 1 : kind == Kind::Masks && !input.empty() ? 3 : 2;
    }
};

/// What suits the experiment's losses and fields, the most telling first.
std::vector<PreviewChoice> previewChoices(const Experiment& experiment, const Outline& outline,
                                          const DataInfo& fields);

struct PictureLayout {
    Shape shape; ///< Channels, height and width. Empty if the examples are not images.
    bool channelsLast = false;
};

/// How to show examples of this shape. `field` is null if they come from a layer.
PictureLayout pictureLayout(const Shape& example, const FieldInfo* field);

/// The field with that name, or null.
const FieldInfo* findField(const DataInfo& fields, std::string_view name);

} // namespace thaw
