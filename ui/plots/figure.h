#pragma once

#include "ui/plots/scene.h"

#include <QImage>
#include <QPicture>

#include <filesystem>

namespace thaw {

/// A drawing for paper. Its unit is the pixel of CSS, 96 to the inch.
struct Figure {
    QSize size;
    QPicture picture;
    QString title;
};

constexpr double kTextWidthMm = 170;
constexpr double kLeastFigureMm = 70;
constexpr double kLeastFigureHeightMm = 20;
constexpr double kMostFigureMm = 1000;

/// The settings for a scene that becomes a figure of this width.
PlotSettings settingsForFigure(PlotSettings settings, double widthMm);

/// On the main thread, and quickly. Leaves hidden curves out of the legend. A height of 0 is
/// chosen to suit.
Figure drawFigure(const Scene& scene, double widthMm, double heightMm);

double millimetres(int figurePixels);

/// On any thread.
QImage figureImage(const Figure& figure, double dpi);

/// Throws unless the file ends in .png, .svg or .pdf.
void checkFigureEnding(const std::filesystem::path& file);

/// On any thread. Writes the format of the file's ending, whole or not at all.
void saveFigure(const Figure& figure, const std::filesystem::path& file, int dpi);

} // namespace thaw
