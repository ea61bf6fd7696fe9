#pragma once

#include "core/session/trial/trial_result.h"

#include <QStringList>

class QPainter;
class QRectF;

// A trial in words and drawings, the same on the screen and on paper.

namespace thaw {

struct Figure;
struct Theme;

QString trialTitle(const TrialResult& trial);

/// The ranking's table. Its second column is left for the bar.
QStringList trialHeadings();
QStringList trialCells(const TrialRow& row);

/// A row's gain as a bar, with its standard deviation either way. All rows share the scale.
void paintTrialGain(QPainter& painter, const QRectF& area, const TrialResult& trial,
                    std::size_t index, const Theme& colors);

/// Each row's mean over the seeds, in a band of one standard deviation. Of many rows only the
/// control and the `chosen` one, which may be -1 for the first, get a band.
void paintTrialCurves(QPainter& painter, const QRectF& area, const TrialResult& trial,
                      const Theme& colors, int chosen);

Figure trialFigure(const TrialResult& trial);

} // namespace thaw
