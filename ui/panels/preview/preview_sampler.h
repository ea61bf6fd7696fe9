#pragma once

#include "core/data/data.h"
#include "core/train/trainer.h"
#include "ui/panels/preview/preview_choices.h"

namespace thaw {

/// A step near the golden section visits every example once, and any run of it is well spread.
Index spreadingStride(Index count);

/// Draws examples for a preview and runs the model on them, on the trainer's thread. It takes
/// validation examples where there are any, spread over the whole set, which may be sorted.
class PreviewSampler {
public:
    PreviewSampler(Trainer& trainer, const PreviewChoice& choice);

    /// The values of the choice's predictions, targets and input, by name, on up to `most`
    /// examples from the `first` on. It takes fewer if the model is slow or its outputs are large,
    /// because no step is taken and no command applied meanwhile.
    TensorMap sample(Index first, Index most, int milliseconds);

    /// The prediction where the input is `points`, one an example, and any other field is zero.
    Tensor predictAt(const Tensor& points);

    /// Undoes the standardising of a field, in values that are of it or predict it.
    void restoreUnits(Tensor& values, std::string_view field) const;

    const FieldInfo* field(std::string_view name) const;
    Index available() const { return m_available; }

    /// "validation example" or "training example".
    const char* noun() const;

private:
    TensorMap gather(Index first, Index count) const;

    Trainer& m_trainer;
    const PreviewChoice& m_choice;
    Split m_split = Split::Validation;
    Index m_available = 0;
};

} // namespace thaw
