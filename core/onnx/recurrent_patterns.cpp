#include "core/onnx/patterns.h"

#include <algorithm>

namespace thaw::importer {
namespace {

bool isRecurrent(const Node& node) {
    return node.is("rnn") || node.is("gru") || node.is("lstm");
}

std::vector<int> recurrentNodes(const Net& net) {
    std::vector<int> ids = net.live();
    std::erase_if(ids, [&](int id) { return !isRecurrent(net[id]); });
    return ids;
}

/// Where a view takes from a concatenation only what one node put in, it takes from that node.
void lookThroughConcatenations(Net& net) {
    // An element is followed as a number that holds its node and its index.
    static constexpr Index kNode = Index{1} << 32;
    std::map<int, Numbers> traces;
    const auto trace = [&](const View& view) {
        if (traces.contains(view.source)) {
            return gathered(view, traces[view.source]);
        }
        Numbers codes;
        for (const Index index : view.indices()) {
            codes.push_back(static_cast<double>(view.source * kNode + index));
        }
        return codes;
    };
    for (const int id : net.live()) {
        if (net[id].is("concat") || net[id].is("identity")) {
            std::vector<Numbers> inputs;
            std::ranges::transform(net[id].inputs, std::back_inserter(inputs), trace);
            traces[id] = *evaluate(net[id], inputs);
        }
    }
    net.forEachUse([&](View& view) {
        if (traces.contains(view.source) && view.size() > 0) {
            const Numbers codes = trace(view);
            std::vector<Index> indices(codes.begin(), codes.end());
            const Index source = indices[0] / kNode;
            if (std::ranges::all_of(indices, [&](Index code) { return code / kNode == source; })) {
                std::ranges::for_each(indices, [](Index& code) { code %= kNode; });
                view = View::fit(static_cast<int>(source), indices, view.shape).value_or(view);
            }
        }
    });
}

bool alike(const Node& a, const Node& b) {
    Value settings = a.settings;
    settings.erase("layers");
    return a.type == b.type && settings == b.settings &&
           !a.weight("bias_ih_l0") == !b.weight("bias_ih_l0");
}

/// Whether the names of its weights end so; nothing if they are all lost.
std::optional<bool> namesEndWith(const Node& node, const std::string& ending) {
    std::optional<bool> verdict;
    for (const auto& entry : node.weights) {
        if (const std::string& name = entry.second->name; !name.empty()) {
            verdict = verdict.value_or(false) || name.ends_with(ending);
        }
    }
    return verdict;
}

bool areDirections(Net& net, const Node& forward, const Node& backward) {
    if (!isRecurrent(forward) || !alike(forward, backward)) {
        return false;
    }
    const std::vector<Index> order = forward.inputs[0].indices();
    return order.front() <= order.end()[-forward.inputs[0].shape[1]] &&
           forward.inputs[0].shape == backward.inputs[0].shape &&
           net.flipped(forward.inputs[0], 0).sameElements(backward.inputs[0]) &&
           namesEndWith(backward, "_reverse").value_or(true);
}

void joinDirections(Net& net) {
    const std::vector<int> ids = recurrentNodes(net);
    for (const int forward : ids) {
        for (const int backward : ids) {
            if (forward == backward || !areDirections(net, net[forward], net[backward])) {
                continue;
            }
            Node node = net[forward];
            const Index units = std::exchange(node.shape[1], 2 * node.shape[1]);
            node.settings.set("bidirectional", true);
            for (const auto& [key, weight] : net[backward].weights) {
                node.weights[key + "_reverse"] = weight;
            }
            const View both = net.add(std::move(node));
            net.replace(forward, net.sliced(both, 1, 0, units));
            net.replace(backward, net.flipped(net.sliced(both, 1, units, units), 0));
        }
    }
}

void joinLayers(Net& net) {
    const std::vector<int> uses = net.useCounts();
    for (const int id : recurrentNodes(net)) {
        Node& upper = net[id];
        const View input = upper.inputs[0];
        const Node& lower = net.sourceOf(input);
        if (!alike(lower, upper) || input != net.whole(input.source) || uses[input.source] != 1) {
            continue;
        }
        const Index below = lower.settings.find("layers") != nullptr ? lower.integer("layers") : 1;
        const std::string ending = fmt::format("_l{}", below);
        if (namesEndWith(upper, ending)
                .value_or(!upper.scope.empty() && upper.scope == lower.scope)) {
            Node joined = lower;
            joined.settings.set("layers", below + 1);
            for (const auto& [key, weight] : upper.weights) {
                joined.weights[std::string(key).replace(key.find("_l0"), 3, ending)] = weight;
            }
            upper = std::move(joined);
        }
    }
}

void keepLastStatesOnly(Net& net, int id) {
    Node& node = net[id];
    const Index units = node.integer("units");
    const Index width = node.shape[1];
    std::vector<std::pair<View*, View>> changes;
    bool possible = true;
    net.forEachUse([&](View& view) {
        if (view.source != id) {
            return;
        }
        std::vector<Index> indices = view.indices();
        for (Index& index : indices) {
            // The backward direction ends at the first step.
            possible = possible && index / width == (index % width < units ? node.shape[0] - 1 : 0);
            index %= width;
        }
        const std::optional<View> last = View::fit(id, indices, view.shape);
        possible = possible && last;
        changes.emplace_back(&view, last.value_or(view));
    });
    // A sequence that happens to have one step may be given more later.
    if (possible && std::ranges::all_of(changes, [](auto& c) { return c.second.rank() < 2; })) {
        node.settings.set("output", "last");
        node.shape = {width};
        for (auto& [view, last] : changes) {
            *view = last;
        }
    }
}

} // namespace

void joinRecurrent(Net& net) {
    if (recurrentNodes(net).empty()) {
        return;
    }
    lookThroughConcatenations(net);
    joinDirections(net);
    lookThroughConcatenations(net);
    joinLayers(net);
    for (const int id : recurrentNodes(net)) {
        keepLastStatesOnly(net, id);
    }
}

} // namespace thaw::importer
