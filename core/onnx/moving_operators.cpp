// Operators that only move elements about.
#include "core/onnx/call.h"

#include <algorithm>
#include <limits>

namespace thaw::importer {
namespace {

constexpr Index kMostParts = 100'000;

/// The size of axis `free` follows from the others', so it would grow with the batch.
Operand stretched(const Call& call, const Shape& shape, Index free) {
    Operand result = call.reshaped(call[0], shape);
    if (result.batch.axis == free && call.holdsBatch(call[0], call[0].batch.axis)) {
        result.batch.sure = true;
    }
    return result;
}

Operands convertReshape(const Call& call) {
    const Shape old = call.fullShape(call[0]);
    Shape shape = call.integers(1);
    const bool allowsZero = call.integer("allowzero", 0) != 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] == 0 && !allowsZero) {
            shape[axis] = old.at(axis);
        }
    }
    if (const auto free = std::ranges::find(shape, -1); free != shape.end()) {
        *free = 1;
        checkShape(shape);
        *free = elementCount(old) / std::max<Index>(1, elementCount(shape));
        return {stretched(call, shape, free - shape.begin())};
    }
    return {call.reshaped(call[0], shape)};
}

Operands convertFlatten(const Call& call) {
    const Shape old = call.fullShape(call[0]);
    const Index given = call.integer("axis", 1);
    const Index axis = given == std::ssize(old) ? given : axisIn(given, std::ssize(old));
    return {stretched(call, {elementCount(old, 0, axis), elementCount(old, axis, old.size())},
                      call[0].batch.axis < axis ? 0 : 1)};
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
        x = call.withoutAxis(x, *axis);
    }
    return {x};
}

Operands convertUnsqueeze(const Call& call) {
    Operand x = call[0];
    const Shape given = call.integers("axes", 1).value();
    for (const Index axis : axesIn(given, x.rank() + std::ssize(given))) {
        x = call.withAxis(x, axis);
    }
    return {x};
}

Operands convertTranspose(const Call& call) {
    std::vector<Index> reversed = ascending(call[0].rank());
    std::ranges::reverse(reversed);
    return {call.permuted(call[0], call.integers("perm", 1).value_or(reversed))};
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
        constexpr Index kToTheEnd = std::numeric_limits<std::int32_t>::max();
        const Index farthest = std::max(std::abs(starts[i]), std::abs(ends.at(i)));
        if (call.batchSize == 1 && (starts[i] != 0 || step != 1 || ends[i] < 2)) {
            call.requireWithinExample(x, axis);
        }
        call.net.weighsSizes |= farthest > size && farthest < kToTheEnd;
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
    if (call.integer("num_outputs", count) != count) {
        fail({}, "its \"num_outputs\" is not the number of its outputs");
    }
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
    if (call.integer("keepdims", 1) == 0 && !call.has(1)) {
        for (Operand& item : items) {
            item = call.withoutAxis(item, axis);
        }
    }
    return {{.items = std::move(items)}};
}

const Operands& sequenceOf(const Call& call) {
    if (!call.has(0) || call.inputs[0]->items.empty()) {
        fail({}, "its first input is not a sequence");
    }
    call.readInputs.insert(0);
    return call.inputs[0]->items;
}

Operands convertConcatFromSequence(const Call& call) {
    Operands items = sequenceOf(call);
    if (call.integer("new_axis", 0) != 0) {
        for (Operand& item : items) {
            item = call.withAxis(item, axisIn(call.integer("axis", 0), item.rank() + 1));
        }
    }
    return {concatenated(call, items, call.integer("axis", 0))};
}

Operand expanded(const Call& call, const Operand& operand, const Shape& wanted) {
    Shape shape = broadcastShape(call.fullShape(operand), wanted);
    Operand x = operand;
    while (x.rank() < std::ssize(shape)) {
        x = call.withAxis(x, 0);
    }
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
        x = call.reshaped(expanded(call, call.withAxis(x, axis), repeated), shape);
    }
    return {x};
}

Operands convertDepthToSpace(const Call& call) {
    const Shape in = call.fullShape(call[0]);
    const Index block = call.sizes("blocksize", 1, 0, 1)[0];
    const Index channels = in.at(1) / (block * block);
    const bool depthFirst = call.choice("mode", {"DCR", "CRD"}) == "DCR";
    call.requireWithinExample(call[0], 1);
    const Operand split = call.reshaped(
        call[0], depthFirst ? Shape{in[0], block, block, channels, in.at(2), in.at(3)}
                            : Shape{in[0], channels, block, block, in.at(2), in.at(3)});
    const Operand moved =
        call.permuted(split, depthFirst ? Shape{0, 3, 4, 1, 5, 2} : Shape{0, 1, 4, 2, 5, 3});
    return {call.reshaped(moved, {in[0], channels, in[2] * block, in[3] * block})};
}

} // namespace

Operand part(const Call& call, const Operand& x, Index axis, Index start, Index count, Index step) {
    if (start == 0 && step == 1 && count == call.fullShape(x).at(axis)) {
        return x;
    }
    call.requireWithinExample(x, axis);
    return x.with(call.net.sliced(x.view, axis, start, count, step));
}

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
