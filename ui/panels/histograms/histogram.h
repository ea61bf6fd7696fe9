#pragma once

#include "ui/document/controller.h"

#include <string_view>

namespace thaw {

struct Histogram {
    static constexpr int kBins = 41; ///< Odd, so that zero lies in the middle of one.

    std::vector<Index> bins; ///< Empty if there are no finite numbers.
    double low = 0;
    double high = 0;
    double mean = 0;
    double deviation = 0;
    Index count = 0; ///< Of the finite numbers.
    Index zeros = 0;
    Index notFinite = 0;
};

/// Of all the tensors' numbers together. If they lie on both sides of zero, so do the bins, evenly.
Histogram histogramOf(const std::vector<Tensor>& tensors);

struct HistogramRow {
    std::string name;
    Histogram weights;
    Histogram gradients;
    bool held = false; ///< The gradients are probed, and would not be applied.
};

/// One for each variable that `name` selects, or one for them all if they are many. Call it in a
/// Job.
std::vector<HistogramRow> histogramRows(const Outline& outline, const Asker& ask,
                                        const std::string& name, const std::vector<bool>& training);

} // namespace thaw
