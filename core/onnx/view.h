#pragma once

#include "core/base/shape.h"

#include <compare>
#include <optional>
#include <vector>

namespace thaw::importer {

/// `size` steps of `stride` elements.
struct Run {
    Index size = 1;
    Index stride = 0;

    auto operator<=>(const Run&) const = default;
};

using Runs = std::vector<Run>;

/// Elements of a node's output in some order, with a shape. Reshaping, transposing, slicing and
/// broadcasting only make views, so an exporter's detours cancel out and leave no layers.
///
/// The runs are nested loops, outermost first, and owe nothing to the shape. None has size 1 and
/// no two could be joined, so the same elements in the same order always have equal runs.
struct View {
    int source = -1;
    Index offset = 0;
    Runs runs;
    Shape shape;

    /// All of a node's output, as it is.
    static View whole(int source, const Shape& shape);

    /// Puts the runs into their normal form.
    static View of(int source, Index offset, const Runs& runs, const Shape& shape);

    /// The view of exactly these elements, if there is one.
    static std::optional<View> fit(int source, const std::vector<Index>& indices,
                                   const Shape& shape);

    Index size() const { return elementCount(shape); }
    Index rank() const { return std::ssize(shape); }
    bool contiguous() const { return runs.empty() || (runs.size() == 1 && runs[0].stride == 1); }

    /// The same elements in the same order, whatever the shapes.
    bool sameElements(const View& other) const;

    /// Throws unless the shape has as many elements.
    View reshaped(const Shape& to) const;

    /// The runs of each axis; nothing if an axis ends inside a run at an uneven place.
    std::optional<std::vector<Runs>> runsByAxis() const;

    /// Where each element lies in the source.
    std::vector<Index> indices() const;

    auto operator<=>(const View&) const = default;
};

/// Throws if a shape has a negative size, or more axes or elements than can be imported.
void checkShape(const Shape& shape);

/// NumPy's rule. Throws if the shapes do not agree.
Shape broadcastShape(const Shape& a, const Shape& b);

/// With ones in front, up to `rank` axes.
Shape padded(const Shape& shape, std::size_t rank);

Shape withoutOnes(const Shape& shape);

/// 0, 1, ..., `count` - 1.
std::vector<Index> ascending(Index count);

} // namespace thaw::importer
