// Matrix products and table look-ups.
#include "core/experiment/import/call.h"
#include "core/experiment/import/source_names.h"

#include <algorithm>

namespace thaw::importer {
namespace {

/// A matrix that its author called something else stays a bare parameter, and keeps that name.
bool isDenseWeight(const Net& net, const View& matrix) {
    return matrix.rank() == 2 && matrix.size() > 0 && net.known(matrix) &&
           std::ranges::none_of(net.sourceOf(matrix).origins, [&](int id) {
               const std::string& name = net[id].name;
               return isAuthorsName(name) && name.find("weight") == name.npos;
           });
}

Operand denseProduct(const Call& call, const Operand& x, const View& matrix) {
    Shape shape = x.view.shape;
    shape.back() = matrix.shape[1];
    if (call.net.literal(x.view) == 0.0) {
        return x.with(call.net.broadcast(call.scalar(0).view, shape));
    }
    const View rows = call.net.asRows(x.view);
    Node node{"dense", {rows}, rows.shape, Value::Table{{"units", shape.back()}}};
    node.shape.back() = shape.back();
    node.weights["weight"] = call.net.weight(call.net.permuted(matrix, {1, 0}), "weight");
    return x.with(call.net.add(std::move(node)).reshaped(shape));
}

Operand generalProduct(const Call& call, const Operand& left, const Operand& right) {
    Operands both{left, right};
    const bool plainRight = right.rank() == 2 && right.batch.axis < 0;
    if (!plainRight) {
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
    return isDenseWeight(call.net, right.view) ? denseProduct(call, left, right.view)
                                               : generalProduct(call, left, right);
}

Operands convertGemm(const Call& call) {
    const auto side = [&](std::size_t input, std::string_view flag) {
        return call.permuted(call[input], call.integer(flag, 0) != 0 ? Shape{1, 0} : Shape{0, 1});
    };
    const Operand result =
        scaled(call, product(call, side(0, "transA"), side(1, "transB")), call.number("alpha", 1));
    if (!call.has(2)) {
        return {result};
    }
    return {arithmetic(call, "add", result, scaled(call, call[2], call.number("beta", 1)))};
}

} // namespace

Operand embedded(const Call& call, const Operand& table, const Operand& indices) {
    const Shape& size = table.view.shape;
    const Shape& own = call.net.sourceOf(indices.view).shape;
    const bool asItIs = call.net.isWhole(indices.view) && !call.net.known(indices.view);
    const View input = indices.view.reshaped(asItIs ? own : withoutOnes(indices.view.shape));
    Node node{
        "embedding", {input}, input.shape, Value::Table{{"count", size[0]}, {"units", size[1]}}};
    node.shape.push_back(size[1]);
    node.weights["weight"] = call.net.weight(table.view, "weight");
    Shape shape = indices.view.shape;
    shape.push_back(size[1]);
    return {call.net.add(std::move(node)).reshaped(shape), Kind::Real, indices.batch};
}

void addProductOperators(Converters& to) {
    to["MatMul"] = [](const Call& c) { return Operands{product(c, c[0], c[1])}; };
    to["Gemm"] = convertGemm;
}

} // namespace thaw::importer
