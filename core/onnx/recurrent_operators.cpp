// RNN, GRU and LSTM. Each direction becomes a layer of its own, which joinRecurrent puts together.
#include "core/onnx/call.h"
#include "core/onnx/patterns.h"

namespace thaw::importer {
namespace {

struct Cell {
    std::string type;
    std::vector<Index> gates; ///< For each of PyTorch's gates, its place in ONNX's order.
    Names activations;
};

Cell cellOf(const Call& call, Index directions) {
    Cell cell = call.node.op == "LSTM"  ? Cell{"lstm", {0, 2, 3, 1}, {"Sigmoid", "Tanh", "Tanh"}}
                : call.node.op == "GRU" ? Cell{"gru", {1, 0, 2}, {"Sigmoid", "Tanh"}}
                                        : Cell{"rnn", {0}, {"Tanh"}};
    if (const OnnxAttribute* given = call.attribute("activations")) {
        if (cell.type == "rnn" && given->strings.at(0) == "Relu") {
            cell.activations = {"Relu"};
        }
        for (std::size_t i = 0; i < cell.activations.size() * directions; ++i) {
            if (given->strings.at(i) != cell.activations[i % cell.activations.size()]) {
                fail({}, "its activations are {}, and only the usual ones can be imported",
                     listNames(given->strings));
            }
        }
    }
    if (cell.type == "gru" && call.integer("linear_before_reset", 0) == 0) {
        fail({}, "it resets the state before the product; in Keras, use reset_after=True");
    }
    const auto nonZero = [&](std::size_t input) {
        return call.has(input) && call.net.literal(call[input].view) != 0.0;
    };
    if (nonZero(5) || nonZero(6)) {
        fail({}, "it is given a first state, and recurrent layers start from zeros");
    }
    if (nonZero(7) || call.attribute("clip") != nullptr || call.integer("input_forget", 0) != 0) {
        fail({}, "peepholes, clipping and coupled gates cannot be imported");
    }
    return cell;
}

Node directionNode(const Call& call, const Cell& cell, const View& sequence, Index direction,
                   Index directions) {
    const Index units = call[2].view.shape.at(2);
    if (call.integer("hidden_size", units) != units) {
        fail({}, "its \"hidden_size\" is not that of its weights");
    }
    const Index rows = units * std::ssize(cell.gates);
    Node node = recurrentNode(cell.type, sequence, units, cell.activations[0] == "Relu");
    const auto take = [&](const char* key, const View& all, const Shape& shape, Index which) {
        const View own = call.net.sliced(all, 0, which, 1).reshaped(shape);
        Operands gates;
        for (const Index gate : cell.gates) {
            gates.push_back({call.net.sliced(own, 0, gate * units, units)});
        }
        // No framework trains a tensor in ONNX's own layout, so its name is an exporter's.
        const View joined = concatenated(call, gates, 0).view;
        const bool stored = call.net.known(all) && call.net.sourceOf(all).inputs.empty();
        node.weights[std::string(key) + "_l0"] =
            stored ? call.net.weight(joined) : call.variable(joined);
    };
    const Index width = sequence.shape[1];
    take("weight_ih", call[1].view.reshaped({directions, rows, width}), {rows, width}, direction);
    take("weight_hh", call[2].view.reshaped({directions, rows, units}), {rows, units}, direction);
    if (call.has(3)) {
        const View biases = call[3].view.reshaped({2 * directions, rows});
        take("bias_ih", biases, {rows}, 2 * direction);
        take("bias_hh", biases, {rows}, 2 * direction + 1);
    }
    return node;
}

Operands convertRecurrent(const Call& call) {
    const bool batchFirst = call.integer("layout", 0) != 0;
    const Operand x = call.permuted(call[0], batchFirst ? Shape{1, 0, 2} : Shape{0, 1, 2});
    call.requireWithinExample(x, 0);
    call.requireWithinExample(x, 2);
    const Index steps = x.view.shape[0];
    if (x.view.shape[1] != 1) {
        fail({}, "it takes {} sequences from each example, and only one can be imported",
             x.view.shape[1]);
    }
    if (call.has(4) && call.net.literal(call[4].view) != static_cast<double>(steps)) {
        fail({}, "its sequences have lengths of their own; export it without packing them");
    }
    const std::string way = call.choice("direction", {"forward", "reverse", "bidirectional"});
    const Index directions = way == "bidirectional" ? 2 : 1;
    const Cell cell = cellOf(call, directions);
    const View sequence = x.view.reshaped({steps, x.view.shape[2]});
    const Batch third{x.batch.axis != 1 ? -1 : 2};
    Operands everyState;
    Operands lastStates;
    for (Index direction = 0; direction < directions; ++direction) {
        const bool backward = direction == 1 || way == "reverse";
        const View input = backward ? call.net.flipped(sequence, 0) : sequence;
        const View states = call.net.add(directionNode(call, cell, input, direction, directions));
        const Index units = states.shape[1];
        const View inOrder = backward ? call.net.flipped(states, 0) : states;
        everyState.push_back({inOrder.reshaped({steps, 1, 1, units}), Kind::Real, third});
        lastStates.push_back(
            x.with(call.net.sliced(states, 0, steps - 1, 1).reshaped({1, 1, units})));
    }
    const Operand every = concatenated(call, everyState, 1);
    const Operand last = concatenated(call, lastStates, 0);
    return {batchFirst ? call.permuted(every, {2, 0, 1, 3}) : every,
            batchFirst ? call.permuted(last, {1, 0, 2}) : last,
            {.lacking = "the cell state of an LSTM"}};
}

} // namespace

Node recurrentNode(const std::string& type, const View& sequence, Index units, bool relu) {
    Node node{type, {sequence}, {sequence.shape[0], units}, Value::Table{{"units", units}}};
    if (relu) {
        node.settings.set("nonlinearity", "relu");
    }
    return node;
}

void addRecurrentOperators(Converters& to) {
    to["RNN"] = to["GRU"] = to["LSTM"] = convertRecurrent;
}

} // namespace thaw::importer
