#pragma once

#include "core/data/answers.h"
#include "ui/panels/preview/preview_choices.h"
#include "ui/panels/preview/preview_contents.h"

#include <functional>
#include <span>

namespace thaw {

/// In dB, with the means taken out.
double siSdrOf(std::span<const float> output, std::span<const float> target);

/// The least and the greatest finite value, kept apart.
std::pair<double, double> finiteRange(std::span<const float> values);

/// Around all points, with a margin. If `square`, both axes have the same range.
QRectF boundsOf(const std::vector<PointContents::Series>& all, bool square);

/// An image for each example, with `range` running from black to white.
std::vector<PictureContents::Picture> picturesOf(const Tensor& values, const PictureLayout& layout,
                                                 std::pair<double, double> range);

/// One colour a class, the same in every theme. A negative class is void, and clear.
QImage maskImage(Index height, Index width, const std::function<Index(Index pixel)>& classAt);

} // namespace thaw
