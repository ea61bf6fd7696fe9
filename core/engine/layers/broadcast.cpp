#include "core/engine/layers/broadcast.h"

#include <algorithm>

namespace thaw {

namespace {

/// The shape to which all inputs broadcast, by NumPy's rule.
Shape broadcastShape(const LayerSetup& setup) {
    Shape shape = setup.input();
    for (int i = 1; i < setup.inputCount(); ++i) {
        const Shape before = shape;
        const Shape& other = setup.input(i);
        shape.insert(shape.begin(), other.size() - std::min(other.size(), shape.size()), 1);
        for (std::size_t back = 1; back <= other.size(); ++back) {
            Index& size = shape[shape.size() - back];
            const Index otherSize = other[other.size() - back];
            if (size != otherSize && size != 1 && otherSize != 1) {
                fail({}, "the shapes {} and {} do not broadcast", shapeText(before),
                     shapeText(other));
            }
            size = std::max(size, otherSize);
        }
    }
    for (int i = 0; i < setup.inputCount(); ++i) {
        const Shape& input = setup.input(i);
        if (setup.port(i).batched && (input.size() != shape.size() || input[0] != shape[0])) {
            fail({}, "broadcasting {} to {} would move or stretch its batch axis; reshape it first",
                 shapeText(input), shapeText(shape));
        }
    }
    return shape;
}

} // namespace

Broadcast::Broadcast(LayerSetup& setup) {
    setup.followLayout();
    const Shape shape = broadcastShape(setup);
    setup.setOutput(shape);
    m_count = elementCount(shape);
    const auto inMemory = [&](Shape logical) {
        if (setup.channelsLast()) {
            std::rotate(logical.begin() + 1, logical.begin() + 2, logical.end());
        }
        return logical;
    };
    Signature& signature = setup.signature;
    for (int i = 0; i < setup.inputCount(); ++i) {
        const Port& port = setup.port(i);
        m_inputs.push_back(
            {port.size(), StridedWalk::broadcasting(inMemory(shape), inMemory(port.shape))});
        signature.mixesExamples |= signature.output.batched && !port.batched &&
                                   port.shape.size() == shape.size() && port.shape[0] > 1;
    }
}

bool Broadcast::spreadsAny() const {
    return std::ranges::any_of(m_inputs, [&](const Input& each) { return each.size < m_count; });
}

std::optional<AxisView> Broadcast::asRepeatedRows(int input) const {
    const auto& [size, walk] = m_inputs[input];
    const Index repeats = m_count / size;
    if (repeats == 1 || walk.step() != 1 || walk.repeatsOfRow() != repeats) {
        return std::nullopt;
    }
    return AxisView({size / walk.length(), repeats, walk.length()}, 1);
}

const float* Broadcast::whole(const Pass& pass, int input, float* room) const {
    if (!spreads(input)) {
        return pass.input(input);
    }
    const StridedWalk& walk = m_inputs[input].walk;
    pass.cpu().forEach(walk.rows(), kTouchCost * walk.length(), [&](Index row) {
        const float* from = pass.input(input) + walk.offset(row);
        float* to = room + row * walk.length();
        if (walk.step() == 0) {
            std::fill_n(to, walk.length(), *from);
        } else {
            std::copy_n(from, walk.length(), to);
        }
    });
    return room;
}

void Broadcast::sumBack(const Pass& pass, int input, const float* share, float* dx) const {
    const StridedWalk& walk = m_inputs[input].walk;
    std::fill_n(dx, m_inputs[input].size, 0.0F);
    for (Index row = 0; row < walk.rows(); ++row, share += walk.length()) {
        float* to = dx + walk.offset(row);
        if (walk.step() == 0) {
            *to += static_cast<float>(pass.kernels().sum(share, walk.length()));
        } else {
            pass.kernels().arithmetic(Arithmetic::Add, to, share, to, walk.length());
        }
    }
}

} // namespace thaw
