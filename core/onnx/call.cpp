#include "core/onnx/call.h"

#include <algorithm>
#include <cmath>

namespace thaw::importer {
namespace {

/// One example's part of a tensor that is the same for all of them.
View oneExampleOf(const Call& call, const View& view, Batch batch) {
    const Index size = view.shape[batch.axis];
    if (size == 1) {
        return view;
    }
    if (size % (call.batchSize * batch.inner) != 0 || view.size() == 0) {
        failAsMixing();
    }
    const Index inner = batch.inner * elementCount(view.shape, batch.axis + 1, view.shape.size());
    const View split = view.reshaped({view.size() / call.batchSize / inner, call.batchSize, inner});
    const View first = call.net.sliced(split, 1, 0, 1);
    const View repeated = call.net.broadcast(first, split.shape);
    Shape shape = view.shape;
    shape[batch.axis] /= call.batchSize;
    if (repeated.sameElements(split)) {
        return first.reshaped(shape);
    }
    // An optimizer folds a parameter that is given to each example into one tensor without a name.
    const Node& source = call.net.sourceOf(view);
    const bool folded = source.is("parameter") && source.name.empty();
    if (!(folded || call.net.fixed(view)) || call.net.values(repeated) != call.net.values(split)) {
        failAsMixing();
    }
    const auto values = std::make_shared<Numbers>(call.net.values(first));
    return call.net.stored({"", Kind::Real, shape, values}, folded ? "parameter" : "constant",
                           folded);
}

/// With one example: the operand's batch, unless its axis has been worked on since.
Batch loneBatchOf(const Operand& operand) {
    const Batch& batch = operand.batch;
    const bool kept = batch.axis >= 0 && batch.axis < operand.rank() &&
                      operand.view.shape[batch.axis] == batch.size;
    if (!kept) {
        return {};
    }
    const bool only = batch.size == 1 && std::ranges::count(operand.view.shape, 1) == 1;
    return {batch.axis, batch.inner, batch.size, batch.sure || only};
}

/// With one example: where the batch lies after a reshape.
Batch loneBatchIn(const Shape& shape, const Operand& operand) {
    const Batch old = loneBatchOf(operand);
    const Shape& before = operand.view.shape;
    if (old.axis < 0 || shape == before) {
        return old;
    }
    const Index distance = old.inner * elementCount(before, old.axis + 1, before.size());
    std::vector<Index> own;
    Batch shared;
    for (Index axis = 0; axis < std::ssize(shape) && distance > 0; ++axis) {
        const Index after = elementCount(shape, axis + 1, shape.size());
        if (shape[axis] == 1 && after == distance) {
            own.push_back(axis);
        } else if (shared.axis < 0 && after > 0 && distance % after == 0 &&
                   shape[axis] % (distance / after) == 0) {
            shared = {axis, distance / after, shape[axis], false};
        }
    }
    const bool staysFirst = old.axis == 0 && old.sure && shape.size() <= before.size();
    return own.empty() ? shared : Batch{own[0], 1, 1, own.size() == 1 || staysFirst};
}

/// With one example: the batch of operands that broadcast against each other.
Batch loneBatchOfAll(const Operands& operands) {
    Batch best;
    const auto worth = [](const Batch& batch) {
        return batch.axis < 0 ? 0 : 1 + (batch.size == 1 ? 1 : 0) + (batch.sure ? 2 : 0);
    };
    for (const Operand& operand : operands) {
        const Batch batch = loneBatchOf(operand);
        if (worth(batch) == 4 && worth(best) == 4 && batch.axis != best.axis) {
            failAsMixing();
        }
        best = worth(batch) > worth(best) ? batch : best;
    }
    return best;
}

} // namespace

void failAsMixing() {
    fail({}, "it works across the examples of a batch, and layers work on each by itself");
}

Index toIndex(double number) {
    constexpr double kFar = 1e12;
    return std::isnan(number) ? 0 : static_cast<Index>(std::clamp(number, -kFar, kFar));
}

Index axisIn(Index axis, Index rank) {
    if (axis < -rank || axis >= rank) {
        fail({}, "it names axis {} of a tensor with {} axes", axis, rank);
    }
    return axis < 0 ? axis + rank : axis;
}

void Call::requireAllRead() const {
    for (const auto& entry : node.attributes) {
        if (!readAttributes.contains(entry.first)) {
            fail({}, "its attribute \"{}\" cannot be imported", entry.first);
        }
    }
    for (std::size_t input = 0; input < inputs.size(); ++input) {
        if (has(input) && !readInputs.contains(input)) {
            fail({}, "its input {} cannot be imported", input + 1);
        }
    }
}

void Call::ignore(std::initializer_list<std::string_view> attributes) const {
    for (const std::string_view name : attributes) {
        readAttributes.emplace(name);
    }
}

void Call::warn(const std::string& sentence) const {
    if (std::ranges::count(*warnings, sentence) == 0) {
        warnings->push_back(sentence);
    }
}

const Operand& Call::operator[](std::size_t input) const {
    if (!has(input) || inputs[input]->view.source < 0) {
        fail({}, "its input {} is missing, or is not a tensor", input + 1);
    }
    readInputs.insert(input);
    return *inputs[input];
}

Operands Call::all() const {
    Operands operands{(*this)[0]};
    for (std::size_t i = 1; i < inputs.size(); ++i) {
        operands.push_back((*this)[i]);
    }
    return operands;
}

const OnnxAttribute* Call::attribute(std::string_view name) const {
    readAttributes.emplace(name);
    const auto found = node.attributes.find(name);
    return found == node.attributes.end() ? nullptr : &found->second;
}

double Call::number(std::string_view name, double fallback) const {
    const OnnxAttribute* found = attribute(name);
    return found != nullptr ? tidied(found->numbers.at(0)) : fallback;
}

Index Call::integer(std::string_view name, Index fallback) const {
    const OnnxAttribute* found = attribute(name);
    return found != nullptr ? toIndex(found->numbers.at(0)) : fallback;
}

std::string Call::text(std::string_view name, std::string_view fallback) const {
    const OnnxAttribute* found = attribute(name);
    return found != nullptr ? found->strings.at(0) : std::string(fallback);
}

std::string Call::choice(std::string_view name, const Names& choices) const {
    std::string given = text(name, choices[0]);
    if (std::ranges::count(choices, given) == 0) {
        fail({}, "its attribute \"{}\" is \"{}\", which cannot be imported", name, given);
    }
    return given;
}

Shape Call::sizes(std::string_view name, Index count, Index fallback, Index least) const {
    constexpr Index kMost = 1 << 20;
    const Shape values = integers(name, inputs.size()).value_or(Shape(count, fallback));
    if (std::ssize(values) != count ||
        std::ranges::any_of(values, [&](Index value) { return value < least || value > kMost; })) {
        fail({}, "expected {} numbers from {} to {} as \"{}\", found {}", count, least, kMost, name,
             shapeText(values));
    }
    return values;
}

std::optional<Numbers> Call::numbers(std::string_view name, std::size_t input) const {
    if (has(input)) {
        return net.fixedValues((*this)[input].view);
    }
    const OnnxAttribute* found = attribute(name);
    return found != nullptr ? std::optional(found->numbers) : std::nullopt;
}

std::optional<Shape> Call::integers(std::string_view name, std::size_t input) const {
    const std::optional<Numbers> values = numbers(name, input);
    if (!values) {
        return std::nullopt;
    }
    Shape result(values->size());
    std::ranges::transform(*values, result.begin(), toIndex);
    return result;
}

Shape Call::integers(std::size_t input) const {
    (*this)[input];
    return *integers("", input);
}

Shape Call::fullShape(const Operand& operand) const {
    Shape shape = operand.view.shape;
    if (operand.batch.axis >= 0) {
        shape.at(operand.batch.axis) *= batchSize;
    }
    return shape;
}

bool Call::holdsBatch(const Operand& operand, Index axis) const {
    const Batch batch = batchSize == 1 ? loneBatchOf(operand) : operand.batch;
    return batch.axis == axis && batch.sure;
}

void Call::requireWithinExample(const Operand& operand, Index axis) const {
    if (holdsBatch(operand, axis)) {
        failAsMixing();
    }
}

WeightPointer Call::variable(const View& view) const {
    WeightPointer weight = net.known(view) ? net.weight(view) : nullptr;
    Names sources = weight ? weight->madeFrom : Names();
    for (const int id : weight ? std::vector<int>() : net.live({view})) {
        if (!net[id].name.empty()) {
            sources.push_back(net[id].name);
        }
    }
    if (!weight || !sources.empty()) {
        fail({},
             "its weights are computed from {}, and a layer can only train a tensor that it takes "
             "as it is; remove the mask or the parametrization before exporting",
             sources.empty() ? "other values" : listNames(sources));
    }
    return weight;
}

Operand Call::constant(const Shape& shape, Numbers values, Kind kind) const {
    return {net.constant(shape, std::move(values)), kind};
}

Operand Call::reshaped(const Operand& operand, const Shape& full) const {
    checkShape(full);
    if (operand.batch.axis < 0) {
        return operand.with(operand.view.reshaped(full));
    }
    if (batchSize == 1) {
        return {operand.view.reshaped(full), operand.kind, loneBatchIn(full, operand)};
    }
    if (elementCount(full) != operand.view.size() * batchSize) {
        fail({}, "{} cannot take the shape {}", shapeText(fullShape(operand)), shapeText(full));
    }
    const Shape& old = operand.view.shape;
    // How many elements lie between one example's and the next's.
    Index inner = operand.batch.inner * elementCount(old, operand.batch.axis + 1, old.size());
    for (Index axis = std::ssize(full) - 1; axis >= 0; --axis) {
        if (inner == 0 || full[axis] == 0) {
            return {operand.view.reshaped(full), operand.kind};
        }
        if (full[axis] % (inner * batchSize) == 0) {
            Shape shape = full;
            shape[axis] /= batchSize;
            return {operand.view.reshaped(shape), operand.kind, {axis, inner}};
        }
        if (inner % full[axis] != 0) {
            break;
        }
        inner /= full[axis];
    }
    failAsMixing();
}

Operand Call::withAxis(const Operand& operand, Index axis) const {
    Shape shape = operand.view.shape;
    shape.insert(shape.begin() + axis, 1);
    Operand result = operand.with(operand.view.reshaped(shape));
    result.batch.axis += axis <= result.batch.axis ? 1 : 0;
    return result;
}

Operand Call::withoutAxis(const Operand& operand, Index axis) const {
    Shape shape = operand.view.shape;
    if (fullShape(operand).at(axis) != 1) {
        fail({}, "axis {} of {} cannot be dropped", axis, shapeText(fullShape(operand)));
    }
    shape.erase(shape.begin() + axis);
    Operand result = operand.with(operand.view.reshaped(shape));
    result.batch = axis == result.batch.axis ? Batch() : result.batch;
    result.batch.axis -= axis < result.batch.axis ? 1 : 0;
    return result;
}

Operand Call::permuted(const Operand& operand, const std::vector<Index>& order) const {
    Operand result = operand.with(net.permuted(operand.view, order));
    if (operand.batch.axis >= 0) {
        result.batch.axis = std::ranges::find(order, operand.batch.axis) - order.begin();
    }
    return result;
}

void Call::align(Operands& operands) const {
    std::size_t rank = 0;
    for (const Operand& operand : operands) {
        rank = std::max(rank, operand.view.shape.size());
    }
    for (Operand& operand : operands) {
        while (operand.view.shape.size() < rank) {
            operand = withAxis(operand, 0);
        }
    }
    if (batchSize == 1) {
        const Batch shared = loneBatchOfAll(operands);
        std::ranges::for_each(operands, [&](Operand& operand) { operand.batch = shared; });
        return;
    }
    Batch batch;
    for (const Operand& operand : operands) {
        if (operand.batch.axis >= 0) {
            if (batch.axis >= 0 && batch != operand.batch) {
                failAsMixing();
            }
            batch = operand.batch;
        }
    }
    for (Operand& operand : operands) {
        if (operand.batch != batch) {
            operand = {oneExampleOf(*this, operand.view, batch), operand.kind, batch};
        }
    }
}

Frame::Frame(Net& net, const View& lead, const Shape& result)
    : m_net(net), m_result(result), m_order(ascending(std::ssize(result))) {
    const std::optional<std::vector<Runs>> axes = lead.runsByAxis();
    const auto plain = [](const Runs& runs) {
        return runs.empty() || (runs.size() == 1 && runs[0].stride > 0);
    };
    if (axes && std::ranges::all_of(*axes, plain) && !net.known(lead)) {
        std::vector<Index> places = m_order;
        std::erase_if(places, [&](Index axis) { return (*axes)[axis].empty(); });
        std::vector<Index> sorted = places;
        std::ranges::stable_sort(sorted, std::greater(),
                                 [&](Index axis) { return (*axes)[axis][0].stride; });
        for (std::size_t i = 0; i < places.size(); ++i) {
            m_order[places[i]] = sorted[i];
        }
    }
    for (const Index axis : m_order) {
        if (result[axis] != 1) {
            m_shape.push_back(result[axis]);
        }
    }
}

View Frame::enter(const View& view) const {
    Shape shape;
    for (const Index axis : m_order) {
        if (m_result[axis] != 1) {
            shape.push_back(view.shape.at(axis));
        }
    }
    return m_net.permuted(view, m_order).reshaped(shape);
}

View Frame::leave(const View& view) const {
    Shape shape;
    std::vector<Index> inverse(m_order.size());
    for (const Index axis : m_order) {
        inverse[axis] = std::ssize(shape);
        shape.push_back(m_result[axis]);
    }
    return m_net.permuted(view.reshaped(shape), inverse);
}

Index Frame::layerAxis(Index axis) const {
    return 1 + std::count_if(m_order.begin(), std::ranges::find(m_order, axis),
                             [&](Index before) { return m_result[before] != 1; });
}

} // namespace thaw::importer
