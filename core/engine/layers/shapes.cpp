#include "core/engine/graph/layer_setup.h"
#include "core/engine/graph/layout_change.h"
#include "core/engine/kernels/arrays.h"
#include "core/engine/layers/axis_view.h"
#include "core/engine/layers/families.h"
#include "core/engine/layers/strided_walk.h"

#include <algorithm>
#include <numeric>

namespace thaw {

namespace {

std::unique_ptr<Layer> makeFlatten(LayerSetup& setup) {
    const Shape& shape = setup.input();
    setup.setOutput({shape[0], elementCount(shape, 1, shape.size())});
    return nullptr;
}

std::unique_ptr<Layer> makeReshape(LayerSetup& setup) {
    const Value& value = setup.table().at("shape");
    const Shape given = value.asIntegers(-1, LayerSetup::kMostSize);
    if (std::ranges::count(given, 0) > 0 || std::ranges::count(given, -1) > 1) {
        value.reject("a list of positive sizes, of which one may be -1");
    }
    const Shape example = exampleShape(setup.input());
    Shape shape = given;
    if (const auto free = std::ranges::find(shape, -1); free != shape.end()) {
        *free = 1;
        *free = std::max<Index>(1, elementCount(example) / elementCount(shape));
    }
    if (elementCount(shape) != elementCount(example)) {
        fail({}, "an example of the shape {} has {} numbers, which do not fill the shape {}",
             shapeText(example), elementCount(example), shapeText(given));
    }
    setup.setOutput(withBatch(setup.input()[0], shape));
    return nullptr;
}

class Transpose final : public Layer {
public:
    Transpose(LayerSetup& setup, const Shape& axes) {
        const Shape& from = setup.input();
        Shape shape(from.size());
        Shape forwardStrides(from.size());
        for (std::size_t axis = 0; axis < from.size(); ++axis) {
            shape[axis] = from[axes[axis]];
            forwardStrides[axis] = stridesOf(from)[axes[axis]];
        }
        Shape backwardStrides(from.size());
        for (std::size_t axis = 0; axis < from.size(); ++axis) {
            backwardStrides[axes[axis]] = stridesOf(shape)[axis];
        }
        m_forward = StridedWalk(shape, forwardStrides);
        m_backward = StridedWalk(from, backwardStrides);
        setup.setOutput(shape);
    }

    void forward(const Pass& pass) override {
        m_forward.gather(pass.cpu(), pass.input(), pass.output());
    }

    void backward(const Pass& pass) override {
        m_backward.gather(pass.cpu(), pass.outputGradient(), pass.inputGradient());
    }

private:
    StridedWalk m_forward;
    StridedWalk m_backward;
};

std::unique_ptr<Layer> makeTranspose(LayerSetup& setup) {
    const Shape& from = setup.input();
    const Value& value = setup.table().at("axes");
    const Shape axes = value.asIntegers();
    Shape inOrder(from.size());
    std::iota(inOrder.begin(), inOrder.end(), 0);
    if (!std::ranges::is_permutation(axes, inOrder) || (axes[0] != 0 && setup.port().batched)) {
        fail(value.place(), "\"axes\" must list each axis of {} once, starting with 0, found {}",
             shapeText(from), shapeText(axes));
    }
    auto general = std::make_unique<Transpose>(setup, axes);
    // Where two groups of last axes only change places, it transposes matrices.
    const auto first = std::ranges::mismatch(axes, inOrder).in1 - axes.begin();
    const Index second = first < std::ssize(axes) ? axes[first] : first;
    std::rotate(inOrder.begin() + first, inOrder.begin() + second, inOrder.end());
    if (axes != inOrder || first == second) {
        return general;
    }
    if (setup.port().channelsLast && first == 1 && second == 2) {
        setup.takeChannelsLastAsPlain();
        return nullptr;
    }
    return makeMatrixTransposes(elementCount(from, 0, first), elementCount(from, first, second),
                                elementCount(from, second, from.size()));
}

class Slice final : public Layer {
public:
    explicit Slice(LayerSetup& setup) {
        Shape shape = setup.input();
        const std::size_t axis = setup.axis("axis", shape.size());
        m_view = AxisView(shape, axis);
        const Index start = setup.count("start", -LayerSetup::kMostSize);
        const Index stop =
            setup.has("stop") ? setup.count("stop", -LayerSetup::kMostSize) : m_view.size;
        const Index step = setup.count("step");
        const Index first = start < 0 ? start + m_view.size : start;
        const Index end = stop < 0 || (stop == 0 && start < 0) ? stop + m_view.size : stop;
        if (first < 0 || first >= end || end > m_view.size) {
            fail({}, "from {} to {} is no part of axis {} of the shape {}", start, stop, axis,
                 shapeText(shape));
        }
        shape[axis] = piecesOf(end - first, step);
        setup.setOutput(shape);
        m_first = first * m_view.inner;
        m_runs = step == 1 ? 1 : shape[axis];
        m_length = shape[axis] * m_view.inner / m_runs;
        m_step = step * m_view.inner;
    }

    void forward(const Pass& pass) override {
        forEachRun(pass, [&](Index inWhole, Index inPart) {
            std::copy_n(pass.input() + inWhole, m_length, pass.output() + inPart);
        });
    }

    void backward(const Pass& pass) override {
        arrays::fill(pass.cpu(), pass.inputGradient(), m_view.count(), 0);
        forEachRun(pass, [&](Index inWhole, Index inPart) {
            std::copy_n(pass.outputGradient() + inPart, m_length, pass.inputGradient() + inWhole);
        });
    }

private:
    template <typename Move>
    void forEachRun(const Pass& pass, const Move& move) const {
        pass.cpu().forEach(m_view.outer, kTouchCost * m_runs * m_length, [&](Index block) {
            for (Index run = 0; run < m_runs; ++run) {
                move(block * m_view.size * m_view.inner + m_first + run * m_step,
                     (block * m_runs + run) * m_length);
            }
        });
    }

    AxisView m_view;
    Index m_first = 0;
    Index m_runs = 1; ///< Contiguous stretches in each block.
    Index m_length = 0;
    Index m_step = 0;
};

} // namespace

LayerTypes shapeLayers() {
    return {
        {"flatten", "Each example as one row", {}, makeFlatten},
        {"reshape",
         "Each example in another shape",
         {{"shape", "", "Of one example; one size may be -1"}},
         makeReshape},
        {"transpose",
         "The axes in another order",
         {{"axes", "", "Every axis once, starting with 0"}},
         makeTranspose},
        {"slice",
         "A part of an axis",
         {{"axis", "-1", "The axis"},
          {"start", "0", "The first place; a negative one counts from the end"},
          {"stop", "the end", "The place after the last"},
          {"step", "1", "The distance between the places taken"}},
         makeLayer<Slice>},
    };
}

} // namespace thaw
