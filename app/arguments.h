#pragma once

#include "core/base/cpu_settings.h"
#include "core/base/names.h"

#include <cstdint>
#include <optional>
#include <string>

namespace thaw::app {

/// The exit statuses.
constexpr int kSuccess = 0;
constexpr int kFailure = 1; ///< A run failed, or `check` found something.
constexpr int kBadInput = 2;

/// What was typed. Each subcommand reads the members that it has options for.
struct Arguments {
    int (*run)(const Arguments&) = nullptr; ///< Null if help or the version was printed.

    std::string subject; ///< The experiment, run, checkpoint or model.
    std::string out;
    std::string to;
    std::string request; ///< What `send` sends.
    std::optional<std::int64_t> steps;
    std::optional<std::int64_t> step;
    bool bestStep = false; ///< `step` was given as "best".
    std::optional<std::int64_t> freeSize;
    CpuSettings cpu;
    Names overrides;
    Names dataPaths;
    bool start = false;
    bool quiet = false;

    int seeds = 3;
    Names candidates; ///< What `trial` tries.
    std::optional<int> shortlist;
    bool json = false;

    bool checkpoint = false;
    std::string plot;
    Names overlays;
    std::optional<double> widthMm;
    std::optional<double> heightMm;
    std::optional<int> dpi;
    std::optional<double> smoothing;
    Names curves;
    std::string title;
    std::optional<std::int64_t> firstStep;
    std::optional<double> low;
    std::optional<double> high;
    bool relative = false;
    bool meanOfSeeds = false;
    Names figureOptions; ///< The names of those from `plot` on that were given.

    Names inputs;
    std::string output;
    std::string confusion;
    Names examples;
};

/// Throws an Error for bad usage.
Arguments parseArguments(int count, char** words);

} // namespace thaw::app
