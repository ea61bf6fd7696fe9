#pragma once

#include "core/base/shape.h"

#include <vector>

namespace thaw {

/// A buffer of a plan, and the operations from the one that writes it to the last that uses it.
struct Lifetime {
    Index size = 0;
    int first = 0;
    int last = 0;
    /// A buffer whose memory it may take over, if that is of its size and ends as it begins.
    int overwrites = -1;
    Index offset = 0;
};

/// Gives each buffer an offset on a cache line, such that those alive together do not overlap.
/// They come in order of `first`. Returns the floats needed.
Index layOut(std::vector<Lifetime>& buffers, int operations);

} // namespace thaw
