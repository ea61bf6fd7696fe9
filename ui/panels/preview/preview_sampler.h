#pragma once

#include "core/data/data.h"
#include "ui/panels/preview/preview_job.h"

namespace thaw {

/// A step near the golden section visits every example once, and any run of it is well spread.
Index spreadingStride(Index count);

/// Draws examples for a preview and runs the model on them, for one slice of a job. It takes
/// validation examples where there are any, spread over the whole set, which may be sorted.
class PreviewSampler {
public:
    PreviewSampler(const RunFacts& run, const Asker& ask, PreviewJob& job);

    /// Fills the job's values with up to `most` examples from the `first` on: fewer if the model is
    /// slow or its outputs are large. False if that needs another slice.
    bool sample(Index first, Index most);

    /// Fills the job's regions with the predictions where the input is its grid, and any other
    /// field is zero. False if that needs another slice.
    bool predictOnGrid();

    /// How many examples, in whole batches, the model is likely to run in that time.
    Index examplesIn(PreviewJob::Time time) const;

    /// Undoes the scaling and standardising of a field, in values that are of it or predict it.
    void restoreUnits(Tensor& values, std::string_view field) const;

    const FieldInfo* field(std::string_view name) const;
    Index available() const { return m_available; }

    /// "validation example" or "training example".
    const char* noun() const;

private:
    using Clock = std::chrono::steady_clock;

    TensorMap gather(Index first, Index count) const;
    /// How many examples the rest of this slice has time for.
    Index room() const;
    bool hasEnough(Index most) const;
    TensorMap evaluate(const TensorMap& inputs, const Names& outputs, Index count);

    const RunFacts& m_run;
    const Asker& m_ask;
    PreviewJob& m_job;
    const PreviewChoice& m_choice;
    Clock::time_point m_start = Clock::now();
    bool m_ran = false;
    Split m_split = Split::Validation;
    Index m_available = 0;
};

} // namespace thaw
