#pragma once

#include "core/base/tensor.h"

#include <string_view>

namespace thaw {

class Trainer;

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

/// The numbers that a row is of.
struct HistogramSource {
    std::string name;
    std::vector<Tensor> weights;
    std::vector<Tensor> gradients;
    bool held = false;
};

/// One for each variable that `name` selects, or one for them all if they are many. Call it on
/// the trainer's thread; it never changes the run.
std::vector<HistogramSource> copyForHistograms(Trainer& trainer, std::string_view name,
                                               const std::vector<bool>& training);

} // namespace thaw
