#include "core/engine/graph/layer_setup.h"
#include "core/engine/kernels/finish.h"
#include "core/engine/layers/families.h"

#include <algorithm>

namespace thaw {

namespace {

/// Lays its inputs side by side along an axis: one that they have, or with `stacks` a new one.
class Join final : public Layer {
public:
    Join(LayerSetup& setup, bool stacks) {
        const std::size_t axis = setup.axis("axis", setup.input().size() + (stacks ? 1 : 0));
        if (!stacks) {
            setup.followLayout();
        }
        // The numbers that lie together in memory, from the axis on.
        const auto widthOf = [&](const Shape& whole) {
            if (!setup.channelsLast()) {
                return elementCount(whole, axis, whole.size());
            }
            return whole[1] * (axis == 1 ? 1 : elementCount(whole, axis, whole.size()));
        };
        Shape shape;
        for (int i = 0; i < setup.inputCount(); ++i) {
            Shape piece = setup.input(i);
            if (stacks && axis <= piece.size()) {
                piece.insert(piece.begin() + static_cast<Index>(axis), 1);
            }
            if (i == 0) {
                shape = piece;
                shape[axis] = 0;
            }
            Shape matched = piece;
            if (!stacks && matched.size() == shape.size()) {
                matched[axis] = 1;
            }
            Shape expected = shape;
            expected[axis] = 1;
            if (matched != expected) {
                fail({}, "its inputs must have one shape{}, found {} and {}",
                     stacks ? "" : fmt::format(" but for axis {}", axis), shapeText(setup.input()),
                     shapeText(setup.input(i)));
            }
            shape[axis] += piece[axis];
            m_widths.push_back(widthOf(piece));
            setup.signature.mixesExamples |= setup.port(i).batched != setup.port().batched;
        }
        setup.setOutput(shape);
        m_width = widthOf(shape);
        m_rows = elementCount(shape) / m_width;
        // Its copy can be a batch norm's map if the pieces are some of the channels.
        setup.signature.takesFinish =
            axis == 1 && m_width == shape[1] ? Finishing::Channels : Finishing::Addend;
    }

    void forward(const Pass& pass) override {
        forEachPiece(pass, [&](int i, Part rows, Index column) {
            const Index width = m_widths[i];
            pass.kernels().finish(
                finishFrom(pass.finish, rows.begin, column, m_width),
                {pass.input(i) + rows.begin * width, width, nullptr, rows.size(), width},
                pass.output() + rows.begin * m_width + column, m_width);
        });
    }

    void backward(const Pass& pass) override {
        forEachPiece(pass, [&](int i, Part rows, Index column) {
            if (float* dx = pass.inputGradient(i)) {
                const float* dy = pass.outputGradient() + rows.begin * m_width + column;
                pass.kernels().finish({}, {dy, m_width, nullptr, rows.size(), m_widths[i]},
                                      dx + rows.begin * m_widths[i], m_widths[i]);
            }
        });
    }

private:
    template <typename Move>
    void forEachPiece(const Pass& pass, const Move& move) const {
        pass.cpu().splitRows(m_rows, m_width, kTouchCost * m_width, [&](Part rows) {
            Index column = 0;
            for (int i = 0; i < pass.inputCount; column += m_widths[i++]) {
                move(i, rows, column);
            }
        });
    }

    Shape m_widths;
    Index m_rows = 0;
    Index m_width = 0;
};

} // namespace

LayerTypes joinLayers() {
    return {{"concat",
             "Its inputs, end to end along an axis",
             {{"axis", "-1", "The axis along which they are joined"}},
             makeLayer<Join, false>,
             1,
             LayerType::kAnyNumber},
            {"stack",
             "Its inputs, side by side along a new axis",
             {{"axis", "-1", "The place of the new axis"}},
             makeLayer<Join, true>,
             1,
             LayerType::kAnyNumber}};
}

} // namespace thaw
