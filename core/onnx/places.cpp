#include "core/onnx/places.h"

#include <algorithm>

namespace thaw::importer {
namespace {

bool isOneOf(const std::string& op, std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, op) > 0;
}

/// Gives the batch to each constant that counts the examples of another input.
void findPlaces(const Call& call, Operands& inputs) {
    const auto batched = std::ranges::find_if(inputs, [](auto& x) { return x.batch.axis >= 0; });
    if (batched == inputs.end() || isReal(batched->kind) || call.batchSize == 1 ||
        batched->view.shape[batched->batch.axis] != 1) {
        return;
    }
    const Index fromEnd = batched->rank() - batched->batch.axis;
    for (Operand& x : inputs) {
        if (x.batch.axis < 0 && x.rank() >= fromEnd) {
            x = asPlaces(call, x, x.rank() - fromEnd).value_or(x);
        }
    }
}

Operand run(const Call& call, Converter converter, const Operands& data) {
    Call other = call;
    for (std::size_t i = 0; i < data.size(); ++i) {
        other.inputs[i] = &data[i];
    }
    Operand result = converter(other).at(0);
    call.readAttributes = other.readAttributes;
    call.readInputs = other.readInputs;
    return result;
}

} // namespace

std::optional<Operand> asPlaces(const Call& call, const Operand& constant, Index axis) {
    Net& net = call.net;
    if (!net.fixed(constant.view) || constant.view.shape[axis] != call.batchSize) {
        return std::nullopt;
    }
    const auto example = [&](Index i) { return net.values(net.sliced(constant.view, axis, i, 1)); };
    const auto rise = [&](Index i) {
        Numbers values = example(i);
        std::ranges::transform(values, example(i - 1), values.begin(), std::minus());
        return values;
    };
    const Numbers step = rise(1);
    for (Index i = 2; i < call.batchSize; ++i) {
        if (rise(i) != step) {
            return std::nullopt;
        }
    }
    if (std::ranges::count(step, 0) == std::ssize(step)) {
        return std::nullopt;
    }
    Shape shape = constant.view.shape;
    shape[axis] = 1;
    Operand first{net.constant(shape, example(0)), constant.kind, {axis}};
    first.step = std::make_shared<Operand>(first.with(net.constant(shape, step)));
    return first;
}

Operands convertWithPlaces(const Call& call, Converter converter) {
    const std::string& op = call.node.op;
    const bool joins = isOneOf(op, {"Add", "Sub", "Concat", "Max"});
    const bool moves = isOneOf(op, {"Expand", "Unsqueeze", "Squeeze", "Reshape", "Transpose"}) ||
                       (op == "Cast" && kindOfElement(call.integer("to", 0)) == Kind::Integer);
    Operands data = joins ? call.all() : moves ? Operands{call[0]} : Operands();
    findPlaces(call, data);
    for (std::size_t i = 0; i < call.inputs.size() && !isOneOf(op, {"Shape", "Size"}); ++i) {
        const bool follows = i < data.size() || (i == 1 && isOneOf(op, {"Gather", "GatherND"}));
        if (call.has(i) && (call.inputs[i]->shapeOnly || (call.inputs[i]->step && !follows))) {
            failAsMixing();
        }
    }
    if (std::ranges::none_of(data, [](const Operand& x) { return x.step != nullptr; })) {
        return converter(call);
    }
    Operand result = run(call, converter, data);
    for (Operand& x : data) {
        x = x.step ? Operand(*x.step)
                   : x.with(call.net.broadcast(call.scalar(0).view, x.view.shape));
    }
    result.shapeOnly = op == "Max"; // PyTorch broadcasts indices against each other in this way.
    result.step = std::make_shared<Operand>(run(call, converter, data));
    return {result};
}

} // namespace thaw::importer
