#include "core/onnx/absorbing.h"

#include <algorithm>

namespace thaw::importer {
namespace {

/// The run of `x` along which `vector` varies, if it does so along one axis only.
std::optional<Run> runAlong(const View& x, const View& vector) {
    const std::optional<std::vector<Runs>> axes = x.runsByAxis();
    const auto axis = std::ranges::find(vector.shape, vector.size()) - vector.shape.begin();
    if (vector.size() == 1) {
        return Run{};
    }
    if (!axes || axis == vector.rank() || (*axes)[axis].size() != 1) {
        return std::nullopt;
    }
    return (*axes)[axis][0];
}

/// The input of the layer that `view` is all of, if that layer has this type.
std::optional<View> inputOf(const Net& net, std::optional<View> view, std::string_view type) {
    const bool found = view && net.isWhole(*view) && net.sourceOf(*view).is(type);
    return found ? std::optional(net.sourceOf(*view).inputs[0]) : std::nullopt;
}

} // namespace

WeightPointer servingAs(Net& net, const View& vector, const std::string& ending) {
    if (!net.known(vector) || net.fixed(vector)) {
        return nullptr;
    }
    const WeightPointer weight = net.weight(vector.reshaped({vector.size()}));
    const bool fits =
        weight->name.empty() ? weight->madeFrom.empty() : ("." + weight->name).ends_with(ending);
    return fits ? weight : nullptr;
}

std::optional<View> withBias(Net& net, const View& x, const View& vector) {
    Node layer = net.sourceOf(x);
    const bool last = layer.is("dense") || layer.is("layer_norm");
    const bool first = layer.type.starts_with("conv") || layer.is("group_norm");
    if (!(last || first) || !layer.weight("weight") || layer.weight("bias")) {
        return std::nullopt;
    }
    const Index count = last ? layer.shape.back() : layer.shape.front();
    const Run channel{count, count == 1 ? 0 : last ? 1 : elementCount(layer.shape) / count};
    if (runAlong(x, vector) != channel || x.size() != elementCount(layer.shape)) {
        return std::nullopt;
    }
    // The bias of "rnn.weight_ih_l0" is "rnn.bias_ih_l0".
    std::string name = "." + layer.weight("weight")->name;
    const std::size_t at = name.rfind("weight");
    layer.weights["bias"] =
        servingAs(net, vector, at == name.npos ? "" : name.replace(at, 6, "bias"));
    if (!layer.weight("bias") || (at == name.npos && !layer.weight("bias")->name.empty() &&
                                  layer.weight("bias")->name.find("bias") == name.npos)) {
        return std::nullopt;
    }
    layer.values = nullptr;
    return View{net.add(std::move(layer)).source, x.offset, x.runs, x.shape};
}

std::optional<View> withGain(Net& net, const View& x, const View& vector) {
    Node layer = net.sourceOf(x);
    if (!layer.is("group_norm") || !layer.weights.empty() || !net.isWhole(x)) {
        return std::nullopt;
    }
    const Index count = vector.size();
    const Index groups = layer.integer("groups");
    const std::optional<Run> run = runAlong(x, vector);
    const View input = layer.inputs[0].reshaped(x.shape);
    if (run == Run{x.size() / groups, 1} && x.shape.back() == count) {
        layer.type = "layer_norm";
        layer.settings.erase("groups");
        layer.inputs = {net.asRows(input)};
    } else if (run == Run{count, x.size() / count} && count % groups == 0) {
        layer.inputs = {input.reshaped({std::ranges::find(x.shape, count), x.shape.end()})};
    } else {
        return std::nullopt;
    }
    layer.shape = layer.inputs[0].shape;
    layer.weights["weight"] = servingAs(net, vector, ".weight");
    if (!layer.weight("weight")) {
        return std::nullopt;
    }
    return net.add(std::move(layer)).reshaped(x.shape);
}

std::optional<Operand> asNormalization(const Call& call, const Operand& top, const View& bottom) {
    const Net& net = call.net;
    const auto rowsBehind = [&](const std::optional<View>& mean) -> std::optional<View> {
        const std::optional<View> rows = inputOf(net, mean, "mean");
        const bool alongRows = rows && net.sourceOf(*mean).integer("axis") == rows->rank() &&
                               rows->shape.back() == top.view.shape.back();
        return alongRows ? rows : std::nullopt;
    };
    const std::optional<View> x = inputOf(net, top.view, "subtract");
    const std::optional<View> shifted = inputOf(net, bottom, "sqrt");
    if (!x || top.rank() == 0 || bottom.shape.back() != 1 || x->size() != top.view.size()) {
        return std::nullopt;
    }
    const auto centred = inputOf(net, rowsBehind(inputOf(net, shifted, "scale")), "square");
    const View& mean = net.sourceOf(top.view).inputs[1];
    const std::optional<View> averaged = rowsBehind(mean);
    if (!centred || !centred->sameElements(top.view) || !averaged || !averaged->sameElements(*x) ||
        mean.shape.back() != 1 ||
        net.sourceOf(*shifted).settings.asTable().at(0).first != "offset" ||
        net.sourceOf(*shifted).number("offset") < 0) {
        return std::nullopt;
    }
    return normalized(call, top.with(x->reshaped(top.view.shape)), top.rank() - 1,
                      net.sourceOf(*shifted).number("offset"));
}

} // namespace thaw::importer
