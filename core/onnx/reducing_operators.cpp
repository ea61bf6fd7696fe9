// Operators that look along axes: reductions, softmax and normalisations.
#include "core/onnx/call.h"
#include "core/onnx/layer_settings.h"

#include <algorithm>
#include <cmath>

namespace thaw::importer {
namespace {

/// "mean", "sum" or "max" over `axes`, each of which stays with size 1.
Operand reduced(const Call& call, const Operand& x, const std::set<Index>& axes,
                const std::string& type) {
    Shape result = x.view.shape;
    Shape pooled;
    std::vector<Index> order;
    for (Index axis = 0; axis < x.rank(); ++axis) {
        if (!axes.contains(axis)) {
            order.push_back(axis);
        }
    }
    for (const Index axis : axes) {
        call.requireWithinExample(x, axis);
        order.push_back(axis);
        pooled.push_back(std::exchange(result[axis], 1));
    }
    Net& net = call.net;
    if (type == "mean" && withoutOnes(result).size() == 1 && x.rank() == std::ssize(axes) + 2 &&
        (axes.size() >= 2 || call.node.op.starts_with("Global")) && !net.known(x.view)) {
        pooled.insert(pooled.begin(), elementCount(result));
        const View input = net.permuted(x.view, order).reshaped(pooled);
        return x.with(net.add({"global_avg_pool", {input}, {pooled[0]}}).reshaped(result));
    }
    View view = x.view;
    for (const Index axis : axes) {
        if (view.shape[axis] == 1) {
            continue;
        }
        Shape after = view.shape;
        after[axis] = 1;
        const Frame frame(net, view, view.shape);
        const Frame afterFrame(net, view, after);
        Node node{type, {frame.enter(view)}, afterFrame.shape()};
        node.settings.set("axis", frame.layerAxis(axis));
        view = afterFrame.leave(net.add(std::move(node)));
    }
    return x.with(view);
}

Operand knownProduct(const Call& call, const Operand& x, const std::set<Index>& axes) {
    if (std::ssize(axes) != x.rank()) {
        fail({}, "only the product of a whole constant can be imported");
    }
    double product = 1;
    for (const double value : call.net.fixedValues(x.view)) {
        product *= value;
    }
    return call.constant(Shape(axes.size(), 1), {product}, x.kind);
}

Operand reducedAs(const Call& call, std::string_view how, const Operand& x,
                  const std::set<Index>& axes) {
    if (how == "Mean" || how == "Max") {
        return reduced(call, x, axes, how == "Mean" ? "mean" : "max");
    }
    if (how == "Min") {
        return scaled(call, reduced(call, scaled(call, x, -1), axes, "max"), -1);
    }
    if (how == "Prod") {
        return knownProduct(call, x, axes);
    }
    if (how == "L2") {
        // The relu changes no number. It gives a norm of 0 the gradient 0, as PyTorch does.
        return unary(call, unary(call, reducedAs(call, "SumSquare", x, axes), "relu"), "sqrt");
    }
    const Operand terms = how == "Sum" ? x : unary(call, x, how == "L1" ? "abs" : "square");
    return reduced(call, terms, axes, "sum");
}

Operands convertReduction(const Call& call) {
    const Operand& x = call[0];
    Shape given = call.integers("axes", 1).value_or(Shape());
    if (call.integer("noop_with_empty_axes", 0) == 0 && given.empty()) {
        given = ascending(x.rank());
    }
    std::set<Index> axes;
    for (const Index axis : given) {
        axes.insert(axisIn(axis, x.rank()));
    }
    const std::string_view how = std::string_view(call.node.op).substr(std::size("Reduce") - 1);
    Operand result = reducedAs(call, how, x, axes);
    if (!isReal(x.kind) && (how == "Mean" || how == "L2")) {
        result = narrowed(call, result, x.kind);
    }
    const bool drops = call.integer("keepdims", 1) == 0;
    for (auto axis = axes.rbegin(); drops && axis != axes.rend(); ++axis) {
        result = call.withoutAxis(result, *axis);
    }
    return {result};
}

Operands convertGlobalPool(const Call& call) {
    std::set<Index> axes;
    for (Index axis = 2; axis < call[0].rank(); ++axis) {
        axes.insert(axis);
    }
    return {reduced(call, call[0], axes, call.node.op == "GlobalMaxPool" ? "max" : "mean")};
}

Operands convertSoftmax(const Call& call) {
    const bool flattens = call.opset < 13;
    Operand x = call[0];
    const Shape shape = call.fullShape(x);
    const Index axis = axisIn(call.integer("axis", flattens ? 1 : -1), x.rank());
    for (Index each = axis; each < (flattens ? x.rank() : axis + 1); ++each) {
        call.requireWithinExample(x, each);
    }
    if (flattens) {
        Shape flat(shape.begin(), shape.begin() + axis);
        flat.push_back(elementCount(shape, axis, shape.size()));
        x = call.reshaped(x, flat);
    }
    const std::string type = call.node.op == "Softmax" ? "softmax" : "log_softmax";
    if (axis != x.rank() - 1 && x.view.shape[axis] != 1 && type == "softmax") {
        const Frame frame(call.net, x.view, x.view.shape);
        const Value settings = Value::Table{{"axis", frame.layerAxis(axis)}};
        return {x.with(
            frame.leave(call.net.add({type, {frame.enter(x.view)}, frame.shape(), settings})))};
    }
    std::vector<Index> swapped = ascending(x.rank());
    std::swap(swapped[axis], swapped.back());
    const View moved = call.net.permuted(x.view, swapped);
    const View rows = call.net.asRows(moved);
    const View result = call.net.add({type, {rows}, rows.shape}).reshaped(moved.shape);
    return {call.reshaped(x.with(call.net.permuted(result, swapped)), shape)};
}

/// Times input 1 and plus input 2, which lie along the axes that end `after` before the last.
Operand withAffine(const Call& call, Operand x, Index after) {
    for (const std::size_t input : {1, 2}) {
        if (call.has(input)) {
            Shape shape = call.fullShape(call[input]);
            shape.insert(shape.end(), after, 1);
            x = arithmetic(call, input == 1 ? "multiply" : "add", x,
                           call.reshaped(call[input], shape));
        }
    }
    return x;
}

Operands convertLayerNorm(const Call& call) {
    call.ignore({"stash_type"}); // The precision of the statistics.
    const Index axis = axisIn(call.integer("axis", -1), call[0].rank());
    const Operand statistic{.lacking = "the statistics of a layer norm"};
    return {withAffine(call, normalized(call, call[0], axis, call.number("epsilon", 1e-5)), 0),
            statistic, statistic};
}

Operands convertRmsNorm(const Call& call) {
    call.ignore({"stash_type"});
    const Operand& x = call[0];
    std::set<Index> axes;
    for (Index axis = axisIn(call.integer("axis", -1), x.rank()); axis < x.rank(); ++axis) {
        axes.insert(axis);
    }
    const Operand power = reduced(call, unary(call, x, "square"), axes, "mean");
    const Operand size = unary(call, scaled(call, power, 1, call.number("epsilon", 1e-5)), "sqrt");
    return {withAffine(call, arithmetic(call, "divide", x, size), 0)};
}

Operands convertInstanceNorm(const Call& call) {
    const Index first = axisIn(2, call[0].rank());
    const Operand plain = normalized(call, call[0], first, call.number("epsilon", 1e-5));
    return {withAffine(call, plain, call[0].rank() - first)};
}

Operands convertGroupNorm(const Call& call) {
    call.ignore({"stash_type"});
    const Shape shape = call.fullShape(call[0]);
    const Index groups = call.sizes("num_groups", 1, 0, 1)[0];
    const Index first = axisIn(1, call[0].rank());
    const Operand split =
        call.reshaped(call[0], {shape[0], groups, elementCount(shape, 1, shape.size()) / groups});
    const Operand plain = normalized(call, split, 2, call.number("epsilon", 1e-5));
    if (call[1].view.size() != shape[1]) {
        return {call.reshaped(withAffine(call, plain, 1), shape)};
    }
    return {withAffine(call, call.reshaped(plain, shape), call[0].rank() - first - 1)};
}

Operands convertBatchNorm(const Call& call) {
    const Operand& x = call[0];
    const Index channels = x.view.shape[axisIn(1, x.rank())];
    call.requireWithinExample(x, 1);
    // Whatever shares the first axis with the batch is averaged over, like any later axis.
    std::vector<Index> swapped = ascending(x.rank());
    std::swap(swapped[0], swapped[1]);
    const View moved = call.net.permuted(x.view, swapped);
    const View input =
        x.view.shape[0] == 1
            ? moved.reshaped(exampleShape(x.view.shape))
            : moved.reshaped({channels, x.view.size() / std::max<Index>(channels, 1)});
    Node node{"batch_norm", {input}, input.shape};
    setLayerSetting(node.type, node.settings, "eps", call.number("epsilon", 1e-5));
    // ONNX weighs the old statistics, and PyTorch the new.
    const double momentum = std::round((1 - call.number("momentum", 0.9)) * 1e8) / 1e8;
    setLayerSetting(node.type, node.settings, "momentum", momentum);
    for (std::size_t i = 1; const char* key : {"weight", "bias", "running_mean", "running_var"}) {
        node.weights[key] = call.variable(call[i++].view.reshaped({channels}));
    }
    if (!node.weight("weight")->learnt || !node.weight("bias")->learnt) {
        fail({}, "it has no weight and bias that train, and a batch_norm layer always has both");
    }
    if (call.integer("spatial", 1) == 0) {
        fail({}, "it has statistics for each place, which cannot be imported");
    }
    if (call.integer("training_mode", 0) != 0 ||
        (call.opset < 7 && call.integer("is_test", 0) == 0)) {
        call.warn(kTrainingMode);
    }
    const View result = call.net.add(std::move(node)).reshaped(moved.shape);
    const Operand statistic{.lacking = kBatchStatistics};
    return {x.with(call.net.permuted(result, swapped)), statistic, statistic, statistic, statistic};
}

} // namespace

Operand normalized(const Call& call, const Operand& x, Index first, double eps) {
    for (Index axis = first; axis < x.rank(); ++axis) {
        call.requireWithinExample(x, axis);
    }
    const Shape& shape = x.view.shape;
    const View input =
        x.view.reshaped({elementCount(shape, 0, first), elementCount(shape, first, shape.size())});
    Node node{"group_norm", {input}, input.shape, Value::Table{{"groups", input.shape[0]}}};
    setLayerSetting(node.type, node.settings, "eps", eps);
    return x.with(call.net.add(std::move(node)).reshaped(shape));
}

void addReducingOperators(Converters& to) {
    for (const char* how : {"Mean", "Sum", "Max", "Min", "Prod", "L1", "L2", "SumSquare"}) {
        to[std::string("Reduce") + how] = convertReduction;
    }
    to["GlobalAveragePool"] = to["GlobalMaxPool"] = convertGlobalPool;
    to["Softmax"] = to["LogSoftmax"] = convertSoftmax;
    to["LayerNormalization"] = convertLayerNorm;
    to["RMSNormalization"] = convertRmsNorm;
    to["InstanceNormalization"] = convertInstanceNorm;
    to["GroupNormalization"] = convertGroupNorm;
    to["BatchNormalization"] = convertBatchNorm;
}

} // namespace thaw::importer
