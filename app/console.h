#pragma once

#include "core/base/names.h"
#include "core/base/progress.h"

#include <fmt/format.h>

#include <vector>

namespace thaw::app {

/// Writes to the standard output. Control characters in names never reach the terminal.
void print(std::string_view text);

template <typename... Parts>
void say(fmt::format_string<Parts...> line, Parts&&... parts) {
    print(fmt::format(line, std::forward<Parts>(parts)...) + "\n");
}

/// For output that is the product itself: a failure to write it is a WriteError.
void printAsFile(std::string_view text);

/// Indented, with the columns lined up.
void printTable(const std::vector<Names>& rows);

void warn(std::string_view message);
void warn(const Names& messages);
void complain(std::string_view message);

/// Draws a progress bar in place of the one before, if the standard error is a terminal on which
/// this job is in the foreground. Whatever is written next removes it.
void showProgress(std::string_view task, double share, std::string_view detail = {});
void hideProgress();

/// Draws bars, and cancels once a stop is asked for.
Progress consoleProgress();

/// Silences `print` and the progress bar.
void beQuiet();

/// From now on SIGINT, SIGTERM and SIGHUP ask for a stop. A later SIGINT ends the process.
void catchStopSignals();
bool stopAsked();

/// "0.42 s", "3 min 20 s".
std::string durationText(double seconds);

/// "1 step", "2,000 steps".
std::string counted(std::int64_t count, std::string_view noun);

} // namespace thaw::app
