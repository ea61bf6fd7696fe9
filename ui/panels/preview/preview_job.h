#pragma once

#include "ui/document/controller.h"
#include "ui/panels/preview/preview_choices.h"

#include <chrono>

namespace thaw {

/// A preview that is being made. No step is taken and no command applied while the model runs for
/// it, so that is done in short slices, and what they have found is kept here.
struct PreviewJob {
    using Time = std::chrono::duration<double, std::milli>;

    PreviewChoice choice;
    Index first = 0; ///< Of a choice that is paged: `count` examples from the `first` on.
    Index count = 1;
    Time patience{}; ///< After so much work it makes do with fewer examples. A page is always full.
    Time slice{20};  ///< A slice runs one batch even if that takes longer.

    std::optional<std::int64_t> wantedStep; ///< Absent: the last.

    std::optional<std::int64_t> step; ///< At the first slice.
    bool overtaken = false;           ///< A later slice has met another step's weights.
    Time spent{};
    Time batchTime{};  ///< As last measured, perhaps by the job before.
    TensorMap values;  ///< Of the choice's predictions, targets and input, by name.
    Index sampled = 0; ///< The examples in `values`.
    Tensor grid;       ///< Points of the plane, for a decision boundary.
    Tensor regions;    ///< The predictions at those that have been run.
};

} // namespace thaw
