#pragma once

#include "core/base/shape.h"

#include <fmt/format.h>

#include <string>
#include <vector>

namespace thaw::test {

/// A layer or loss under test. Its inputs are named a, b and so on.
struct GradientCase {
    std::vector<Shape> inputs; ///< Of one example.
    std::string settings;
    std::string before{}; ///< Layers that come first.
};

inline std::vector<GradientCase> layerCases() {
    std::vector<GradientCase> cases{
        {{{5}}, R"(type = "dense", units = 19, activation = "relu")"},
        {{{2, 70}}, R"(type = "dense", units = 3, bias = false)"},
        {{{3, 9}}, R"(type = "conv1d", channels = 4, kernel = 3, stride = 2, padding = 1)"},
        {{{4, 9}}, R"(type = "conv1d", channels = 6, kernel = 2, dilation = 3, groups = 2)"},
        {{{3, 5, 6}}, R"(type = "conv2d", channels = 17, kernel = 3, padding = "same")"},
        {{{2, 7, 6}}, R"(type = "conv2d", channels = 3, kernel = [1, 2], stride = 3)"},
        {{{70, 3, 3}}, R"(type = "conv2d", channels = 66, kernel = 2, activation = "relu")"},
        {{{17, 7, 6}},
         R"(type = "conv2d", channels = 19, kernel = 3, padding = 1, activation = "relu")"},
        {{{16, 6, 7}}, R"(type = "conv_transpose2d", channels = 70, kernel = 3)"},
        {{{5, 6, 6}},
         R"(type = "conv2d", channels = 5, groups = 5, kernel = 3, stride = 2, padding = 1)"},
        {{{3, 5}},
         R"(type = "conv_transpose1d", channels = 2, kernel = 4, stride = 2, padding = 1)"},
        {{{4, 3, 2}},
         R"(type = "conv_transpose2d", channels = 6, kernel = 2, stride = 3, groups = 2, output_padding = 1)"},
        {{{3, 4, 5}},
         R"(type = "concat", axis = 1, input = ["pool", "b"])",
         R"({ name = "pool", type = "avg_pool2d", kernel = 1, input = "a" },
            { name = "b", type = "conv2d", channels = 2, kernel = 1 },)"},
        {{{19, 3, 2}}, R"(type = "conv2d", channels = 21, kernel = 1)"},
        {{{19, 5}}, R"(type = "conv_transpose1d", channels = 3, kernel = 1)"},
        {{{12, 4, 5}}, R"(type = "conv2d", channels = 12, groups = 3, kernel = 3, padding = 1)"},
        {{{16, 4}},
         R"(type = "conv_transpose1d", channels = 16, groups = 2, kernel = 3, stride = 2)"},
        {{{5, 3}},
         R"(type = "add", input = ["one", "two", "a", "one", "squashed"])",
         R"({ name = "one", type = "batch_norm", activation = "silu", input = "a" },
            { name = "two", type = "batch_norm", activation = "gelu", input = "a" },
            { name = "squashed", type = "tanh", input = "two" },)"},
        {{{4, 3}}, R"(type = "strided", shape = [3, 4], strides = [2, 1], offset = 1)"},
        {{{19, 5}}, R"(type = "batch_norm", activation = "relu6")"},
        {{{19, 5}}, R"(type = "batch_norm", activation = "silu")"},
        {{{5, 2, 3}}, R"(type = "batch_norm", activation = "gelu")"},
        {{{3, 19}, {1, 19}}, R"(type = "multiply", input = ["a", "b"])"},
        {{{1, 5}, {3, 5}}, R"(type = "multiply", input = ["a", "b"])"},
        {{{3, 4, 2}},
         R"(type = "transpose", axes = [0, 2, 3, 1])",
         R"({ name = "pool", type = "avg_pool2d", kernel = 1 },)"},
        {{{2, 3, 4}}, R"(type = "transpose", axes = [0, 2, 1, 3])"},
        {{{3, 9}}, R"(type = "max_pool1d", kernel = 3, stride = 2, padding = 1)"},
        {{{18, 4, 6}}, R"(type = "max_pool2d", kernel = 2)"},
        {{{3, 9}}, R"(type = "avg_pool1d", kernel = 2, ceil_mode = true)"},
        {{{3, 5, 4}},
         R"(type = "avg_pool2d", kernel = 3, stride = 1, padding = 1, count_include_pad = false)"},
        {{{3, 4, 2}}, R"(type = "global_avg_pool")"},
        {{{4, 3}}, R"(type = "rnn", units = 5, layers = 2)"},
        {{{4, 3}}, R"(type = "rnn", units = 5, nonlinearity = "relu", bias = false)"},
        {{{4, 3}}, R"(type = "gru", units = 18, bidirectional = true)"},
        {{{4, 3}}, R"(type = "gru", units = 3, layers = 3, bias = false, output = "last")"},
        {{{4, 3}}, R"(type = "lstm", units = 17)"},
        {{{3, 2}},
         R"(type = "lstm", units = 3, layers = 2, bidirectional = true, bias = false, output = "last")"},
        {{{4, 6}}, R"(type = "attention", heads = 2, causal = true)"},
        {{{3, 20}}, R"(type = "attention", heads = 1, bias = false)"},
        {{}, R"(type = "embedding", count = 3, units = 4, input = "classes")"},
        {{{4}},
         R"(type = "multiply", input = ["a", "bare"])",
         R"({ name = "bare", type = "parameter", shape = [4] },)"},
        {{{3, 4}},
         R"(type = "take", input = ["a", "row"])",
         R"({ name = "row", type = "reshape", shape = [1], input = "classes" },)"},
        {{{3, 4}, {1, 4}},
         R"(type = "where", input = ["flag", "a", "b"])",
         R"({ name = "flag", type = "compare", input = ["a", "b"] },)"},
        {{{3, 4}, {3, 1}}, R"(type = "maximum", input = ["a", "b"])"},
        {{{3, 4}, {3, 4}}, R"(type = "minimum", input = ["a", "b"])"},
        {{{3, 4}, {1, 4}},
         R"(type = "raise", input = ["positive", "b"])",
         R"({ name = "positive", type = "sigmoid", input = "a" },)"},
        {{{3, 4}}, R"(type = "sum", axis = 1)"},
        {{{7}}, R"(type = "clamp", min = -0.5, inclusive = true)"},
        {{{7}}, R"(type = "scale", factor = -2, offset = 1, divisor = 3)"},
        {{{5}}, R"(type = "batch_norm")"},
        {{{18, 2, 3}}, R"(type = "batch_norm", activation = "relu")"},
        {{{19, 4, 4}},
         R"(type = "max_pool2d", kernel = 2)",
         R"({ name = "norm", type = "batch_norm", activation = "relu" },)"},
        {{{3, 9}},
         R"(type = "max_pool1d", kernel = 3, stride = 2)",
         R"({ name = "norm", type = "batch_norm" },)"},
        {{{2, 19}}, R"(type = "layer_norm")"},
        {{{30}}, R"(type = "dropout", rate = 0.3)"},
        {{{4}},
         R"(type = "multiply", input = ["a", "z"])",
         R"({ name = "z", type = "noise", shape = [4] },)"},
        {{{7}}, R"(type = "clamp", min = -0.5, max = 0.8)"},
        {{{7}}, R"(type = "scale", factor = -2, offset = 1)"},
        {{{7}}, R"(type = "power", exponent = 3)"},
        {{{3, 4}}, R"(type = "softmax", axis = 1)"},
        {{{3, 4}, {3, 4}, {1, 4}}, R"(type = "add", input = ["a", "b", "c"], activation = "relu")"},
        {{{3, 1}, {1, 4}}, R"(type = "subtract", input = ["a", "b"])"},
        {{{3, 4}, {3, 4}}, R"(type = "multiply", input = ["a", "b", "a"])"},
        {{{3, 4}, {3, 1}},
         R"(type = "divide", input = ["a", "positive"])",
         R"({ name = "positive", type = "exp", input = "b" },)"},
        {{{3, 4, 4}, {3, 1, 1}},
         R"(type = "multiply", input = ["last", "b"])",
         R"({ name = "last", type = "avg_pool2d", kernel = 2, input = "a" },)"},
        {{{2, 4}, {3, 4}}, R"(type = "concat", axis = 1, input = ["a", "b"])"},
        {{{2, 3}, {2, 3}}, R"(type = "stack", input = ["a", "b"])"},
        {{{2, 3}}, R"(type = "flatten")"},
        {{{2, 6}}, R"(type = "reshape", shape = [3, -1])"},
        {{{2, 3, 4}}, R"(type = "transpose", axes = [0, 2, 3, 1])"},
        {{{3, 4}}, R"(type = "mean", axis = 1)"},
        {{{3, 4}}, R"(type = "mean", keep = true)"},
        {{{7, 2}}, R"(type = "slice", axis = 1, start = 1, stop = -1, step = 2)"},
        {{{40}}, R"(type = "spectrogram", window = 16, hop = 6)"},
        {{{30}}, R"(type = "spectrogram", window = 9, hop = 4)"},
        {{{40}, {11, 9}}, R"(type = "spectral_mask", window = 16, hop = 4, input = ["a", "b"])"},
        {{{40}},
         R"(type = "spectral_mask", window = 16, hop = 4, input = ["a", "same"])",
         R"({ name = "same", type = "spectrogram", window = 16, hop = 4, input = "a" },)"},
        {{{6, 2, 3}}, R"(type = "group_norm", groups = 2)"},
        {{{3, 5}}, R"(type = "group_norm", groups = 3, affine = false)"},
        {{{3, 4}}, R"(type = "prelu", shared = false)"},
        {{{7}}, R"(type = "prelu")"},
        {{{4, 3}}, R"(type = "max", axis = 1)"},
        {{{2, 3, 4}, {2, 4, 5}}, R"(type = "matmul", input = ["a", "b"])"},
        {{{4}, {4, 5}}, R"(type = "matmul", input = ["a", "b"])"},
        {{{3, 4}},
         R"(type = "matmul", input = ["a", "bare"])",
         R"({ name = "bare", type = "parameter", shape = [4, 18] },)"},
        {{{2, 3, 4}}, R"(type = "pad", before = [2, 0], after = [1, 3], mode = "reflect")"},
        {{{2, 3}}, R"(type = "pad", before = [1], after = [2], value = 0.5)"},
        {{{2, 3}}, R"(type = "upsample", factor = 3)"},
        {{{2, 3, 4}}, R"(type = "upsample", size = [5, 3], mode = "linear")"},
        {{{2, 3}}, R"(type = "strided", shape = [2, 2, 3], strides = [3, 0, -1], offset = 2)"},
        {{{4}},
         R"(type = "multiply", input = ["a", "each"])",
         R"({ name = "bare", type = "parameter", shape = [4] }, { name = "each", type = "expand" },)"},
    };
    for (const char* type :
         {"relu",   "leaky_relu", "relu6",    "tanh",         "sigmoid",    "gelu", "gelu_tanh",
          "silu",   "elu",        "softplus", "hard_sigmoid", "hard_swish", "exp",  "abs",
          "square", "identity",   "softmax",  "log_softmax",  "sin",        "cos",  "erf"}) {
        cases.push_back({{{19}}, fmt::format(R"(type = "{}")", type)});
    }
    for (const char* type : {"log", "sqrt"}) {
        cases.push_back({{{19}},
                         fmt::format(R"(input = "positive", type = "{}")", type),
                         R"({ name = "positive", type = "exp", input = "a" },)"});
    }
    return cases;
}

inline std::vector<GradientCase> lossCases() {
    return {
        {{{5}, {5}}, R"(type = "mse", prediction = "a", target = "b")"},
        {{{5}, {5, 1}}, R"(type = "mae", prediction = "a", target = "b")"},
        {{{9}, {9}}, R"(type = "huber", prediction = "a", target = "b")"},
        {{{5}, {5}}, R"(type = "binary_cross_entropy", prediction = "a", target = "b")"},
        {{{5}}, R"(type = "binary_cross_entropy", prediction = "a", target = 1)"},
        {{{3}}, R"(type = "cross_entropy", prediction = "a", target = "classes")"},
        {{{3}},
         R"(type = "cross_entropy", prediction = "a", target = "classes", class_weights = [1, 2, 4], label_smoothing = 0.1)"},
        {{{3, 4}, {3, 4}},
         R"(type = "cross_entropy", prediction = "a", target = "b", axis = 1, class_weights = [1, 2, 4], label_smoothing = 0.1)"},
        {{{20}, {20}}, R"(type = "si_sdr", prediction = "a", target = "b", zero_mean = false)"},
        {{{9}, {9}, {9}, {9}},
         R"(type = "si_sdr", prediction = ["a", "b"], target = ["c", "d"], permute = true)"},
        {{{2}, {3}}, R"(type = "l2", over = "*")"},
        {{{2}, {3}}, R"(type = "l1", over = "*")"},
    };
}

} // namespace thaw::test
