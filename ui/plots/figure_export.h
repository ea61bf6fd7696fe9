#pragma once

#include "core/base/names.h"

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

namespace thaw {

/// The kinds of plot, and which of them a figure holds.
enum class FigurePlots { Losses, Gradients, Timeline, All };

struct FigureRequest {
    std::filesystem::path run;                   ///< The run's folder.
    std::vector<std::filesystem::path> overlays; ///< Runs to draw with it.
    FigurePlots plots = FigurePlots::All;
    std::optional<std::int64_t> lastStep;
    double widthMm = 0;              ///< 0: the width of a page's text.
    double heightMm = 0;             ///< 0: what suits the plots and the width.
    int dpi = 300;                   ///< Of a PNG file.
    std::optional<double> smoothing; ///< From 0 to below 1. Absent: chosen by the run's length.
    /// Headings of columns, or patterns of them. With any, the figure has only their curves.
    Names curves;
    std::string title;
    std::optional<std::int64_t> firstStep;
    std::optional<double> low; ///< These two limit the first plot's values.
    std::optional<double> high;
    bool relative = false;    ///< Gradient norms are divided by those of the weights.
    bool meanOfSeeds = false; ///< Runs that differ only by their seeds are drawn as one.
};

/// Writes a figure as `.png`, `.svg` or `.pdf`, by the ending of `to`, whole or not at all. Call
/// it on the main thread. It needs no display, and makes its own QApplication if there is none.
/// Throws Error; returns a warning for each damaged part of the runs that was left out.
Names exportFigure(const FigureRequest& request, const std::filesystem::path& to);

} // namespace thaw
