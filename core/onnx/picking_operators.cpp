// Operators that pick elements by their indices.
#include "core/onnx/places.h"
#include "core/onnx/source_names.h"

#include <algorithm>
#include <cstdlib>

namespace thaw::importer {
namespace {

/// Up to this many places without a pattern are slices that are joined, and more are looked up.
constexpr Index kMostSlices = 4;
/// A weight that is only put into another order can be followed through slices.
constexpr Index kMostSlicesOfWeight = 64;

/// With size 1 along each axis on which constant indices only repeat themselves.
View withoutRepeats(Net& net, View indices) {
    for (Index axis = 0; axis < indices.rank() && net.fixed(indices) && indices.size() > 0;
         ++axis) {
        const View first = net.sliced(indices, axis, 0, 1);
        if (net.values(net.broadcast(first, indices.shape)) == net.values(indices)) {
            indices = first;
        }
    }
    return net.fixed(indices) ? net.constant(indices.shape, net.values(indices)) : indices;
}

/// Only PyTorch's newer exporter records which row never trains.
void setPaddingRow(const Call& call, Node& node) {
    const Weight& table = *node.weight("weight");
    const Index rows = table.tensor.shape[0];
    if (const std::optional<Names> arguments = torchArguments(call.node, "embedding")) {
        if (arguments->size() > 3 && (*arguments)[3] == "True") {
            fail({}, "it scales gradients by frequency, which cannot be imported");
        }
        const Index row = arguments->size() > 2 ? std::atoll((*arguments)[2].c_str()) : -1;
        if (row >= 0) {
            node.settings.set("padding_idx", row);
        }
        return;
    }
    const Index width = table.tensor.shape[1];
    Shape zeroRows = ascending(rows);
    std::erase_if(zeroRows, [&](Index row) {
        return std::count(table.tensor.values->data() + row * width,
                          table.tensor.values->data() + (row + 1) * width, 0.0F) < width;
    });
    if (zeroRows.size() == 1 && table.learnt && !table.name.empty()) {
        call.warn(
            fmt::format("Row {0} of \"{1}\" is all zeros, but this file does not say that it is "
                        "for padding. If it is, give the layer padding_idx = {0}.",
                        zeroRows[0], table.name));
    }
}

Operand embedded(const Call& call, const Operand& table, const Operand& given) {
    Net& net = call.net;
    const View indices = withoutRepeats(net, given.view);
    const Shape& size = table.view.shape;
    const auto withRow = [&](Shape shape) {
        shape.push_back(size[1]);
        return shape;
    };
    const auto asGiven = [&](Node made) -> Operand {
        const View rows = net.add(std::move(made)).reshaped(withRow(indices.shape));
        return {net.broadcast(rows, withRow(given.view.shape)), table.kind, given.batch};
    };
    // A product with ArgMax's one-hot choice gives the same rows, and lets a gradient through.
    if (const Node& place = net.sourceOf(indices); place.is("matmul") && net.isWhole(indices) &&
                                                   net.sourceOf(place.inputs[0]).is("argmax") &&
                                                   place.inputs[0].shape.back() <= size[0]) {
        const View choice = place.inputs[0];
        Node product{
            "matmul", {choice, net.sliced(table.view, 0, 0, choice.shape.back())}, choice.shape};
        product.shape.back() = size[1];
        return asGiven(std::move(product));
    }
    const bool asItIs = net.isWhole(indices) && !net.known(indices);
    const View input =
        indices.reshaped(asItIs ? net.sourceOf(indices).shape : withoutOnes(indices.shape));
    Node node{
        "embedding", {input}, input.shape, Value::Table{{"count", size[0]}, {"units", size[1]}}};
    node.shape.push_back(size[1]);
    node.weights["weight"] = call.variable(table.view);
    setPaddingRow(call, node);
    const Numbers known = net.fixed(indices) ? net.values(indices) : Numbers();
    if (std::ranges::any_of(known, [&](double i) { return i < -size[0] || i >= size[0]; })) {
        fail({}, "it looks up a row past the {} of its table", size[0]);
    }
    if (net.fixed(indices) ? std::ranges::any_of(known, [](double i) { return i < 0; })
                           : !net.sourceOf(input).is("input") || !asItIs) {
        node.settings.set("wrap", true);
    }
    return asGiven(std::move(node));
}

/// Rows of `table`, [rows, width], by numbers that are constant or that each example gives.
View rowsOf(Net& net, const View& table, const View& rows) {
    const Shape shape{rows.size(), table.shape[1]};
    if (net.fixed(rows)) {
        const std::vector<Index> all = table.indices();
        std::vector<Index> picked;
        for (const double row : net.values(rows)) {
            if (!(row >= 0 && row < double(table.shape[0]))) {
                fail({}, "it picks from outside its input, or from another example of the batch");
            }
            const auto start = all.begin() + static_cast<Index>(row) * shape[1];
            picked.insert(picked.end(), start, start + shape[1]);
        }
        if (const std::optional<View> regular = View::fit(table.source, picked, shape)) {
            return *regular;
        }
        if (net.fixed(table)) {
            Numbers values;
            for (const Index index : picked) {
                values.push_back((*net.sourceOf(table).values)[index]);
            }
            return net.constant(shape, std::move(values));
        }
    }
    return net.add({"take", {table, rows.reshaped({rows.size()})}, shape});
}

/// The last axis of `indices` holds a place along the first axes of `x`.
Operand lookedUp(const Call& call, const Operand& x, Operand indices) {
    Net& net = call.net;
    const Index last = axisIn(-1, indices.rank());
    const Index depth = indices.view.shape[last];
    if (depth < 1 || depth > x.rank() || indices.batch.axis == last) {
        fail({}, "its indices {} do not fit its input", shapeText(call.fullShape(indices)));
    }
    const Shape& sizes = x.view.shape;
    const bool picksExamples = call.batchSize > 1 && x.batch.axis >= 0 && x.batch.axis < depth;
    for (Index axis = 0; picksExamples && indices.batch.axis < 0 && axis < last; ++axis) {
        indices = asPlaces(call, indices, axis).value_or(indices);
    }
    Shape shape(indices.view.shape.begin(), indices.view.shape.end() - 1);
    Operand rows = call.scalar(0);
    for (Index axis = 0; axis < depth; ++axis) {
        Operand place = part(call, indices, last, axis, 1);
        const std::optional<double> step =
            indices.step ? net.literal(part(call, *indices.step, last, axis, 1).view) : 0;
        const bool counts = picksExamples && axis == x.batch.axis;
        if (step != (counts ? double(sizes[axis]) : 0) ||
            (counts && x.batch.inner != sizes[axis])) {
            failAsMixing();
        }
        const auto size = static_cast<double>(sizes[axis]);
        if (!counts) {
            place = chosen(call, compared(call, "less", place, call.scalar(0)),
                           scaled(call, place, 1, size), place);
        }
        rows = arithmetic(call, "add", scaled(call, rows, size), place);
    }
    Batch batch = indices.batch;
    if (x.batch.axis >= depth) {
        if (batch.axis >= 0) {
            failAsMixing();
        }
        batch = x.batch;
        batch.axis += last - depth;
    }
    const View table =
        x.view.reshaped({elementCount(sizes, 0, depth), elementCount(sizes, depth, sizes.size())});
    shape.insert(shape.end(), sizes.begin() + depth, sizes.end());
    return {rowsOf(net, table, rows.view).reshaped(shape), x.kind, batch};
}

Operands convertGatherNd(const Call& call) {
    if (call.integer("batch_dims", 0) != 0) {
        fail({}, "its attribute \"batch_dims\" is not 0, which cannot be imported");
    }
    return {lookedUp(call, call[0], call[1])};
}

Operands convertGatherElements(const Call& call) {
    Operands both{call[0], call[1]};
    const Index axis = axisIn(call.integer("axis", 0), both[0].rank());
    if (both[0].rank() != both[1].rank()) {
        fail({}, "its indices and its input differ in their number of axes");
    }
    for (const Operand& each : both) {
        call.requireWithinExample(each, axis);
    }
    call.align(both);
    const Shape& shape = both[1].view.shape;
    Operands places;
    for (Index each = 0; each < both[1].rank(); ++each) {
        if (each != axis && shape[each] > both[0].view.shape[each]) {
            fail({}, "its indices {} are larger than its input", shapeText(shape));
        }
        const std::vector<Index> count = ascending(shape[each]);
        Shape along(shape.size(), 1);
        along[each] = shape[each];
        const View place =
            each == axis ? both[1].view : call.net.constant(along, {count.begin(), count.end()});
        places.push_back(
            call.withAxis({call.net.broadcast(place, shape), Kind::Integer}, both[1].rank()));
    }
    const Operand picked = lookedUp(call, {both[0].view}, concatenated(call, places, -1));
    return {both[0].with(picked.view)};
}

Operands convertGather(const Call& call) {
    const Operand& x = call[0];
    const Index axis = axisIn(call.integer("axis", 0), x.rank());
    const bool table = axis == 0 && x.rank() == 2 && call.net.known(x.view) && !call[1].step;
    const bool module = call[1].rank() > 0 && isReal(x.kind) && call.net.isWhole(x.view) &&
                        call.net.sourceOf(x.view).name.ends_with(".weight");
    if (table &&
        (!call.net.known(call[1].view) || module || torchArguments(call.node, "embedding"))) {
        return {embedded(call, x, call[1])};
    }
    if (axis == 0 && (!call.net.known(call[1].view) || call[1].step ||
                      (call.batchSize > 1 && x.batch.axis == 0 && call[1].rank() > 0))) {
        Operand indices = call.withAxis(call[1], call[1].rank());
        if (call[1].step) {
            indices.step = std::make_shared<Operand>(call.withAxis(*call[1].step, call[1].rank()));
        }
        return {lookedUp(call, x, indices)};
    }
    if (call[1].step ||
        (call.batchSize > 1 && call[1].batch.axis >= 0 && call.net.known(call[1].view))) {
        failAsMixing();
    }
    Shape shape = call.fullShape(x);
    Shape indices = call.integers(1);
    for (Index& index : indices) {
        index += index < 0 ? shape[axis] : 0;
    }
    const Index count = std::ssize(indices);
    if (call[1].rank() == 0) {
        call.requireWithinExample(x, axis);
        return {call.withoutAxis(part(call, x, axis, indices[0], 1), axis)};
    }
    const std::optional<View> regular = View::fit(0, indices, {count});
    Operand result;
    if (count == 0 || (regular && regular->runs.size() <= 1)) {
        const Index step = count > 1 ? indices[1] - indices[0] : 1;
        result = part(call, x, axis, count > 0 ? indices[0] : 0, count, step);
    } else if (count > (call.net.known(x.view) ? kMostSlicesOfWeight : kMostSlices)) {
        call.requireWithinExample(x, axis);
        std::vector<Index> order = ascending(x.rank());
        std::swap(order[0], order[axis]);
        const Operand places =
            call.constant({count, 1}, {indices.begin(), indices.end()}, Kind::Integer);
        result = call.permuted(lookedUp(call, call.permuted(x, order), places), order);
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

} // namespace

void addPickingOperators(Converters& to) {
    to["Gather"] = convertGather;
    to["GatherND"] = convertGatherNd;
    to["GatherElements"] = convertGatherElements;
}

} // namespace thaw::importer
