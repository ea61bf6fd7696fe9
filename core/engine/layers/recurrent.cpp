#include "core/engine/graph/layer_setup.h"
#include "core/engine/layers/families.h"
#include "core/engine/layers/recurrence.h"

namespace thaw {

namespace {

/// A stack of levels, each with one Recurrence or two. It keeps theirs, and then the output of
/// each level that is not the layer's own output.
class Recurrent final : public Layer {
public:
    Recurrent(LayerSetup& setup, Cell::Kind kind)
        : m_levels(setup.setting("layers").asInteger(1, kMostLevels)),
          m_directions(setup.flag("bidirectional") ? 2 : 1), m_biased(setup.flag("bias")),
          m_lastOnly(setup.choice("output", {"sequence", "last"}) == "last") {
        const Shape& input = setup.inputWithAxes(3, 3, "batch, time, features");
        const Index units = setup.count("units");
        if (kind == Cell::Kind::Tanh && setup.choice("nonlinearity", {"tanh", "relu"}) == "relu") {
            kind = Cell::Kind::Relu;
        }
        m_sizes = {kind, input[0], input[1], units, m_directions * units};
        Signature& signature = setup.signature;
        for (Index level = 0; level < m_levels; ++level) {
            for (Index direction = 0; direction < m_directions; ++direction) {
                declare(setup, level, direction == 1, level == 0 ? input[2] : m_sizes.width);
                signature.cost += m_parts.back().cost();
                signature.ownFloats += m_parts.back().ownFloats();
            }
        }
        setup.setOutput(m_lastOnly ? Shape{input[0], m_sizes.width}
                                   : Shape{input[0], input[1], m_sizes.width});
        std::string name = setup.type();
        std::ranges::transform(name, name.begin(), [](char c) { return c - 'a' + 'A'; });
        signature.summary = fmt::format("{}{} {}{}", m_directions == 2 ? "Two-way " : "", name,
                                        units, m_levels > 1 ? fmt::format(" × {}", m_levels) : "");
        signature.readsInputsForVariables = true;
        signature.kept = elementCount({std::ssize(m_parts), m_sizes.kept()}) +
                         elementCount({m_levels - (m_lastOnly ? 0 : 1), sequenceSize()});
        signature.forwardScratch = m_sizes.forwardScratch();
        signature.backwardScratch =
            m_sizes.backwardScratch() + (m_levels > 1 ? 2 * sequenceSize() : 0);
    }

    void forward(const Pass& pass) override {
        const Index units = m_sizes.units;
        for (Index index = 0; index < std::ssize(m_parts); ++index) {
            const Index level = index / m_directions;
            const Index column = index % m_directions * units;
            const bool top = level + 1 == m_levels;
            float* y = (top && !m_lastOnly ? pass.output() : levelOutput(pass, level)) + column;
            m_parts[index].forward(pass.cpu(), levelInput(pass, level), y,
                                   pass.kept() + index * m_sizes.kept(), pass.scratch());
            for (Index example = 0; top && m_lastOnly && example < m_sizes.batch; ++example) {
                const Index row = example * m_sizes.steps + m_parts[index].lastTime();
                std::copy_n(y + row * m_sizes.width, units,
                            pass.output() + example * m_sizes.width + column);
            }
        }
    }

    void backward(const Pass& pass) override {
        const Index lowest = lowestWantedLevel(pass);
        const float* dy = pass.outputGradient();
        for (Index level = m_levels; level-- > lowest;) {
            float* dx = pass.inputGradient();
            if (level > 0) {
                float* room =
                    pass.scratch() + m_sizes.backwardScratch() + level % 2 * sequenceSize();
                dx = level > lowest ? room : nullptr;
            }
            for (Index direction = 0; direction < m_directions; ++direction) {
                const Index index = level * m_directions + direction;
                const auto wanted = [&](int i) {
                    return i < variablesEach() ? pass.variableGradient(
                                                     static_cast<int>(index) * variablesEach() + i)
                                               : nullptr;
                };
                m_parts[index].backward(
                    pass.cpu(), levelInput(pass, level), dy + direction * m_sizes.units,
                    m_lastOnly && level + 1 == m_levels, pass.kept() + index * m_sizes.kept(),
                    pass.scratch(),
                    {wanted(0), wanted(1), wanted(2), wanted(3), dx, direction > 0});
            }
            dy = dx;
        }
    }

private:
    static constexpr Index kMostLevels = 256;

    int variablesEach() const { return m_biased ? 4 : 2; }
    Index sequenceSize() const { return elementCount({m_sizes.rows(), m_sizes.width}); }

    float* levelOutput(const Pass& pass, Index level) const {
        return pass.kept() + std::ssize(m_parts) * m_sizes.kept() + level * sequenceSize();
    }

    const float* levelInput(const Pass& pass, Index level) const {
        return level == 0 ? pass.input() : levelOutput(pass, level - 1);
    }

    Index lowestWantedLevel(const Pass& pass) const {
        int variable = 0;
        while (pass.inputGradient() == nullptr && pass.variableGradient(variable) == nullptr) {
            ++variable;
        }
        return variable / (variablesEach() * m_directions);
    }

    void declare(LayerSetup& setup, Index level, bool reversed, Index inputs) {
        const auto variable = [&](std::string_view stem, const Shape& shape) {
            return &setup.variable(fmt::format("{}_l{}{}", stem, level, reversed ? "_reverse" : ""),
                                   shape, Initial::forInputs(static_cast<double>(m_sizes.units)));
        };
        const Index gates = m_sizes.gates();
        const Variable* inputWeight = variable("weight_ih", {gates, inputs});
        const Variable* stateWeight = variable("weight_hh", {gates, m_sizes.units});
        const Variable* inputBias = m_biased ? variable("bias_ih", {gates}) : nullptr;
        const Variable* stateBias = m_biased ? variable("bias_hh", {gates}) : nullptr;
        m_parts.emplace_back(m_sizes, Linear(*inputWeight, inputBias),
                             Linear(*stateWeight, stateBias), reversed);
    }

    Index m_levels;
    Index m_directions;
    bool m_biased;
    bool m_lastOnly;
    Recurrence::Sizes m_sizes;
    std::vector<Recurrence> m_parts;
};

} // namespace

LayerTypes recurrentLayers() {
    const std::vector<Setting> gated{
        {"units", "", "The size of the state"},
        {"layers", "1", "Levels, one above the other"},
        {"bidirectional", "false", "Whether it also runs backward in time"},
        {"output", "\"sequence\"", "Or \"last\", for the top level's final states"},
        {"bias", "true", "Whether it adds biases"}};
    std::vector<Setting> plain = gated;
    plain.push_back({"nonlinearity", "\"tanh\"", "Or \"relu\""});
    return {{"rnn", "A plain recurrent layer over batch, time, features", plain,
             makeLayer<Recurrent, Cell::Kind::Tanh>},
            {"gru", "Gated recurrent units over batch, time, features", gated,
             makeLayer<Recurrent, Cell::Kind::Gru>},
            {"lstm", "Long short-term memory over batch, time, features", gated,
             makeLayer<Recurrent, Cell::Kind::Lstm>}};
}

} // namespace thaw
