#include "core/onnx/net.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

namespace thaw::importer {
namespace {

View joinedAxes(const View& like, Index offset, const std::vector<Runs>& axes, const Shape& shape) {
    Runs runs;
    for (const Runs& axis : axes) {
        runs.insert(runs.end(), axis.begin(), axis.end());
    }
    return View::of(like.source, offset, runs, shape);
}

} // namespace

WeightPointer weightOrZeros(const WeightPointer& weight, Index size) {
    return weight ? weight
                  : std::make_shared<Weight>(
                        Weight{.tensor = {{size}, Numbers(size)}, .learnt = false});
}

WeightPointer Node::weight(const std::string& key) const {
    const auto found = weights.find(key);
    return found == weights.end() ? nullptr : found->second;
}

double tidied(double number) {
    if (!(std::abs(number) < 3e38)) {
        return number;
    }
    const std::string text = fmt::format("{}", static_cast<float>(number));
    std::from_chars(text.data(), text.data() + text.size(), number);
    return number;
}

Numbers gathered(const View& view, const Numbers& source) {
    if (view.contiguous()) {
        return {source.begin() + view.offset, source.begin() + view.offset + view.size()};
    }
    const std::vector<Index> indices = view.indices();
    Numbers values(indices.size());
    std::ranges::transform(indices, values.begin(), [&](Index index) { return source[index]; });
    return values;
}

View Net::add(Node node) {
    constexpr std::size_t kMostOrigins = 64;
    checkShape(node.shape);
    if (node.scope.empty()) {
        node.scope = scope;
    }
    node.learnt = node.is("parameter") || !node.weights.empty() ||
                  std::ranges::any_of(node.inputs, [&](auto& x) { return sourceOf(x).learnt; });
    if (!node.inputs.empty() &&
        std::ranges::all_of(node.inputs, [&](const View& input) { return known(input); })) {
        std::vector<Numbers> inputs;
        std::set<int> origins;
        for (const View& input : node.inputs) {
            inputs.push_back(values(input));
            origins.insert(sourceOf(input).origins.begin(), sourceOf(input).origins.end());
        }
        if (std::optional<Numbers> result = evaluate(node, inputs)) {
            if (origins.empty() && !node.learnt) {
                return constant(node.shape, std::move(*result));
            }
            node.values = std::make_shared<Numbers>(std::move(*result));
            node.origins.assign(origins.begin(), origins.end());
            node.origins.resize(std::min(origins.size(), kMostOrigins));
            if (!node.weights.empty()) {
                node.origins.push_back(size());
            }
        }
    }
    if (!node.values && elementCount(node.shape) <= 0) {
        fail({}, "its result is empty");
    }
    m_nodes.push_back(std::move(node));
    return whole(size() - 1);
}

void Net::clear() {
    m_nodes.clear();
    m_weights.clear();
    m_namedWeights.clear();
}

View Net::constant(const Shape& shape, Numbers values) {
    THAW_ASSERT(std::ssize(values) == elementCount(shape));
    return add({.type = "constant",
                .shape = shape,
                .values = std::make_shared<Numbers>(std::move(values))});
}

View Net::stored(const OnnxTensor& tensor, const std::string& type, bool kept) {
    // A layer's own tensor has an axis at least, which load_state_dict takes for a scalar too.
    return add({.type = type,
                .shape = padded(tensor.shape, 1),
                .name = tensor.name,
                .values = tensor.values,
                .origins = kept ? std::vector{size()} : std::vector<int>{}})
        .reshaped(tensor.shape);
}

bool Net::isWhole(const View& view) const {
    return view.contiguous() && view.size() == elementCount(sourceOf(view).shape);
}

std::vector<Runs> Net::axesOf(View& view, Index singleRunAxis) {
    std::optional<std::vector<Runs>> axes = view.runsByAxis();
    if (!axes || (singleRunAxis >= 0 && (*axes)[singleRunAxis].size() > 1)) {
        view = add({"identity", {view}, view.shape});
        axes = view.runsByAxis();
    }
    return *axes;
}

View Net::permuted(const View& view, const std::vector<Index>& order) {
    if (order.size() != view.shape.size() ||
        !std::ranges::is_permutation(order, ascending(view.rank()))) {
        fail({}, "{} is not an order of the axes of {}", shapeText(order), shapeText(view.shape));
    }
    Shape shape;
    std::vector<Index> moved;
    for (const Index axis : order) {
        shape.push_back(view.shape[axis]);
        if (view.shape[axis] != 1) {
            moved.push_back(axis);
        }
    }
    if (std::ranges::is_sorted(moved)) {
        return view.reshaped(shape);
    }
    View from = view;
    const std::vector<Runs> axes = axesOf(from);
    std::vector<Runs> ordered;
    for (const Index axis : order) {
        ordered.push_back(axes[axis]);
    }
    return joinedAxes(from, from.offset, ordered, shape);
}

View Net::sliced(const View& view, Index axis, Index start, Index count, Index step) {
    Shape shape = view.shape;
    const Index size = std::exchange(shape.at(axis), count);
    if (count == 0 || view.size() == 0) {
        return View::of(view.source, 0, {}, shape);
    }
    const Index last = start + (count - 1) * step;
    if (count < 0 || std::min(start, last) < 0 || std::max(start, last) >= size) {
        fail({}, "it takes elements {} to {} of an axis of {}", start, last, size);
    }
    if (count == size && start == 0 && (step == 1 || size == 1)) {
        return view;
    }
    View from = view;
    std::vector<Runs> axes = axesOf(from, axis);
    const Index stride = axes[axis].empty() ? 0 : axes[axis][0].stride;
    axes[axis] = {{count, count == 1 ? 0 : stride * step}};
    return joinedAxes(from, from.offset + start * stride, axes, shape);
}

View Net::flipped(const View& view, Index axis) {
    return sliced(view, axis, view.shape.at(axis) - 1, view.shape.at(axis), -1);
}

View Net::broadcast(const View& view, const Shape& shape) {
    const Shape full = broadcastShape(view.shape, shape);
    View from = view.reshaped(padded(view.shape, full.size()));
    if (from.shape == full) {
        return from;
    }
    std::vector<Runs> axes = axesOf(from);
    for (std::size_t axis = 0; axis < full.size(); ++axis) {
        if (from.shape[axis] == 1) {
            axes[axis] = {{full[axis], 0}};
        }
    }
    return joinedAxes(from, from.offset, axes, full);
}

View Net::unrepeated(const View& view, Index end) {
    View result = view;
    const std::optional<std::vector<Runs>> axes = view.runsByAxis();
    for (Index axis = 0; axes && axis < end; ++axis) {
        if ((*axes)[axis].size() == 1 && (*axes)[axis][0].stride == 0) {
            result = sliced(result, axis, 0, 1);
        }
    }
    return result;
}

View Net::asRows(const View& view) const {
    const Shape& own = sourceOf(view).shape;
    const Index width = view.shape.at(view.shape.size() - 1);
    if (isWhole(view) && !known(view) && !own.empty() && own.back() == width) {
        return view.reshaped(own);
    }
    Shape shape = withoutOnes({view.shape.begin(), view.shape.end() - 1});
    shape.push_back(width);
    return view.reshaped(shape);
}

std::optional<View> Net::seenThrough(const View& view) const {
    const View& inner = sourceOf(view).inputs.at(0);
    if (inner.contiguous()) {
        return View{inner.source, inner.offset + view.offset, view.runs, view.shape};
    }
    if (isWhole(view)) {
        return inner.reshaped(view.shape);
    }
    const std::vector<Index> innerIndices = inner.indices();
    std::vector<Index> indices = view.indices();
    for (Index& index : indices) {
        index = innerIndices[index];
    }
    return View::fit(inner.source, indices, view.shape);
}

Numbers Net::values(const View& view) const {
    if (!known(view)) {
        fail({}, "it needs a constant where the model gives it a value that depends on the input");
    }
    return gathered(view, *sourceOf(view).values);
}

Numbers Net::fixedValues(const View& view) const {
    if (known(view) && !fixed(view)) {
        fail({}, "it needs a constant where the model gives it a value that trains");
    }
    return values(view);
}

std::optional<double> Net::literal(const View& view) const {
    const auto named = [&](int id) { return !(*this)[id].name.empty(); };
    if (!fixed(view) || view.size() == 0 || std::ranges::any_of(sourceOf(view).origins, named)) {
        return std::nullopt;
    }
    const Numbers& all = *sourceOf(view).values;
    const double first = all[view.offset];
    const auto same = [&](double value) { return value == first; };
    const bool uniform = all.size() == 1 || std::ranges::all_of(values(view), same);
    return uniform ? std::optional(first) : std::nullopt;
}

std::optional<int> Net::storedBehind(const View& view) const {
    if (sourceOf(view).inputs.empty()) {
        return isWhole(view) ? std::optional(view.source) : std::nullopt;
    }
    // An element is followed as a number that holds its node and its index.
    constexpr Index kNode = Index{1} << 32;
    std::map<int, Numbers> traces;
    for (const int id : live({view})) {
        const Node& node = (*this)[id];
        if (node.inputs.empty()) {
            traces[id].resize(node.values->size());
            std::iota(traces[id].begin(), traces[id].end(), static_cast<double>(id * kNode));
        } else if (node.is("concat") || node.is("identity")) {
            std::vector<Numbers> inputs;
            for (const View& input : node.inputs) {
                inputs.push_back(gathered(input, traces[input.source]));
            }
            traces[id] = *evaluate(node, inputs);
        } else {
            return std::nullopt;
        }
    }
    const Numbers codes = gathered(view, traces[view.source]);
    const auto id = static_cast<int>(static_cast<Index>(codes.at(0)) / kNode);
    return codes == traces[id] ? std::optional(id) : std::nullopt;
}

WeightPointer Net::weight(const View& view) {
    if (const auto found = m_weights.find(view); found != m_weights.end()) {
        return found->second;
    }
    auto weight = std::make_shared<Weight>(
        Weight{known(view) && isWhole(view) ? SharedTensor(view.shape, sourceOf(view).values)
                                            : SharedTensor(view.shape, values(view)),
               {},
               view,
               sourceOf(view).learnt});
    const std::optional<int> stored = view.size() > 0 ? storedBehind(view) : std::nullopt;
    if (stored && (*this)[*stored].shape == view.shape && !(*this)[*stored].name.empty()) {
        weight->name = (*this)[*stored].name;
        return m_weights[view] = m_namedWeights.emplace(weight->name, weight).first->second;
    }
    for (const int id : sourceOf(view).origins) {
        if ((*this)[id].is("parameter") && !(*this)[id].name.empty()) {
            weight->madeFrom.push_back((*this)[id].name);
        }
    }
    return m_weights[view] = weight;
}

std::vector<int> Net::live(const std::vector<View>& roots) const {
    std::vector<int> order;
    std::vector<bool> seen(m_nodes.size());
    // Not recursive: an unrolled network is a chain as long as its sequence.
    std::vector<std::pair<int, std::size_t>> path;
    const auto enter = [&](const View& view) {
        if (!seen[view.source]) {
            seen[view.source] = true;
            path.emplace_back(view.source, 0);
        }
    };
    for (const View& root : roots) {
        for (enter(root); !path.empty();) {
            auto& [id, next] = path.back();
            if (next < (*this)[id].inputs.size()) {
                enter((*this)[id].inputs[next++]);
            } else {
                order.push_back(id);
                path.pop_back();
            }
        }
    }
    return order;
}

void Net::forEachUse(const std::function<void(View&)>& visit) {
    for (const int id : live()) {
        std::ranges::for_each((*this)[id].inputs, std::cref(visit));
    }
    std::ranges::for_each(outputs, std::cref(visit));
}

std::vector<int> Net::useCounts() {
    std::vector<int> counts(m_nodes.size());
    forEachUse([&](const View& view) { ++counts[view.source]; });
    return counts;
}

void Net::replace(int id, const View& view) {
    Node& node = (*this)[id];
    node = {.type = "identity",
            .inputs = {view.reshaped(node.shape)},
            .shape = node.shape,
            .scope = node.scope,
            .learnt = node.learnt};
}

} // namespace thaw::importer
