// The newer PyTorch exporter and Keras write a recurrent layer out step by step, each in its own
// way and with the first step partly folded. So the form only gives a guess: two dense layers
// whose results are added. The guess is then run on a random sequence, and any node that gives
// the same numbers as one of its states is that state.
#include "core/base/random.h"
#include "core/onnx/patterns.h"

#include <algorithm>
#include <cmath>

namespace thaw::importer {
namespace {

bool sameWeight(const Node& a, const Node& b) {
    if (!a.is("dense") || !b.is("dense")) {
        return false;
    }
    const Weight& first = *a.weight("weight");
    const Weight& second = *b.weight("weight");
    return &first == &second || (first.name == second.name && first.tensor == second.tensor);
}

/// From Keras's order of a GRU's gates to PyTorch's.
WeightPointer withFirstGatesSwapped(const WeightPointer& weight) {
    Numbers values = *weight->tensor.values;
    const Index gate = std::ssize(values) / 3;
    std::swap_ranges(values.data(), values.data() + gate, values.data() + gate);
    return std::make_shared<Weight>(Weight{{weight->tensor.shape, std::move(values)}});
}

/// The states of a recurrent node, a step after another.
std::vector<Numbers> statesOf(const Node& node, const Numbers& sequence) {
    const Index units = node.shape[1];
    const Index width = node.inputs[0].shape[1];
    const auto project = [&](const std::string& side, const Numbers& x) {
        Node dense{"dense", {}, {node.weight("weight_" + side)->tensor.shape[0]}};
        dense.weights = {{"weight", node.weight("weight_" + side)},
                         {"bias", node.weight("bias_" + side)}};
        return *evaluate(dense, {x});
    };
    const auto sigmoid = unaryFunction({"sigmoid"});
    const auto plain = unaryFunction({node.settings.find("nonlinearity") ? "relu" : "tanh"});
    std::vector<Numbers> states;
    Numbers h(static_cast<std::size_t>(units));
    Numbers c = h;
    for (auto step = sequence.begin(); step != sequence.end(); step += width) {
        const Numbers a = project("ih_l0", {step, step + width});
        const Numbers b = project("hh_l0", h);
        for (Index j = 0; j < units; ++j) {
            const auto gate = [&](Index which) {
                return a[which * units + j] + b[which * units + j];
            };
            if (node.is("lstm")) {
                c[j] = sigmoid(gate(1)) * c[j] + sigmoid(gate(0)) * std::tanh(gate(2));
                h[j] = sigmoid(gate(3)) * std::tanh(c[j]);
            } else if (node.is("gru")) {
                const double fresh =
                    std::tanh(a[2 * units + j] + sigmoid(gate(0)) * b[2 * units + j]);
                h[j] = fresh + sigmoid(gate(1)) * (h[j] - fresh);
            } else {
                h[j] = plain(gate(0));
            }
        }
        states.push_back(h);
    }
    return states;
}

/// `entering` takes the sequence or one step of it, and `returning` a state.
class Guess {
public:
    Guess(Net& net, Node entering, Node returning)
        : m_net(net), m_entering(std::move(entering)), m_returning(std::move(returning)) {}

    bool involves(const Node& entering, const Node& returning) const {
        return sameWeight(entering, m_entering) && sameWeight(returning, m_returning) &&
               entering.inputs[0].source == m_entering.inputs[0].source;
    }

    /// Replaces the states by a recurrent layer, if the guess holds.
    void test(Conversion& conversion) {
        const std::optional<View> sequence = findSequence();
        if (!sequence) {
            return;
        }
        runUnrolled(sequence->source);
        for (const View& input : {*sequence, m_net.flipped(*sequence, 0)}) {
            for (const bool variant : {false, true}) {
                const Node node = layer(input, variant);
                if (input.source == sequence->source && adopt(node, conversion)) {
                    m_values.clear();
                    return;
                }
            }
        }
        m_values.clear();
    }

private:
    std::optional<View> findSequence() const {
        const View& own = m_entering.inputs[0];
        const Index width = own.shape.back();
        if (own.size() > width) {
            return own.reshaped({own.size() / width, width});
        }
        std::set<View> steps;
        for (const int id : m_net.live()) {
            if (sameWeight(m_net[id], m_entering) && m_net[id].inputs[0].source == own.source) {
                steps.insert(m_net[id].inputs[0].reshaped({m_net[id].inputs[0].size()}));
            }
        }
        std::vector<Index> indices;
        for (const View& step : steps) {
            std::ranges::copy(step.indices(), std::back_inserter(indices));
        }
        return steps.size() < 2
                   ? std::nullopt
                   : View::fit(own.source, indices, {std::ssize(indices) / width, width});
    }

    void runUnrolled(int source) {
        Numbers& random = m_values[source];
        for (Index i = 0; i < elementCount(m_net[source].shape); ++i) {
            random.push_back(Random(0).uniform(i) - 0.5);
        }
        for (const int id : m_net.live()) {
            const Node& node = m_net[id];
            const auto ready = [&](const View& input) {
                return m_net.known(input) || m_values.contains(input.source);
            };
            if (node.values || node.inputs.empty() || id == source ||
                !std::ranges::all_of(node.inputs, ready) ||
                (node.is("dense") && !sameWeight(node, m_entering) &&
                 !sameWeight(node, m_returning))) {
                continue;
            }
            std::vector<Numbers> inputs;
            for (const View& input : node.inputs) {
                inputs.push_back(m_net.known(input) ? m_net.values(input)
                                                    : gathered(input, m_values[input.source]));
            }
            if (std::optional<Numbers> result = evaluate(node, inputs)) {
                m_values[id] = std::move(*result);
            }
        }
    }

    /// The variant is a GRU with Keras's gates, or a plain cell with ReLU.
    Node layer(const View& sequence, bool variant) const {
        const Shape& shape = m_returning.weight("weight")->tensor.shape;
        const Index gates = shape[0] / shape[1];
        const char* type = gates == 4 ? "lstm" : gates == 3 ? "gru" : "rnn";
        Node node = recurrentNode(type, sequence, shape[1], variant && gates == 1);
        node.scope = m_returning.scope;
        node.weights["weight_ih_l0"] = m_entering.weight("weight");
        node.weights["weight_hh_l0"] = m_returning.weight("weight");
        if (m_entering.weight("bias") || m_returning.weight("bias")) {
            node.weights["bias_ih_l0"] = weightOrZeros(m_entering.weight("bias"), shape[0]);
            node.weights["bias_hh_l0"] = weightOrZeros(m_returning.weight("bias"), shape[0]);
        }
        if (variant && gates == 3) {
            for (auto& entry : node.weights) {
                entry.second = withFirstGatesSwapped(entry.second);
            }
        }
        return node;
    }

    bool adopt(const Node& node, Conversion& conversion) {
        const View& input = node.inputs[0];
        const auto near = [](double a, double b) { return std::abs(a - b) < 1e-7; };
        std::map<int, Index> stepOf;
        for (Index step = 0;
             const Numbers& state : statesOf(node, gathered(input, m_values.at(input.source)))) {
            const std::size_t before = stepOf.size();
            for (const auto& [id, values] : m_values) {
                if (id != input.source && std::ranges::equal(values, state, near)) {
                    stepOf.emplace(id, step);
                }
            }
            if (stepOf.size() == before) {
                return false;
            }
            ++step;
        }
        const View states = m_net.add(node);
        std::map<int, Node> replaced;
        for (const auto& [id, step] : stepOf) {
            replaced.emplace(id, m_net[id]);
            m_net.replace(id, m_net.sliced(states, 0, step, 1));
        }
        if (stillUnrolled(m_net.outputs[0])) {
            for (auto& [id, old] : replaced) {
                m_net[id] = std::move(old);
            }
            return true;
        }
        for (Index i = std::ssize(m_net.outputs) - 1; i > 0; --i) {
            if (stillUnrolled(m_net.outputs[i])) {
                conversion.warnings.push_back(fmt::format(
                    "The output \"{}\" is left out: it is made from the inner state of a recurrent "
                    "layer, which no layer gives.",
                    conversion.outputNames[i]));
                m_net.outputs.erase(m_net.outputs.begin() + i);
                conversion.outputNames.erase(conversion.outputNames.begin() + i);
            }
        }
        return true;
    }

    bool stillUnrolled(const View& output) const {
        return std::ranges::any_of(m_net.live({output}), [&](int id) {
            return m_values.contains(id) && sameWeight(m_net[id], m_returning);
        });
    }

    Net& m_net;
    Node m_entering;
    Node m_returning;
    std::map<int, Numbers> m_values;
};

/// A cell that its author wrote out stays so, with its own variables.
bool mayBeCellOf(const Node& dense, std::string_view key) {
    const Weight& weight = *dense.weight("weight");
    return weight.learnt && (weight.name.empty() ? weight.madeFrom.empty()
                                                 : weight.name.find(key) != std::string::npos);
}

bool couldRecur(const Node& entering, const Node& returning) {
    if (!entering.is("dense") || !returning.is("dense") || entering.values || returning.values ||
        !mayBeCellOf(entering, "weight_ih") || !mayBeCellOf(returning, "weight_hh")) {
        return false;
    }
    const Shape& shape = returning.weight("weight")->tensor.shape;
    return returning.inputs[0].size() == shape[1] && entering.shape.back() == shape[0] &&
           (shape[0] == shape[1] || shape[0] == 3 * shape[1] || shape[0] == 4 * shape[1]);
}

} // namespace

void recogniseUnrolled(Conversion& conversion) {
    Net& net = conversion.net;
    std::deque<Guess> tried;
    for (const int id : net.live()) {
        for (std::size_t side = 0; side < 2 && net[id].is("add"); ++side) {
            const Node& entering = net.sourceOf(net[id].inputs[side]);
            const Node& returning = net.sourceOf(net[id].inputs[1 - side]);
            const auto known = [&](const Guess& guess) {
                return guess.involves(entering, returning);
            };
            if (couldRecur(entering, returning) && std::ranges::none_of(tried, known)) {
                tried.emplace_back(net, entering, returning).test(conversion);
            }
        }
    }
}

} // namespace thaw::importer
