#pragma once

#include "ui/panels/preview/preview_choices.h"
#include "ui/panels/preview/preview_contents.h"

namespace thaw {
class Trainer;
}

namespace thaw {

/// Sound and images come a page at a time: `count` examples from the `first` on.
struct PreviewPage {
    Index first = 0;
    Index count = 1;
    int milliseconds = 0; ///< After which no more batches of examples are begun.
};

/// Runs the model for one preview. Call it on the trainer's thread; it never changes the run.
PreviewContents makePreview(Trainer& trainer, const PreviewChoice& choice, const PreviewPage& page);

} // namespace thaw
