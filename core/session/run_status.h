#pragma once

#include "core/session/request.h"
#include "core/session/run_start.h"

// What a run is doing, for `thaw status`, `python -m thaw status` and a script's `print(run)`.

namespace thaw {

struct RunStatus {
    using Figures = std::vector<std::pair<std::string, float>>; ///< By heading.

    std::string name;
    Outline outline;
    Report report;  ///< Its state's `writtenElsewhere` says whether any process has the run.
    Figures row;    ///< The last step's cells that are filled.
    Figures latest; ///< The last value of each loss, measure and rate, however far back.
};

/// Of a live or a stored run. It reads no tensor and no data.
RunStatus readRunStatus(const std::filesystem::path& run, Inspect inspect = nullptr);

/// For the process that trains the run, once it has flushed it.
RunStatus runStatus(const std::filesystem::path& run, const Outline& outline, Report report);

/// Indented, with the columns lined up as a terminal shows them.
std::string alignedRows(const std::vector<Names>& rows);

std::string statusText(const RunStatus& status);
std::string statusHtml(const RunStatus& status);
std::string statusJson(const RunStatus& status); ///< On one line, without its end.

} // namespace thaw
