#pragma once

#include "ui/panels/preview/preview_contents.h"
#include "ui/panels/preview/preview_job.h"

namespace thaw {

class Trainer;

/// Does one slice of the job, and returns the preview if that was the last. Call it on the
/// trainer's thread; it never changes the run.
std::optional<PreviewContents> advancePreview(Trainer& trainer, PreviewJob& job);

} // namespace thaw
