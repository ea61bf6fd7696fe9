#pragma once

#include "ui/plots/chart_layout.h"

namespace thaw {

/// Where each of some things of one `size` begins, as near as can be around its wanted middle, from
/// `least` to `most`, and without covering another. `middles` are in order.
std::vector<int> spreadApart(const std::vector<double>& middles, int size, int least, int most);

/// Names every marker in the row above the plots or, if they do not all fit, numbers them and makes
/// their key, with its top at 0. Returns the height of the key, which keeps within `mostHeight`.
int layOutMarkers(const Scene& scene, const ChartLook& look, int mostHeight, ChartLayout& layout);

} // namespace thaw
