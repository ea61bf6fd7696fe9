#pragma once

#include "core/base/cpu_settings.h"

#include <filesystem>

namespace thaw {

struct LaunchOptions {
    std::filesystem::path open; ///< An experiment, run, checkpoint or model. Empty: an example.
    std::filesystem::path out;  ///< The new run's folder. Empty: one in the per-user place.
    bool start = false;         ///< Begin training at once.
    CpuSettings cpu;
};

/// Shows the window until it is closed, and returns the exit status. It makes the QApplication,
/// and saves and quits at SIGINT, SIGTERM and SIGHUP. Throws an Error if there is no display.
int launch(const LaunchOptions& options);

} // namespace thaw
