#include "core/onnx/patterns.h"

#include <algorithm>
#include <cmath>

namespace thaw::importer {
namespace {

/// Looks through multiplications by a number, and gathers them in `factor`.
View unscaled(const Net& net, View view, double& factor) {
    for (;;) {
        const Node& node = net.sourceOf(view);
        const bool scales = node.is("scale") && node.settings.find("offset") == nullptr;
        const auto behind = scales || node.is("identity") ? net.seenThrough(view) : std::nullopt;
        if (!behind) {
            return view;
        }
        factor *= scales ? unaryFunction(node)(1) : 1;
        view = *behind;
    }
}

const Node* wholeOf(const Net& net, const View& view, std::string_view type) {
    return net.isWhole(view) && net.sourceOf(view).is(type) ? &net.sourceOf(view) : nullptr;
}

bool isCausalMask(const Net& net, const View& mask, Index steps) {
    if (!net.fixed(mask) || mask.size() % (steps * steps) != 0 || mask.shape.back() != steps) {
        return false;
    }
    const Numbers values = net.values(mask);
    return std::ranges::all_of(ascending(mask.size()), [&](Index i) {
        return i % steps > i / steps % steps ? values[i] <= -1e9 : values[i] == 0;
    });
}

/// Attention that its author wrote out stays so, or its weights would lose their names.
bool mayBeNamed(const Node& dense, std::string_view ending) {
    const Weight& weight = *dense.weight("weight");
    return weight.learnt &&
           (weight.name.empty() ? weight.madeFrom.empty() : weight.name.ends_with(ending));
}

Node attentionNode(const Node& in, const Node& out, Index steps, Index heads, bool causal) {
    const Index width = out.shape.back();
    Node node{"attention", {in.inputs[0].reshaped({steps, width})}, {steps, width}};
    node.scope = in.scope;
    node.settings.set("heads", heads);
    if (causal) {
        node.settings.set("causal", true);
    }
    node.weights["in_proj_weight"] = in.weight("weight");
    node.weights["out_proj.weight"] = out.weight("weight");
    if (in.weight("bias") || out.weight("bias")) {
        node.weights["in_proj_bias"] = weightOrZeros(in.weight("bias"), 3 * width);
        node.weights["out_proj.bias"] = weightOrZeros(out.weight("bias"), width);
    }
    return node;
}

/// The attention layer that ends in the dense layer `out`, if there is one.
std::optional<Node> attentionBehind(const Net& net, const Node& out) {
    double outer = 1;
    const View mixed = unscaled(net, out.inputs[0], outer);
    const Node& mix = net.sourceOf(mixed);
    const Node* softmax = mix.is("matmul") ? wholeOf(net, mix.inputs[0], "softmax") : nullptr;
    if (softmax == nullptr || softmax->settings.find("axis") != nullptr) {
        return std::nullopt;
    }
    const Index steps = mix.inputs[0].shape.back();
    const Index size = mix.shape.back();
    const Index heads = elementCount(mix.shape) / (steps * size);
    const Index width = heads * size;

    double factor = 1;
    View scores = unscaled(net, softmax->inputs[0], factor);
    const Node* masked = wholeOf(net, scores, "add");
    if (masked != nullptr) {
        if (factor <= 0 || !isCausalMask(net, masked->inputs[1], steps)) {
            return std::nullopt;
        }
        scores = unscaled(net, masked->inputs[0], factor);
    }
    const Node* product = wholeOf(net, scores, "matmul");
    if (product == nullptr || heads == 0 || softmax->shape.back() != steps) {
        return std::nullopt;
    }
    const View queries = unscaled(net, product->inputs[0], factor);
    const View keys = unscaled(net, product->inputs[1], factor);
    const View values = unscaled(net, mix.inputs[1], outer);
    const Node& in = net.sourceOf(queries);
    const Run head{heads, size};
    const Run step{steps, 3 * width};
    const Run feature{size, 1};
    const auto laidOut = [&](const View& view, int source, Index offset, const Runs& runs) {
        return view.sameElements(View::of(source, offset, runs, {steps, width}));
    };
    const bool fits =
        in.is("dense") && in.weight("weight")->tensor.shape == Shape{3 * width, width} &&
        elementCount(in.shape) == 3 * steps * width && product->inputs[0].shape.back() == size &&
        out.weight("weight")->tensor.shape == Shape{width, width} && outer == 1 &&
        std::abs(factor * std::sqrt(size) - 1) < 1e-5 &&
        laidOut(queries, queries.source, 0, {head, step, feature}) &&
        laidOut(keys, queries.source, width, {head, feature, step}) &&
        laidOut(values, queries.source, 2 * width, {head, step, feature}) &&
        laidOut(mixed, mixed.source, 0, {{steps, size}, {heads, steps * size}, feature}) &&
        mayBeNamed(in, "in_proj_weight") && mayBeNamed(out, "out_proj.weight");
    return fits ? std::optional(attentionNode(in, out, steps, heads, masked != nullptr))
                : std::nullopt;
}

} // namespace

void recogniseAttention(Net& net) {
    for (const int id : net.live()) {
        if (net[id].is("dense")) {
            if (std::optional<Node> attention = attentionBehind(net, net[id])) {
                net.replace(id, net.add(std::move(*attention)));
            }
        }
    }
}

} // namespace thaw::importer
