#include "core/onnx/layout.h"

#include <algorithm>

namespace thaw::importer {
namespace {

bool hasNoBatch(const Node& node) {
    return node.is("parameter") || node.is("constant");
}

class Layout {
public:
    explicit Layout(Net& net) : m_net(net), m_uses(net.useCounts()) {}

    void run() {
        for (const int id : m_net.live()) {
            Node& node = m_net[id];
            m_net.scope = node.scope;
            const bool spreads = broadcasts(node);
            for (std::size_t i = 0; i < node.inputs.size(); ++i) {
                const bool bareWillDo =
                    spreads ? std::ranges::any_of(node.inputs,
                                                  [&](const View& x) { return hasBatch(x); })
                            : node.is("matmul") && i == 1 && node.inputs[i].rank() == 2;
                node.inputs[i] = plain(node.inputs[i], bareWillDo, spreads);
            }
        }
        m_net.scope.clear();
        for (View& output : m_net.outputs) {
            output = plain(output, false, false);
        }
    }

private:
    bool hasBatch(const View& view) const { return !hasNoBatch(m_net.sourceOf(view)); }

    View plain(View view, bool bareWillDo, bool spreads) {
        // Its own input is plain by now.
        if (m_net.sourceOf(view).is("identity")) {
            view = *m_net.seenThrough(view);
        }
        if (hasNoBatch(m_net.sourceOf(view))) {
            view = boxed(storedAsWanted(view), 0);
            const Shape& own = m_net.sourceOf(view).shape;
            const std::size_t rank = view.shape.size() + 1;
            const bool fits =
                spreads ? padded(own, rank) == padded(view.shape, rank) : own == view.shape;
            if (bareWillDo && fits && m_net.isWhole(view)) {
                return m_net.whole(view.source);
            }
            const View bare = m_net.whole(view.source);
            if (bareWillDo && !spreads && own.size() == 2 && view == m_net.permuted(bare, {1, 0})) {
                return layer("transpose", bare, view.shape, Value::Table{{"axes", Shape{1, 0}}});
            }
            auto [expansion, fresh] = m_expansions.try_emplace(view.source);
            if (fresh) {
                expansion->second = layer("expand", bare, own, {}).source;
            }
            view.source = expansion->second;
        }
        const auto [made, fresh] = m_made.try_emplace(view);
        if (fresh) {
            made->second = reshaped(ordered(boxed(view, 1)), view.shape);
        }
        return made->second;
    }

    /// A tensor that has no name to keep can be stored in the very shape in which it is used.
    View storedAsWanted(const View& view) {
        const Node& source = m_net.sourceOf(view);
        const bool free = source.is("constant")
                              ? source.origins.empty()
                              : source.name.empty() && m_uses.at(view.source) == 1 &&
                                    view.size() == elementCount(source.shape);
        if (!free || (view == m_net.whole(view.source) && view.rank() > 0)) {
            return view;
        }
        const auto values = std::make_shared<Numbers>(m_net.values(view));
        return m_net.stored({"", Kind::Real, view.shape, values}, source.type, false);
    }

    View layer(const char* type, const View& input, const Shape& shape, Value settings) {
        return m_net.add({type, {input}, shape, std::move(settings)});
    }

    View reshaped(const View& input, const Shape& shape) {
        if (input.shape == shape) {
            return input;
        }
        return shape.size() == 1 && input.rank() > 1
                   ? layer("flatten", input, shape, {})
                   : layer("reshape", input, shape, Value::Table{{"shape", shape}});
    }

    /// If the view fills a box in its source, the same elements of slices that cut that box out.
    /// `firstAxis` is 1 if the source has a batch axis.
    View boxed(const View& view, std::size_t firstAxis) {
        const Shape all = m_net.sourceOf(view).shape;
        if (view.size() >= elementCount(all)) {
            return view;
        }
        std::vector<Index> indices = view.indices();
        const auto [least, most] = std::ranges::minmax(indices);
        Shape start;
        Shape box;
        for (std::size_t axis = 0; axis < all.size(); ++axis) {
            const Index stride = elementCount(all, axis + 1, all.size());
            start.push_back(least / stride % all[axis]);
            box.push_back(std::max<Index>(0, most / stride % all[axis] - start.back() + 1));
        }
        for (Index& index : indices) {
            Index rest = std::exchange(index, 0);
            for (Index axis = std::ssize(all) - 1, stride = 1; axis >= 0; stride *= box[axis--]) {
                const Index place = rest % all[axis] - start[axis];
                if (place < 0 || place >= box[axis]) {
                    return view;
                }
                index += place * stride;
                rest /= all[axis];
            }
        }
        std::optional<View> inside = View::fit(0, indices, view.shape);
        if (!inside || elementCount(box) != view.size()) {
            return view;
        }
        View cut = m_net.whole(view.source);
        for (std::size_t axis = 0; axis < all.size(); ++axis) {
            if (box[axis] != all[axis]) {
                Shape shape = cut.shape;
                shape[axis] = box[axis];
                cut = layer("slice", cut, shape,
                            Value::Table{{"axis", axis + firstAxis},
                                         {"start", start[axis]},
                                         {"stop", start[axis] + box[axis]}});
            }
        }
        inside->source = cut.source;
        return *inside;
    }

    /// A layer that gives the view's elements in the view's order, in any shape.
    View ordered(const View& view) {
        View source = m_net.whole(view.source);
        if (m_net.isWhole(view)) {
            return source;
        }
        // One transposition does it if the source has the view's axes.
        Runs runs;
        for (const Runs& axis : view.runsByAxis().value_or(std::vector<Runs>{view.runs})) {
            runs.insert(runs.end(), axis.begin(), axis.end());
        }
        Runs stored = runs;
        std::ranges::sort(stored, std::greater(), &Run::stride);
        Shape sizes;
        Shape strides;
        Shape axes{0};
        for (const Run& run : runs) {
            sizes.push_back(run.size);
            strides.push_back(run.stride);
            axes.push_back(1 + (std::ranges::find(stored, run) - stored.begin()));
        }
        if (!m_net.isWhole(View::of(view.source, view.offset, stored, view.shape))) {
            return layer(
                "strided", source, sizes,
                Value::Table{{"shape", sizes}, {"strides", strides}, {"offset", view.offset}});
        }
        Shape storedSizes;
        std::ranges::transform(stored, std::back_inserter(storedSizes), &Run::size);
        return layer("transpose", reshaped(source, storedSizes), sizes,
                     Value::Table{{"axes", axes}});
    }

    Net& m_net;
    std::vector<int> m_uses;
    std::map<int, int> m_expansions;
    std::map<View, View> m_made;
};

void skipIdentities(Net& net) {
    net.forEachUse([&](View& view) {
        while (net.sourceOf(view).is("identity")) {
            const std::optional<View> behind = net.seenThrough(view);
            if (!behind) {
                break;
            }
            view = *behind;
        }
    });
}

void mergeActivations(Net& net) {
    static const std::set<std::string_view> kActivations = {
        "relu", "relu6", "tanh",       "sigmoid",      "gelu",    "gelu_tanh",
        "silu", "elu",   "hard_swish", "hard_sigmoid", "softplus"};
    const std::vector<int> uses = net.useCounts();
    std::map<WeightPointer, int> owners;
    for (const int id : net.live()) {
        for (const auto& entry : net[id].weights) {
            ++owners[entry.second];
        }
    }
    for (const int id : net.live()) {
        // An `activation` has no settings, and a loss wants what goes into a last sigmoid.
        if (!kActivations.contains(net[id].type) || !net[id].settings.asTable().empty() ||
            (net[id].is("sigmoid") && std::ranges::count(net.outputs, id, &View::source) > 0)) {
            continue;
        }
        const View input = net[id].inputs[0];
        Node& host = net[input.source];
        // A call would run the activation too.
        const bool own = host.is("add") || owners[host.weight("weight")] == 1;
        if (own && uses[input.source] == 1 && host.settings.find("activation") == nullptr) {
            host.settings.set("activation", net[id].type);
            net.replace(id, input);
        }
    }
}

} // namespace

void layOut(Net& net) {
    skipIdentities(net);
    Layout(net).run();
    mergeActivations(net);
    skipIdentities(net);
}

} // namespace thaw::importer
