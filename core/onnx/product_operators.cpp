// Matrix products and table look-ups.
#include "core/onnx/call.h"
#include "core/onnx/patterns.h"

#include <algorithm>

namespace thaw::importer {
namespace {

Operand denseProduct(const Call& call, const Operand& x, const View& matrix) {
    Shape shape = x.view.shape;
    shape.back() = matrix.shape[1];
    if (call.net.literal(x.view) == 0.0) {
        return x.with(call.net.broadcast(call.scalar(0).view, shape));
    }
    const View once = call.net.unrepeated(x.view, x.rank() - 1);
    const View rows = call.net.asRows(once);
    Node node{"dense", {rows}, rows.shape, Value::Table{{"units", shape.back()}}};
    node.shape.back() = shape.back();
    node.weights["weight"] = call.net.weight(call.net.permuted(matrix, {1, 0}));
    Shape own = once.shape;
    own.back() = shape.back();
    return x.with(call.net.broadcast(call.net.add(std::move(node)).reshaped(own), shape));
}

Operand generalProduct(const Call& call, const Operand& left, const Operand& right) {
    Operands both{left, right};
    const bool plainRight = right.rank() == 2 && right.batch.axis < 0;
    if (!plainRight) {
        if (call.batchSize == 1 && call.holdsBatch(left, left.rank() - 2)) {
            call.requireWithinExample(right, right.rank() - 1);
        }
        call.align(both);
        call.requireWithinExample(both[0], both[0].rank() - 2);
        call.requireWithinExample(both[1], both[1].rank() - 1);
    }
    const auto lead = [](const View& view) {
        return Shape(view.shape.begin(), view.shape.end() - 2);
    };
    const auto joined = [](Shape first, const Shape& last) {
        first.insert(first.end(), last.end() - 2, last.end());
        return first;
    };
    const Shape stack = broadcastShape(lead(both[0].view), lead(both[1].view));
    const Shape matrix{both[0].view.shape.end()[-2], both[1].view.shape.back()};
    Node node{"matmul", {}, joined(withoutOnes(stack), matrix)};
    for (const Operand& each : both) {
        const Shape& own = each.view.shape;
        node.inputs.push_back(plainRight && &each == &both[1]
                                  ? each.view
                                  : call.net.broadcast(each.view, joined(stack, own))
                                        .reshaped(joined(withoutOnes(stack), own)));
    }
    return both[0].with(call.net.add(std::move(node)).reshaped(joined(stack, matrix)));
}

Operands convertGemm(const Call& call) {
    const auto side = [&](std::size_t input, std::string_view flag) {
        return call.permuted(call[input], call.integer(flag, 0) != 0 ? Shape{1, 0} : Shape{0, 1});
    };
    const Operand result =
        scaled(call, product(call, side(0, "transA"), side(1, "transB")), call.number("alpha", 1));
    const double beta = call.number("beta", 1);
    if (!call.has(2)) {
        return {result};
    }
    return {arithmetic(call, "add", result, scaled(call, call[2], beta))};
}

/// The one-hot choice, times the numbers of the places.
Operands convertArgMax(const Call& call) {
    const Index axis = axisIn(call.integer("axis", 0), call[0].rank());
    call.requireWithinExample(call[0], axis);
    if (call.integer("select_last_index", 0) != 0) {
        fail({}, "it takes the last of equal maxima, and only the first can be imported");
    }
    std::vector<Index> order = ascending(call[0].rank());
    std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
    const View rows = call.net.asRows(call.net.permuted(call[0].view, order));
    const std::vector<Index> places = View::whole(0, {rows.shape.back()}).indices();
    const View column = call.net.constant({rows.shape.back(), 1}, {places.begin(), places.end()});
    Node node{"matmul", {call.net.add({"argmax", {rows}, rows.shape}), column}, rows.shape};
    node.shape.back() = 1;
    Shape shape = call[0].view.shape;
    shape[axis] = 1;
    const Operand kept{call.net.add(std::move(node)).reshaped(shape), Kind::Integer, call[0].batch};
    return {call.integer("keepdims", 1) == 0 ? call.withoutAxis(kept, axis) : kept};
}

/// Whether it trains, and is a module's "weight" or has no name to lose.
bool suitsDense(const Weight& weight) {
    return weight.learnt &&
           (weight.name.empty() ? weight.madeFrom.empty() : weight.name.ends_with(".weight"));
}

} // namespace

Operand product(const Call& call, const Operand& left, const Operand& right) {
    const Shape a = call.fullShape(left);
    const Shape b = call.fullShape(right);
    if (a.empty() || b.empty() || a.back() != b[b.size() < 2 ? 0 : b.size() - 2]) {
        fail({}, "{} cannot be multiplied by {}", shapeText(a), shapeText(b));
    }
    if (a.size() == 1 || b.size() == 1) {
        const Operand result = product(call, a.size() == 1 ? call.reshaped(left, {1, a[0]}) : left,
                                       b.size() == 1 ? call.reshaped(right, {b[0], 1}) : right);
        Shape shape = call.fullShape(result);
        shape.erase(shape.end() - (a.size() == 1 ? 2 : 1), shape.end() - (b.size() == 1 ? 0 : 1));
        return call.reshaped(result, shape);
    }
    call.requireWithinExample(left, left.rank() - 1);
    call.requireWithinExample(right, right.rank() - 2);
    const bool dense = right.rank() == 2 && right.view.size() > 0 && call.net.known(right.view);
    return dense ? denseProduct(call, left, right.view) : generalProduct(call, left, right);
}

void spellOutOddDense(Net& net) {
    for (const int id : net.live()) {
        const Node& dense = net[id];
        if (!dense.is("dense") || suitsDense(*dense.weight("weight"))) {
            continue;
        }
        net.scope = dense.scope;
        const View matrix = net.permuted(dense.weight("weight")->view, {1, 0});
        View result = net.add({"matmul", {dense.inputs[0], matrix}, dense.shape});
        if (const WeightPointer bias = dense.weight("bias")) {
            const View row = bias->view.reshaped(padded(bias->view.shape, dense.shape.size()));
            result = net.add({"add", {result, row}, dense.shape});
        }
        net.replace(id, result);
    }
    net.scope.clear();
}

void addProductOperators(Converters& to) {
    to["MatMul"] = [](const Call& c) { return Operands{product(c, c[0], c[1])}; };
    to["Gemm"] = convertGemm;
    to["ArgMax"] = convertArgMax;
}

} // namespace thaw::importer
