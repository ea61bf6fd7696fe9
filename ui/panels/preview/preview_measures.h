#pragma once

#include "core/base/tensor.h"
#include "ui/panels/preview/preview_choices.h"
#include "ui/panels/preview/preview_contents.h"

#include <span>

namespace thaw {

struct Verdict {
    int label = 0;
    float confidence = 0;
};

/// The likeliest class for each `width` logits. One logit stands for two classes.
std::vector<Verdict> verdictsOf(const Tensor& logits, Index width);

/// In dB, with the means taken out.
double siSdrOf(std::span<const float> output, std::span<const float> target);

/// The least and the greatest finite value, kept apart.
std::pair<double, double> finiteRange(std::span<const float> values);

/// Around all points, with a margin. If `square`, both axes have the same range.
QRectF boundsOf(const std::vector<PointContents::Series>& all, bool square);

/// An image for each example, with `range` running from black to white.
std::vector<PictureContents::Picture> picturesOf(const Tensor& values, const PictureLayout& layout,
                                                 std::pair<double, double> range);

} // namespace thaw
