// The exports of layers with weights, and of pooling. Weights stay in PyTorch's layout.
#include "core/engine/layers/window.h"
#include "core/onnx/layer_exports.h"
#include "core/onnx/view.h"

#include <cmath>

namespace thaw::exporter {
namespace {

/// Without the last ones, if they are left out.
Names given(Names inputs) {
    while (inputs.back().empty()) {
        inputs.pop_back();
    }
    return inputs;
}

std::string plusBias(const Site& s, const std::string& x, const std::string& bias) {
    return bias.empty() ? x : s.graph.add("Add", {x, bias});
}

std::string linear(const Site& s, const std::string& x, const char* weight, const char* bias) {
    const std::string matrix = s.graph.transposed(s.stored(weight), {1, 0});
    return plusBias(s, s.graph.add("MatMul", {x, matrix}), s.stored(bias));
}

std::string exportDense(const Site& s) {
    return s.rank() == 2 ? s.graph.add("Gemm", given({s.x(), s.stored("weight"), s.stored("bias")}),
                                       {{"transB", 1}})
                         : linear(s, s.x(), "weight", "bias");
}

Shape byAxis(const Window& window, Index WindowAxis::* member) {
    const Shape all = window.shape(0, 0, member);
    return {all.begin() + 2, all.end()};
}

std::vector<Attribute> slidingOf(const Window& window) {
    Shape pads = byAxis(window, &WindowAxis::before);
    std::ranges::copy(byAxis(window, &WindowAxis::after), std::back_inserter(pads));
    return {{"kernel_shape", byAxis(window, &WindowAxis::kernel)},
            {"strides", byAxis(window, &WindowAxis::stride)},
            {"pads", pads}};
}

std::string exportConvolution(const Site& s) {
    const Window window = Window::read(s.setup, static_cast<int>(s.rank()) - 2);
    const bool transposed = s.setup.type().starts_with("conv_transpose");
    std::vector<Attribute> attributes = slidingOf(window);
    attributes.emplace_back("dilations", byAxis(window, &WindowAxis::dilation));
    attributes.emplace_back("group", s.setting("groups").asInteger());
    if (transposed) {
        const auto extra = window.readPair(s.setup, "output_padding", 0);
        attributes.emplace_back("output_padding",
                                Shape(extra.end() - window.dimensions, extra.end()));
    }
    return s.graph.add(transposed ? "ConvTranspose" : "Conv",
                       given({s.x(), s.stored("weight"), s.stored("bias")}), attributes);
}

/// Of a window's places in the padded input, those that are no padding.
float insideShare(const WindowAxis& axis, Index output) {
    const Index start = output * axis.stride - axis.before;
    const Index end = std::min(start + axis.kernel, axis.input + axis.after);
    return float(std::min(end, axis.input) - std::max<Index>(start, 0)) / float(end - start);
}

std::string exportPool(const Site& s) {
    Window window = Window::read(s.setup, static_cast<int>(s.rank()) - 2);
    window.slide();
    std::vector<Attribute> attributes = slidingOf(window);
    const bool overhangs = window.shape(1, s.output()[1], &WindowAxis::output) != s.output();
    attributes.emplace_back("ceil_mode", overhangs);
    if (s.setup.type().starts_with("max")) {
        return s.apply("MaxPool", attributes);
    }
    // Runtimes disagree on whether an overhang counts as padding, so then none is counted.
    const bool counts = s.setting("count_include_pad").asBool();
    attributes.emplace_back("count_include_pad", counts && !overhangs);
    std::string y = s.apply("AveragePool", attributes);
    if (!counts || !overhangs) {
        return y;
    }
    window.slide(true);
    Tensor shares{byAxis(window, &WindowAxis::output), {}};
    for (Index at = 0; at < window.outputs(); ++at) {
        const auto& [down, across] = window.axes;
        shares.values.push_back(insideShare(down, at / across.output) *
                                insideShare(across, at % across.output));
    }
    return s.graph.add("Mul", {y, s.graph.constant(std::move(shares))});
}

/// One input of a level: for each direction its tensors, with their gates in ONNX's order.
std::string levelWeights(const Site& s, const Names& stems, Index level) {
    ExportGraph& g = s.graph;
    const std::string& type = s.setup.type();
    const Index units = s.setup.count("units");
    Names directions;
    for (const char* ending : {"", "_reverse"}) {
        Names gates;
        for (const std::string& stem : stems) {
            const std::string all = s.stored(fmt::format("{}_l{}{}", stem, level, ending));
            for (const Index gate : type == "lstm"  ? Shape{0, 3, 1, 2}
                                    : type == "gru" ? Shape{1, 0, 2}
                                                    : Shape{0}) {
                if (!all.empty()) {
                    gates.push_back(g.sliced(all, 0, gate * units, (gate + 1) * units));
                }
            }
        }
        if (!gates.empty()) {
            directions.push_back(g.unsqueezed(g.add("Concat", gates, {{"axis", 0}}), {0}));
        }
    }
    return directions.empty() ? "" : g.add("Concat", directions, {{"axis", 0}});
}

std::string exportRecurrent(const Site& s) {
    ExportGraph& g = s.graph;
    const std::string& type = s.setup.type();
    const bool both = s.setting("bidirectional").asBool();
    std::vector<Attribute> attributes{{"hidden_size", s.setup.count("units")},
                                      {"direction", both ? "bidirectional" : "forward"}};
    if (type == "gru") {
        attributes.emplace_back("linear_before_reset", 1);
    }
    if (type == "rnn" && s.setting("nonlinearity").asString() == "relu") {
        attributes.emplace_back("activations", Names(both ? 2 : 1, "Relu"));
    }
    const Index levels = s.setting("layers").asInteger();
    std::string sequence = g.transposed(s.x(), {1, 0, 2});
    for (Index level = 0; level < levels; ++level) {
        const std::string states = g.add(type == "lstm"  ? "LSTM"
                                         : type == "gru" ? "GRU"
                                                         : "RNN",
                                         given({sequence, levelWeights(s, {"weight_ih"}, level),
                                                levelWeights(s, {"weight_hh"}, level),
                                                levelWeights(s, {"bias_ih", "bias_hh"}, level)}),
                                         attributes);
        if (level + 1 == levels && s.output().size() == 2) {
            return g.reshaped(g.transposed(g.nextOutput(), {1, 0, 2}), s.output());
        }
        sequence = g.reshaped(g.transposed(states, {0, 2, 1, 3}), {0, 0, s.output().back()});
    }
    return g.transposed(sequence, {1, 0, 2});
}

std::string exportAttention(const Site& s) {
    ExportGraph& g = s.graph;
    const Index steps = s.output()[1];
    const Index width = s.output()[2];
    const Index heads = s.setup.count("heads");
    const Index size = width / heads;
    const std::string all = linear(s, s.x(), "in_proj_weight", "in_proj_bias");
    const auto third = [&](Index which, const Shape& order) {
        const std::string part = g.sliced(all, 2, which * width, (which + 1) * width);
        return g.transposed(g.reshaped(part, {0, steps, heads, size}), order);
    };
    std::string scores = g.add("MatMul", {third(0, {0, 2, 1, 3}), third(1, {0, 2, 3, 1})});
    scores = g.add("Mul", {scores, g.scalar(1 / std::sqrt(size))});
    if (s.setting("causal").asBool()) {
        const std::string barred =
            g.add("Expand", {g.scalar(-HUGE_VAL), g.integers({steps, steps})});
        const std::string one = g.add("Constant", {}, {{"value_int", 1}});
        scores = g.add("Add", {scores, g.add("Trilu", {barred, one})});
    }
    const std::string mixed = g.add("MatMul", {g.add("Softmax", {scores}), third(2, {0, 2, 1, 3})});
    return linear(s, g.reshaped(g.transposed(mixed, {0, 2, 1, 3}), s.output()), "out_proj.weight",
                  "out_proj.bias");
}

/// A vector, so that it broadcasts along axis 1.
std::string byChannel(const Site& s, const std::string& vector) {
    const Shape axes = importer::ascending(s.rank() - 1);
    return vector.empty() || s.rank() <= 2
               ? vector
               : s.graph.unsqueezed(vector, {axes.begin() + 1, axes.end()});
}

std::string exportGroupNorm(const Site& s) {
    ExportGraph& g = s.graph;
    const Index groups = s.setup.count("groups");
    const std::string plain =
        g.add("InstanceNormalization",
              {g.reshaped(s.x(), {0, groups, -1}), g.constant({{groups}, Floats(groups, 1)}),
               g.constant(Tensor::zeros({groups}))},
              {{"epsilon", s.setting("eps").asNumber()}});
    const std::string y = g.reshaped(plain, s.output());
    const std::string weight = byChannel(s, s.stored("weight"));
    return weight.empty() ? y
                          : plusBias(s, g.add("Mul", {y, weight}), byChannel(s, s.stored("bias")));
}

std::string exportEmbedding(const Site& s) {
    std::string y = s.graph.add("Gather", {s.stored("weight"), s.graph.cast(s.x(), Int64)});
    const Index count = s.setup.count("count");
    const Value* padding = s.setup.table().find("padding_idx");
    s.standsFor("embedding",
                fmt::format("%weight, %indices, {}",
                            padding != nullptr ? (padding->asInteger() + count) % count : -1));
    return y;
}

std::string exportConstant(const Site& s) {
    const Value* values = s.setup.table().find("values");
    if (values == nullptr) {
        return s.stored("");
    }
    Tensor tensor{s.output(), {}};
    for (const Value& value : values->asArray()) {
        tensor.values.push_back(static_cast<float>(value.asAnyNumber()));
    }
    return s.graph.constant(std::move(tensor));
}

} // namespace

void addWeightedExports(LayerExports& to) {
    to["dense"] = exportDense;
    to["conv1d"] = to["conv2d"] = to["conv_transpose1d"] = to["conv_transpose2d"] =
        exportConvolution;
    to["max_pool1d"] = to["max_pool2d"] = to["avg_pool1d"] = to["avg_pool2d"] = exportPool;
    to["global_avg_pool"] = [](const Site& s) {
        return s.graph.add("Flatten", {s.apply("GlobalAveragePool")});
    };
    to["rnn"] = to["gru"] = to["lstm"] = exportRecurrent;
    to["attention"] = exportAttention;
    to["embedding"] = exportEmbedding;
    to["parameter"] = to["constant"] = exportConstant;
    to["batch_norm"] = [](const Site& s) {
        return s.graph.add("BatchNormalization",
                           {s.x(), s.stored("weight"), s.stored("bias"), s.stored("running_mean"),
                            s.stored("running_var")},
                           {{"epsilon", s.setting("eps").asNumber()},
                            {"momentum", 1 - s.setting("momentum").asNumber()}});
    };
    to["layer_norm"] = [](const Site& s) {
        return s.graph.add("LayerNormalization",
                           given({s.x(), s.stored("weight"), s.stored("bias")}),
                           {{"epsilon", s.setting("eps").asNumber()}});
    };
    to["group_norm"] = exportGroupNorm;
    to["prelu"] = [](const Site& s) {
        return s.graph.add("PRelu", {s.x(), byChannel(s, s.stored("weight"))});
    };
}

} // namespace thaw::exporter
