#include "core/onnx/call.h"

#include <algorithm>
#include <cmath>

namespace thaw::importer {
namespace {

[[noreturn]] void failAsMixing() {
    fail({}, "it works across the examples of a batch, and layers work on each by itself");
}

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
    if (!repeated.sameElements(split) &&
        (!call.net.known(view) || call.net.values(repeated) != call.net.values(split))) {
        failAsMixing();
    }
    Shape shape = view.shape;
    shape[batch.axis] /= call.batchSize;
    return first.reshaped(shape);
}

} // namespace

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

const Operand& Call::operator[](std::size_t input) const {
    if (!has(input) || inputs[input]->view.source < 0) {
        fail({}, "its input {} is missing, or is not a tensor", input + 1);
    }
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
        return net.values((*this)[input].view);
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

void Call::requireWithinExample(const Operand& operand, Index axis) const {
    if (operand.batch.axis == axis) {
        failAsMixing();
    }
}

Operand Call::constant(const Shape& shape, Numbers values, Kind kind) const {
    return {net.constant(shape, std::move(values)), kind};
}

Operand Call::reshaped(const Operand& operand, const Shape& full) const {
    checkShape(full);
    if (operand.batch.axis < 0) {
        return operand.with(operand.view.reshaped(full));
    }
    if (elementCount(full) != operand.view.size() * batchSize) {
        fail({}, "{} cannot take the shape {}", shapeText(fullShape(operand)), shapeText(full));
    }
    const Shape& old = operand.view.shape;
    // How many elements lie between one example's and the next's.
    Index inner = operand.batch.inner * elementCount(old, operand.batch.axis + 1, old.size());
    for (Index axis = std::ssize(full) - 1; axis >= 0; --axis) {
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
    Batch batch;
    for (Operand& operand : operands) {
        operand = reshaped(operand, padded(fullShape(operand), rank));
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
