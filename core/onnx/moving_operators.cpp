// Operators that only move elements about.
#include "core/onnx/call.h"

#include <algorithm>

namespace thaw::importer {
namespace {

constexpr Index kMostParts = 100'000;

Operands convertReshape(const Call& call) {
    const Shape old = call.fullShape(call[0]);
    Shape shape = call.integers(1);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] == 0 && call.integer("allowzero", 0) == 0) {
            shape[axis] = old.at(axis);
        }
    }
    if (const auto free = std::ranges::find(shape, -1); free != shape.end()) {
        *free = 1;
        checkShape(shape);
        *free = elementCount(old) / std::max<Index>(1, elementCount(shape));
    }
    return {call.reshaped(call[0], shape)};
}

Operands convertFlatten(const Call& call) {
    const Shape old = call.fullShape(call[0]);
    const Index given = call.integer("axis", 1);
    const Index axis = given == std::ssize(old) ? given : axisIn(given, std::ssize(old));
    return {
        call.reshaped(call[0], {elementCount(old, 0, axis), elementCount(old, axis, old.size())})};
}

Operand withoutAxis(const Call& call, const Operand& x, Index axis) {
    Shape shape = call.fullShape(x);
    shape.erase(shape.begin() + axis);
    return call.reshaped(x, shape);
}

Operand withAxis(const Call& call, const Operand& x, Index axis) {
    Shape shape = call.fullShape(x);
    shape.insert(shape.begin() + axisIn(axis, x.rank() + 1), 1);
    return call.reshaped(x, shape);
}

std::set<Index> axesIn(const Shape& axes, Index rank) {
    std::set<Index> result;
    for (const Index axis : axes) {
        result.insert(axisIn(axis, rank));
    }
    return result;
}

Operands convertSqueeze(const Call& call) {
    Operand x = call[0];
    const std::optional<Shape> given = call.integers("axes", 1);
    if (!given) {
        return {call.reshaped(x, withoutOnes(call.fullShape(x)))};
    }
    const std::set<Index> axes = axesIn(*given, x.rank());
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
        x = withoutAxis(call, x, *axis);
    }
    return {x};
}

Operands convertUnsqueeze(const Call& call) {
    Operand x = call[0];
    const Shape given = call.integers("axes", 1).value();
    for (const Index axis : axesIn(given, x.rank() + std::ssize(given))) {
        x = withAxis(call, x, axis);
    }
    return {x};
}

Operands convertTranspose(const Call& call) {
    std::vector<Index> reversed = ascending(call[0].rank());
    std::ranges::reverse(reversed);
    return {call.permuted(call[0], call.integers("perm", 1).value_or(reversed))};
}

Operand part(const Call& call, const Operand& x, Index axis, Index start, Index count,
             Index step = 1) {
    if (start == 0 && step == 1 && count == call.fullShape(x).at(axis)) {
        return x;
    }
    call.requireWithinExample(x, axis);
    return x.with(call.net.sliced(x.view, axis, start, count, step));
}

Operands convertSlice(const Call& call) {
    Operand x = call[0];
    const Shape starts = call.integers("starts", 1).value();
    const Shape ends = call.integers("ends", 2).value();
    const Shape axes = call.integers("axes", 3).value_or(ascending(std::ssize(starts)));
    const Shape steps = call.integers("steps", 4).value_or(Shape(starts.size(), 1));
    for (std::size_t i = 0; i < starts.size(); ++i) {
        const Index axis = axisIn(axes.at(i), x.rank());
        const Index size = call.fullShape(x)[axis];
        const Index step = steps.at(i);
        if (step == 0) {
            fail({}, "its step is 0");
        }
        const Index back = step < 0 ? 1 : 0;
        const auto bound = [&](Index at) {
            return std::clamp(at < 0 ? at + size : at, -back, size - back);
        };
        const Index start = std::max<Index>(bound(starts[i]), 0);
        const Index span = back != 0 ? start - bound(ends.at(i)) : bound(ends.at(i)) - start;
        const Index count = span <= 0 || size == 0 ? 0 : (span - 1) / std::abs(step) + 1;
        x = part(call, x, axis, start, count, step);
    }
    return {x};
}

Operands pieces(const Call& call, Index axis, const Shape& sizes) {
    Operands result;
    Index start = 0;
    for (const Index size : sizes) {
        result.push_back(part(call, call[0], axis, start, size));
        start += size;
    }
    return result;
}

Shape evenSizes(Index total, Index each) {
    if (each < 1 || total / each > kMostParts) {
        fail({}, "it cuts an axis of {} into parts of {}", total, each);
    }
    Shape sizes(static_cast<std::size_t>(total / each), each);
    if (total % each != 0) {
        sizes.push_back(total % each);
    }
    return sizes;
}

Operands convertSplit(const Call& call) {
    const Index axis = axisIn(call.integer("axis", 0), call[0].rank());
    const Index total = call.fullShape(call[0])[axis];
    const Index count = std::max<Index>(1, std::ssize(call.node.outputs));
    const std::optional<Shape> sizes = call.integers("split", 1);
    return pieces(call, axis, sizes ? *sizes : evenSizes(total, (total + count - 1) / count));
}

Operands convertSplitToSequence(const Call& call) {
    const Index axis = axisIn(call.integer("axis", 0), call[0].rank());
    Shape sizes = call.has(1) ? call.integers(1) : Shape{1};
    if (!call.has(1) || call[1].rank() == 0) {
        sizes = evenSizes(call.fullShape(call[0])[axis], sizes.at(0));
    }
    Operands items = pieces(call, axis, sizes);
    if (!call.has(1) && call.integer("keepdims", 1) == 0) {
        for (Operand& item : items) {
            item = withoutAxis(call, item, axis);
        }
    }
    return {{.items = std::move(items)}};
}

const Operands& sequenceOf(const Call& call) {
    if (!call.has(0) || call.inputs[0]->items.empty()) {
        fail({}, "its first input is not a sequence");
    }
    return call.inputs[0]->items;
}

Operands convertConcatFromSequence(const Call& call) {
    Operands items = sequenceOf(call);
    if (call.integer("new_axis", 0) != 0) {
        for (Operand& item : items) {
            item = withAxis(call, item, call.integer("axis", 0));
        }
    }
    return {concatenated(call, items, call.integer("axis", 0))};
}

Operands convertGather(const Call& call) {
    const Operand& x = call[0];
    const Index axis = axisIn(call.integer("axis", 0), x.rank());
    const bool table = axis == 0 && x.rank() == 2 && x.kind == Kind::Real && call.net.known(x.view);
    if (table && (!call.net.known(call[1].view) ||
                  (call[1].rank() > 0 && call.net.sourceOf(x.view).name.ends_with(".weight")))) {
        return {embedded(call, x, call[1])};
    }
    Shape shape = call.fullShape(x);
    Shape indices = call.integers(1);
    for (Index& index : indices) {
        index += index < 0 ? shape[axis] : 0;
    }
    const Index count = std::ssize(indices);
    const std::optional<View> regular = View::fit(0, indices, {count});
    Operand result;
    if (count == 0 || (regular && regular->runs.size() <= 1)) {
        const Index step = count > 1 ? indices[1] - indices[0] : 1;
        result = part(call, x, axis, count > 0 ? indices[0] : 0, count, step);
    } else {
        Operands parts;
        for (const Index index : indices) {
            parts.push_back(part(call, x, axis, index, 1));
        }
        result = concatenated(call, parts, axis);
    }
    shape.insert(shape.erase(shape.begin() + axis), call[1].view.shape.begin(),
                 call[1].view.shape.end());
    return {call.reshaped(result, shape)};
}

Operand expanded(const Call& call, const Operand& operand, const Shape& wanted) {
    Shape shape = broadcastShape(call.fullShape(operand), wanted);
    const Operand x = call.reshaped(operand, padded(call.fullShape(operand), shape.size()));
    if (x.batch.axis >= 0) {
        shape[x.batch.axis] /= call.batchSize;
    }
    return x.with(call.net.broadcast(x.view, shape));
}

Operands convertTile(const Call& call) {
    Operand x = call[0];
    const Shape repeats = call.integers(1);
    for (Index axis = 0; axis < x.rank(); ++axis) {
        Shape shape = call.fullShape(x);
        checkShape({shape[axis], repeats.at(axis)});
        Shape repeated = shape;
        repeated.insert(repeated.begin() + axis, repeats[axis]);
        shape[axis] *= repeats[axis];
        x = call.reshaped(expanded(call, withAxis(call, x, axis), repeated), shape);
    }
    return {x};
}

Operands convertDepthToSpace(const Call& call) {
    const Shape in = call.fullShape(call[0]);
    const Index block = call.sizes("blocksize", 1, 0, 1)[0];
    const Index channels = in.at(1) / (block * block);
    const bool depthFirst = call.text("mode", "DCR") == "DCR";
    const Operand split = call.reshaped(
        call[0], depthFirst ? Shape{in[0], block, block, channels, in.at(2), in.at(3)}
                            : Shape{in[0], channels, block, block, in.at(2), in.at(3)});
    const Operand moved =
        call.permuted(split, depthFirst ? Shape{0, 3, 4, 1, 5, 2} : Shape{0, 1, 4, 2, 5, 3});
    return {call.reshaped(moved, {in[0], channels, in[2] * block, in[3] * block})};
}

} // namespace

Operand concatenated(const Call& call, Operands parts, Index axis) {
    const Operand first = parts.at(0);
    std::erase_if(parts, [](const Operand& each) { return each.view.size() == 0; });
    if (parts.size() <= 1) {
        return parts.empty() ? first : parts[0];
    }
    call.align(parts);
    axis = axisIn(axis, parts[0].rank());
    call.requireWithinExample(parts[0], axis);
    Shape shape = parts[0].view.shape;
    shape[axis] = 0;
    for (const Operand& each : parts) {
        Shape expected = shape;
        expected[axis] = each.view.shape[axis];
        if (each.view.shape != expected) {
            fail({}, "{} and {} cannot be joined along axis {}", shapeText(parts[0].view.shape),
                 shapeText(each.view.shape), axis);
        }
        shape[axis] += expected[axis];
    }
    const Frame frame(call.net, parts[0].view, shape);
    Node node{"concat", {}, frame.shape(), Value::Table{{"axis", frame.layerAxis(axis)}}};
    for (const Operand& each : parts) {
        node.inputs.push_back(frame.enter(each.view));
    }
    return parts[0].with(frame.leave(call.net.add(std::move(node))));
}

void addMovingOperators(Converters& to) {
    to["Reshape"] = convertReshape;
    to["Flatten"] = convertFlatten;
    to["Squeeze"] = convertSqueeze;
    to["Unsqueeze"] = convertUnsqueeze;
    to["Transpose"] = convertTranspose;
    to["Slice"] = convertSlice;
    to["Split"] = convertSplit;
    to["Gather"] = convertGather;
    to["Tile"] = convertTile;
    to["DepthToSpace"] = convertDepthToSpace;
    to["Expand"] = [](const Call& c) { return Operands{expanded(c, c[0], c.integers(1))}; };
    to["Concat"] = [](const Call& c) {
        return Operands{concatenated(c, c.all(), c.integer("axis", 1))};
    };
    to["SplitToSequence"] = convertSplitToSequence;
    to["ConcatFromSequence"] = convertConcatFromSequence;
    to["SequenceConstruct"] = [](const Call& c) { return Operands{{.items = c.all()}}; };
    to["SequenceAt"] = [](const Call& c) {
        const Operands& items = sequenceOf(c);
        return Operands{items[axisIn(c.integers(1).at(0), std::ssize(items))]};
    };
}

} // namespace thaw::importer
