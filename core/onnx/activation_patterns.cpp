// Exporters spell a function in many ways, so it is known by its values and not by its form.
#include "core/onnx/patterns.h"

#include <algorithm>
#include <cmath>

namespace thaw::importer {
namespace {

/// What `view` holds where `root` holds `x`, if it is a function of that alone.
std::optional<double> valueAt(const Net& net, const View& view, const View& root, double x,
                              int depth) {
    if (view.sameElements(root)) {
        return x;
    }
    const Node& node = net.sourceOf(view);
    const auto one = unaryFunction(node);
    const auto two = binaryFunction(node);
    if (depth == 0 || !net.isWhole(view) || view.size() != root.size() || (!one && !two)) {
        return std::nullopt;
    }
    const std::optional<double> a = valueAt(net, node.inputs[0], root, x, depth - 1);
    if (!a || one) {
        return a ? std::optional(one(*a)) : std::nullopt;
    }
    const std::optional<double> b = valueAt(net, node.inputs[1], root, x, depth - 1);
    return b ? std::optional(two(*a, *b)) : std::nullopt;
}

bool computes(const Net& net, int id, const View& root, const std::string& type) {
    constexpr int kLongestSpelling = 10;
    const auto function = unaryFunction({type});
    return std::ranges::all_of(
        Numbers{0.7, -1e4, -9, -3.2, -2.6, -1.7, -0.6, 0, 0.1, 1.3, 2.1, 2.8, 3.4, 9, 1e4, -1e30,
                1e30},
        [&](double x) {
            const std::optional<double> y = valueAt(net, net.whole(id), root, x, kLongestSpelling);
            return y && std::abs(*y - function(x)) <= 1e-6 * (1 + std::abs(function(x)));
        });
}

void recogniseActivation(Net& net, int id) {
    // In every spelling the argument is at most three steps from the end.
    std::vector<View> roots = net[id].inputs;
    std::size_t next = 0;
    for (int step = 1; step < 3; ++step) {
        for (const std::size_t end = roots.size(); next < end; ++next) {
            const Node& source = net.sourceOf(roots[next]);
            if (unaryFunction(source) || binaryFunction(source)) {
                roots.insert(roots.end(), source.inputs.begin(), source.inputs.end());
            }
        }
    }
    for (const View& root : roots) {
        for (const char* type : {"silu", "gelu", "gelu_tanh", "hard_swish", "hard_sigmoid"}) {
            if (computes(net, id, root, type)) {
                Node& node = net[id];
                node.type = type;
                node.settings = {};
                node.inputs = {root.reshaped(node.shape)};
                return;
            }
        }
    }
}

} // namespace

void recogniseActivations(Net& net) {
    for (const int id : net.live()) {
        if (net[id].is("multiply") || net[id].is("scale") || net[id].is("clamp")) {
            recogniseActivation(net, id);
        }
    }
}

} // namespace thaw::importer
