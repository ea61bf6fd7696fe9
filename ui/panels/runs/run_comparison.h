#pragma once

#include <QStringList>

#include <filesystem>
#include <vector>

namespace thaw {

/// How runs differ, as a table with a column for each.
struct RunComparison {
    struct Row {
        QString label;
        QStringList cells;
    };

    QStringList names;
    std::int64_t sharedStep = 0; ///< The last that all have reached.
    std::vector<Row> results;    ///< At that step, validation first, whether they differ or not.
    std::vector<Row> ends;       ///< Of each whole run.
    std::vector<Row> settings;   ///< Keys of the experiment that are not the same in all.
    std::vector<Row> commands;   ///< Steps at which they were not all given the same commands.
};

/// Reads the runs, on any thread. Throws if one of them cannot be read.
RunComparison compareRuns(const std::vector<std::filesystem::path>& runs);

} // namespace thaw
