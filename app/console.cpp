#include "app/console.h"

#include "core/base/coarse_clock.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/formats/cell_text.h"
#include "core/session/run_status.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <utility>

namespace thaw::app {

namespace {

struct ConsoleState {
    bool quiet = false;
    bool barShown = false;
    double nextBarTime = 0;
    std::atomic<double> stopTime = 0; ///< When a stop was first asked for.
} console;

std::string printable(std::string_view text) {
    std::string result(text);
    std::ranges::replace_if(
        result, [](unsigned char c) { return (c < 0x20 && c != '\n' && c != '\t') || c == 0x7F; },
        '?');
    return result;
}

/// A closed pipe or a full disk under the output must not end a run.
void put(std::FILE* stream, std::string_view text) {
    std::fwrite(text.data(), 1, text.size(), stream);
    std::fflush(stream);
}

std::size_t terminalWidth() {
    winsize size{};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

/// A job in the background would draw over the shell's prompt.
bool ownsTerminal() {
    const char* kind = std::getenv("TERM");
    return tcgetpgrp(STDERR_FILENO) == getpgrp() &&
           (kind == nullptr || std::string_view(kind) != "dumb");
}

void onStopSignal(int number) {
    // Wrappers such as `timeout` send one signal twice, which is not yet impatience.
    constexpr double kPatience = 2;
    if (console.stopTime == 0) {
        console.stopTime = coarseSeconds();
    } else if (number == SIGINT && coarseSeconds() - console.stopTime > kPatience) {
        std::signal(number, SIG_DFL);
        std::raise(number);
    }
}

} // namespace

void print(std::string_view text) {
    if (!console.quiet) {
        hideProgress();
        put(stdout, printable(text));
    }
}

void printAsFile(std::string_view text) {
    try {
        writeAll(STDOUT_FILENO, text, "the standard output");
    } catch (const WriteError& error) {
        if (error.errorNumber() != EPIPE) {
            throw;
        }
    }
}

void printTable(const std::vector<Names>& rows) {
    print(alignedRows(rows));
}

void warn(std::string_view message) {
    complain(fmt::format("warning: {}", message));
}

void warn(const Names& messages) {
    for (const std::string& message : messages) {
        warn(message);
    }
}

void complain(std::string_view message) {
    hideProgress();
    put(stderr, fmt::format("thaw: {}\n", printable(message)));
}

void showProgress(std::string_view task, double share, std::string_view detail) {
    constexpr int kBarWidth = 20;
    constexpr double kInterval = 0.08;
    if (console.quiet || coarseSeconds() < console.nextBarTime) {
        return;
    }
    console.nextBarTime = coarseSeconds() + kInterval;
    if (!ownsTerminal()) {
        return;
    }
    std::string bar;
    if (share >= 0) {
        share = std::min(share, 1.0);
        const std::string filled(static_cast<std::size_t>(share * kBarWidth), '#');
        bar = fmt::format("[{:.<{}}] {:3.0f}%  ", filled, kBarWidth, 100 * share);
    }
    std::string line = printable(fmt::format("{}{}  {}", bar, task, detail));
    std::ranges::replace(line, '\n', ' ');
    put(stderr, fmt::format("\r{}\x1B[K", fittedToColumns(line, terminalWidth() - 1)));
    console.barShown = true;
}

void hideProgress() {
    if (std::exchange(console.barShown, false)) {
        put(stderr, "\r\x1B[K");
    }
}

Progress consoleProgress() {
    return Progress([](std::string_view task, double share) {
        showProgress(task, share);
        return !stopAsked();
    });
}

void beQuiet() {
    console.quiet = true;
}

void catchStopSignals() {
    std::signal(SIGINT, onStopSignal);
    std::signal(SIGTERM, onStopSignal);
    if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) { // Under `nohup` it stays ignored.
        std::signal(SIGHUP, onStopSignal);
    }
}

bool stopAsked() {
    return console.stopTime.load(std::memory_order_relaxed) != 0;
}

std::string durationText(double seconds) {
    if (seconds < 60) {
        return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 2 : 0);
    }
    const auto whole = static_cast<std::int64_t>(std::min(seconds, 1e15));
    return whole < 3600 ? fmt::format("{} min {} s", whole / 60, whole % 60)
                        : fmt::format("{} h {} min", grouped(whole / 3600), whole / 60 % 60);
}

std::string counted(std::int64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
}

} // namespace thaw::app
