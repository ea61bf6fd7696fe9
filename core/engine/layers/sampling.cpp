#include "core/engine/layers/sampling.h"

#include "core/engine/graph/layer_setup.h"
#include "core/engine/layers/families.h"
#include "core/engine/layers/strided_walk.h"

#include <functional>

namespace thaw {

namespace {

struct Tap {
    Index place = -1; ///< None: the layer's filling.
    float share = 1;
};

/// How the places along one axis of the output draw on the input.
struct SampledAxis {
    Index size = 1;
    Index stride = 1; ///< Of the input.
    Index taps = 1;
    std::function<Tap(Index place, Index tap)> tapOf;
};

/// Each output is a fixed mix of a few inputs, in the same way for every block of the last axes.
class Sampling final : public Layer {
public:
    Sampling(LayerSetup& setup, std::size_t leadingAxes, std::vector<SampledAxis> axes,
             double filling = 0)
        : m_axes(std::move(axes)), m_blocks(elementCount(setup.input(), 0, leadingAxes)),
          m_inputs(setup.port().size() / m_blocks), m_filling(static_cast<float>(filling)) {
        Shape shape(setup.input().begin(), setup.input().begin() + static_cast<Index>(leadingAxes));
        for (const SampledAxis& axis : m_axes) {
            shape.push_back(axis.size);
            m_taps *= axis.taps;
        }
        setup.setOutput(shape);
        m_outputs = elementCount(shape, leadingAxes, shape.size());
        const double taps = static_cast<double>(m_outputs) * static_cast<double>(m_taps);
        setup.signature.ownFloats = 4 * taps;
        setup.signature.cost = kTouchCost * taps * static_cast<double>(m_blocks);
    }

    void forward(const Pass& pass) override {
        forEachBlock(pass, [&](Index block) {
            const float* x = pass.input() + block * m_inputs;
            const Tap* tap = m_table.data();
            for (Index i = 0; i < m_outputs; ++i) {
                float sum = 0;
                for (const Tap* end = tap + m_taps; tap != end; ++tap) {
                    sum += tap->place < 0 ? m_filling : tap->share * x[tap->place];
                }
                pass.output()[block * m_outputs + i] = sum;
            }
        });
    }

    void backward(const Pass& pass) override {
        forEachBlock(pass, [&](Index block) {
            float* dx = pass.inputGradient() + block * m_inputs;
            std::fill_n(dx, m_inputs, 0.0F);
            const Tap* tap = m_table.data();
            for (Index i = 0; i < m_outputs; ++i) {
                for (const Tap* end = tap + m_taps; tap != end; ++tap) {
                    if (tap->place >= 0) {
                        dx[tap->place] += tap->share * pass.outputGradient()[block * m_outputs + i];
                    }
                }
            }
        });
    }

private:
    template <typename Body>
    void forEachBlock(const Pass& pass, const Body& body) {
        if (m_table.empty()) {
            buildTable();
        }
        pass.cpu().forEach(m_blocks, kTouchCost * m_outputs * m_taps,
                           [&](Index block) { body(block); });
    }

    void buildTable() {
        for (Index entry = 0; entry < m_outputs * m_taps; ++entry) {
            Tap whole{0};
            bool filled = false;
            Index place = entry / m_taps;
            Index tap = entry % m_taps;
            for (auto axis = m_axes.rbegin(); axis != m_axes.rend(); ++axis) {
                const Tap own = axis->tapOf(place % axis->size, tap % axis->taps);
                filled = filled || own.place < 0;
                whole = {whole.place + own.place * axis->stride, whole.share * own.share};
                place /= axis->size;
                tap /= axis->taps;
            }
            m_table.push_back(filled ? Tap{} : whole);
        }
    }

    std::vector<SampledAxis> m_axes;
    Index m_blocks;
    Index m_inputs; ///< In a block.
    Index m_outputs = 1;
    Index m_taps = 1;
    float m_filling;
    std::vector<Tap> m_table;
};

std::unique_ptr<Layer> makePad(LayerSetup& setup) {
    const Shape& input = setup.input();
    const Shape before = setup.table().at("before").asIntegers(0, LayerSetup::kMostSize);
    const Shape after = setup.table().at("after").asIntegers(0, LayerSetup::kMostSize);
    if (before.size() != after.size() || before.size() + setup.port().batched > input.size()) {
        fail({}, R"("before" and "after" must each have a number for the same last axes of {})",
             shapeText(input));
    }
    const std::string mode = setup.choice("mode", {"constant", "reflect", "replicate", "circular"});
    const std::size_t leading = input.size() - before.size();
    std::vector<SampledAxis> axes;
    for (std::size_t i = 0; i < before.size(); ++i) {
        const Index size = input[leading + i];
        axes.push_back({before[i] + size + after[i],
                        elementCount(input, leading + i + 1, input.size()), 1,
                        [size, mode, first = before[i]](Index place, Index) {
                            return Tap{paddedFrom(place - first, size, mode)};
                        }});
    }
    return std::make_unique<Sampling>(setup, leading, axes, setup.setting("value").asAnyNumber());
}

Tap interpolated(Index place, Index tap, Index from, Index to, bool corners) {
    const double exact =
        corners ? double(place * (from - 1)) / double(std::max<Index>(to - 1, 1))
                : std::max(0.0, (double(place) + 0.5) * double(from) / double(to) - 0.5);
    const auto below = static_cast<Index>(exact);
    const auto beyond = static_cast<float>(exact - double(below));
    return {std::min(below + tap, from - 1), tap == 0 ? 1 - beyond : beyond};
}

std::unique_ptr<Layer> makeUpsample(LayerSetup& setup) {
    const Shape& input = setup.inputWithAxes(3, 5, "batch, channels, places...");
    const bool bySize = setup.has("size");
    if (bySize && setup.has("factor")) {
        fail({}, R"(it takes either "factor" or "size", not both)");
    }
    const Shape given = setup.sizes(bySize ? "size" : "factor");
    if (given.size() != 1 && given.size() != input.size() - 2) {
        setup.table().at(bySize ? "size" : "factor").reject("one number, or one for each axis");
    }
    const std::string mode = setup.choice("mode", {"nearest", "linear", "linear_corners"});
    const bool nearest = mode == "nearest";
    std::vector<SampledAxis> axes;
    for (std::size_t axis = 2; axis < input.size(); ++axis) {
        const Index from = input[axis];
        const Index to = elementCount({given[(axis - 2) % given.size()], bySize ? 1 : from});
        axes.push_back({to, elementCount(input, axis + 1, input.size()), nearest ? 1 : 2,
                        [=, corners = mode == "linear_corners"](Index place, Index tap) {
                            return nearest ? Tap{place * from / to}
                                           : interpolated(place, tap, from, to, corners);
                        }});
    }
    return std::make_unique<Sampling>(setup, 2, axes);
}

class Strided final : public Layer {
public:
    Strided(LayerSetup& setup, const Shape& shape, const Shape& strides, Index offset)
        : m_examples(setup.input()[0]), m_inputs(setup.port().size() / m_examples),
          m_offset(offset), m_all(withBatch(m_examples, shape), withBatch(m_inputs, strides)),
          m_one(shape, strides) {
        setup.setOutput(withBatch(m_examples, shape));
    }

    void forward(const Pass& pass) override {
        m_all.gather(pass.cpu(), pass.input() + m_offset, pass.output());
    }

    void backward(const Pass& pass) override {
        const Index length = m_one.length();
        pass.cpu().forEach(
            m_examples, kTouchCost * m_inputs, [&, step = m_one.step()](Index example) {
                float* dx = pass.inputGradient() + example * m_inputs;
                const float* dy = pass.outputGradient() + example * m_one.rows() * length;
                std::fill_n(dx, m_inputs, 0.0F);
                for (Index row = 0; row < m_one.rows(); ++row, dy += length) {
                    float* to = dx + m_offset + m_one.offset(row);
                    if (step == 1) {
                        pass.kernels().arithmetic(Arithmetic::Add, to, dy, to, length);
                        continue;
                    }
                    for (Index i = 0; i < length; ++i) {
                        to[i * step] += dy[i];
                    }
                }
            });
    }

private:
    Index m_examples;
    Index m_inputs; ///< Of an example.
    Index m_offset;
    StridedWalk m_all;
    StridedWalk m_one;
};

std::unique_ptr<Layer> makeStrided(LayerSetup& setup) {
    const Shape shape = setup.sizes("shape");
    const Value& value = setup.table().at("strides");
    const Shape strides = value.asIntegers(-LayerSetup::kMostSize, LayerSetup::kMostSize);
    if (strides.size() != shape.size() || shape.size() >= kMostAxes) {
        value.reject("a list with a number for each axis of \"shape\", of which there are up to 7");
    }
    const Index offset = setup.count("offset", 0);
    Index least = offset;
    Index most = offset;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        (strides[axis] < 0 ? least : most) += strides[axis] * (shape[axis] - 1);
    }
    const Index size = elementCount(exampleShape(setup.input()));
    if (least < 0 || most >= size) {
        fail({}, "it reads the places from {} to {}, but an example has {}", least, most, size);
    }
    return std::make_unique<Strided>(setup, shape, strides, offset);
}

} // namespace

Index paddedFrom(Index place, Index size, const std::string& mode) {
    if (place >= 0 && place < size) {
        return place;
    }
    if (mode == "constant") {
        return -1;
    }
    if (mode == "replicate" || size == 1) {
        return std::clamp<Index>(place, 0, size - 1);
    }
    const Index period = mode == "circular" ? size : 2 * size - 2;
    const Index phase = (place % period + period) % period;
    return phase < size ? phase : period - phase;
}

LayerTypes samplingLayers() {
    return {{"pad",
             "Adds a border along the last axes",
             {{"before", "", "How much goes in front, for each of the last axes"},
              {"after", "", "How much goes behind"},
              {"mode", "\"constant\"", R"(Or "reflect", "replicate" or "circular")"},
              {"value", "0", "What a constant border holds"}},
             makePad},
            {"upsample",
             "Resizes the axes after the channels",
             {{"factor", "2", "A whole number, or one for each axis"},
              {"size", "none", "The new size, in place of a factor"},
              {"mode", "\"nearest\"", R"(Or "linear", or "linear_corners" to align the corners)"}},
             makeUpsample},
            {"strided",
             "Picks an example's numbers at even distances: flips, repeats and takes every nth",
             {{"shape", "", "Of one example of the output"},
              {"strides", "", "For each axis, the distance within the flattened input"},
              {"offset", "0", "The first place"}},
             makeStrided}};
}

} // namespace thaw
