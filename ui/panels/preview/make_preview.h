#pragma once

#include "ui/panels/preview/preview_contents.h"
#include "ui/panels/preview/preview_job.h"

namespace thaw {

/// Does one slice of the job, and returns the preview if that was the last. Call it in a Job.
std::optional<PreviewContents> advancePreview(const RunFacts& run, const Asker& ask,
                                              PreviewJob& job);

} // namespace thaw
