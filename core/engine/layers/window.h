#pragma once

#include "core/engine/graph/layer_setup.h"

#include <array>

namespace thaw {

/// How a window slides along one axis of an image.
struct WindowAxis {
    Index input = 1;
    Index output = 1;
    Index kernel = 1;
    Index stride = 1;
    Index dilation = 1;
    Index before = 0; ///< Padding.
    Index after = 0;

    /// From its first tap to its last.
    Index span() const { return (kernel - 1) * dilation + 1; }
};

/// Height, then width. A layer in one dimension has a height of 1.
struct Window {
    std::array<WindowAxis, 2> axes;
    int dimensions = 2;

    /// Reads `kernel`, `stride`, `padding` and `dilation`, and the input's size.
    static Window read(const LayerSetup& setup, int dimensions);

    /// A setting with a number for each dimension, or one for all, as height and width.
    std::array<Index, 2> readPair(const LayerSetup& setup, std::string_view key, Index least) const;

    /// Works out the outputs. With `overhang`, a last window may hang over the padding's end.
    void slide(bool overhang = false);

    Index inputs() const { return axes[0].input * axes[1].input; }
    Index outputs() const { return axes[0].output * axes[1].output; }
    Index taps() const { return axes[0].kernel * axes[1].kernel; }

    /// The two leading sizes, followed by that member of each dimension.
    Shape shape(Index first, Index second, Index WindowAxis::* member) const;

    /// "3×3".
    std::string kernelText() const;
};

} // namespace thaw
