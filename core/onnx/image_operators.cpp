// Operators on [batch, channels, places...]: convolutions, pooling, padding and resizing.
#include "core/onnx/call.h"
#include "core/onnx/layer_settings.h"

#include <algorithm>
#include <cmath>

namespace thaw::importer {
namespace {

/// How a kernel moves, by axis.
struct Sliding {
    Shape kernel;
    Shape stride;
    Shape dilation;
    Shape before;
    Shape after;
    bool same = false; ///< The padding is uneven, in the way that `padding = "same"` gives.

    Index reach(std::size_t axis) const { return (kernel[axis] - 1) * dilation[axis] + 1; }
};

View imageOf(const Call& call) {
    const Operand& x = call[0];
    if (x.rank() != 3 && x.rank() != 4) {
        fail({}, "it works along {} axes, and only 1 or 2 can be imported", x.rank() - 2);
    }
    for (Index axis = 1; axis < x.rank(); ++axis) {
        call.requireWithinExample(x, axis);
    }
    if (x.view.shape[0] != 1) {
        fail({}, "it takes {} images from each example, and only one can be imported",
             x.view.shape[0]);
    }
    return x.view.reshaped(exampleShape(x.view.shape));
}

Operands imageResult(const Call& call, Node node) {
    const View view = call.net.add(std::move(node));
    return {call[0].with(view.reshaped(withBatch(1, view.shape)))};
}

Sliding slidingOf(const Call& call, const View& image, Shape kernel) {
    const Index axes = image.rank() - 1;
    const Shape pads = call.sizes("pads", 2 * axes, 0, 0);
    Sliding sliding{std::move(kernel), call.sizes("strides", axes, 1, 1),
                    call.sizes("dilations", axes, 1, 1), Shape(pads.begin(), pads.begin() + axes),
                    Shape(pads.begin() + axes, pads.end())};
    const std::string automatic =
        call.choice("auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"});
    if (automatic != "NOTSET" && pads != Shape(pads.size(), 0)) {
        fail({}, R"(it has both "pads" and "auto_pad")");
    }
    if (call.integers("kernel_shape", call.inputs.size()).value_or(sliding.kernel) !=
        sliding.kernel) {
        fail({}, "its \"kernel_shape\" is not that of its weights");
    }
    const bool transposed = call.node.op == "ConvTranspose";
    bool same = !transposed;
    for (Index axis = 0; axis < axes; ++axis) {
        const Index stride = sliding.stride[axis];
        const Index covered = transposed ? stride : (image.shape[axis + 1] - 1) % stride + 1;
        const Index total = std::max<Index>(0, sliding.reach(axis) - covered);
        if (automatic.starts_with("SAME")) {
            sliding.before[axis] = automatic == "SAME_UPPER" ? total / 2 : total - total / 2;
            sliding.after[axis] = total - sliding.before[axis];
        }
        same =
            same && sliding.before[axis] == total / 2 && sliding.after[axis] == total - total / 2;
    }
    sliding.same = same && (sliding.before != sliding.after || automatic == "SAME_UPPER");
    return sliding;
}

/// Sets a key to one number if the axes agree, and leaves it out if that is `fallback`.
/// Leaves out what is the layer's default.
void setByAxis(Node& node, const std::string& key, const Shape& values) {
    const bool alike = std::ranges::count(values, values[0]) == std::ssize(values);
    const Value value = alike ? Value(values[0]) : Value(values);
    if (key == "kernel" || key == "size" || key == "factor" ||
        value != layerSetting(node.type, node.settings, key)) {
        node.settings.set(key, value);
    }
}

void setPadding(Node& node, const Sliding& sliding) {
    if (sliding.same) {
        node.settings.set("padding", "same");
    } else {
        setByAxis(node, "padding", sliding.before);
    }
}

/// `before` and `after` are for the last axes.
View padding(Net& net, const View& view, Shape before, Shape after, const std::string& mode,
             double value) {
    while (!before.empty() && before[0] == 0 && after[0] == 0) {
        before.erase(before.begin());
        after.erase(after.begin());
    }
    if (before.empty()) {
        return view;
    }
    Node node{"pad", {view}, view.shape, Value::Table{{"before", before}, {"after", after}}};
    for (std::size_t i = 0; i < before.size(); ++i) {
        node.shape[node.shape.size() - before.size() + i] += before[i] + after[i];
    }
    if (mode != "constant") {
        node.settings.set("mode", mode);
    } else if (value != 0) {
        node.settings.set("value", tidied(value));
    }
    return net.add(std::move(node));
}

/// Moves the padding out into a layer of its own.
View padApart(Net& net, const View& image, Sliding& sliding, double value) {
    const Shape none(sliding.kernel.size(), 0);
    return padding(net, image, std::exchange(sliding.before, none),
                   std::exchange(sliding.after, none), "constant", value);
}

Shape slidShape(const View& image, const Sliding& sliding, Index channels, bool roundUp) {
    Shape shape{channels};
    for (std::size_t axis = 0; axis < sliding.kernel.size(); ++axis) {
        const Index stride = sliding.stride[axis];
        const Index size = image.shape[axis + 1] + sliding.before[axis];
        const Index room = size + sliding.after[axis] - sliding.reach(axis);
        if (room < 0) {
            fail({}, "its kernel {} is larger than its input {}", shapeText(sliding.kernel),
                 shapeText(image.shape));
        }
        const bool more = roundUp && room % stride != 0 && (room / stride + 1) * stride < size;
        shape.push_back(room / stride + (more ? 2 : 1));
    }
    return shape;
}

/// What both kinds of convolution have in common.
Node convolutionNode(const Call& call, const std::string& kind, const View& image,
                     const Sliding& sliding, Index channels) {
    Node node{fmt::format("{}{}d", kind, sliding.kernel.size()), {image}};
    node.settings.set("channels", channels);
    setByAxis(node, "kernel", sliding.kernel);
    setByAxis(node, "stride", sliding.stride);
    setPadding(node, sliding);
    setByAxis(node, "dilation", sliding.dilation);
    setByAxis(node, "groups", {call.integer("group", 1)});
    node.weights["weight"] = call.variable(call[1].view);
    // The newer PyTorch exporter makes up zeros where there is no bias.
    if (call.has(2) && call.net.literal(call[2].view) != 0.0) {
        node.weights["bias"] = call.variable(call[2].view.reshaped({channels}));
    }
    return node;
}

const Shape& filtersOf(const Call& call, const View& image, Index inputAxis, Index groups) {
    const Shape& filters = call[1].view.shape;
    if (std::ssize(filters) != image.rank() + 1 || elementCount(filters) == 0 ||
        filters[inputAxis] * groups != image.shape[0]) {
        fail({}, "its weights {} do not fit its input {}", shapeText(filters),
             shapeText(call.fullShape(call[0])));
    }
    return filters;
}

Operands convertConv(const Call& call) {
    View image = imageOf(call);
    const Shape& filters = filtersOf(call, image, 1, call.sizes("group", 1, 1, 1)[0]);
    Sliding sliding = slidingOf(call, image, {filters.begin() + 2, filters.end()});
    if (sliding.before != sliding.after && !sliding.same) {
        image = padApart(call.net, image, sliding, 0);
    }
    Node node = convolutionNode(call, "conv", image, sliding, filters[0]);
    node.shape = slidShape(image, sliding, filters[0], false);
    return imageResult(call, std::move(node));
}

Operands convertConvTranspose(const Call& call) {
    const View image = imageOf(call);
    const Shape& filters = filtersOf(call, image, 0, 1);
    Sliding sliding = slidingOf(call, image, {filters.begin() + 2, filters.end()});
    const Index axes = image.rank() - 1;
    if (call.attribute("output_shape") != nullptr) {
        fail({}, "its padding is given as \"output_shape\", which cannot be imported");
    }
    const Index channels = filters[1] * call.sizes("group", 1, 1, 1)[0];
    // Uneven padding is cut off afterwards.
    const Sliding given = sliding;
    if (given.before != given.after) {
        sliding.before = sliding.after = Shape(axes, 0);
    }
    const Shape extra = call.sizes("output_padding", axes, 0, 0);
    for (Index axis = 0; axis < axes && call.text("auto_pad", "").starts_with("SAME"); ++axis) {
        if (extra[axis] != 0 || sliding.reach(axis) < sliding.stride[axis]) {
            fail({}, "its \"auto_pad\" would have to add to the output, which cannot be imported");
        }
    }
    Node node = convolutionNode(call, "conv_transpose", image, sliding, channels);
    setByAxis(node, "output_padding", extra);
    node.shape = {channels};
    for (Index axis = 0; axis < axes; ++axis) {
        node.shape.push_back((image.shape[axis + 1] - 1) * sliding.stride[axis] +
                             sliding.reach(axis) + extra[axis] - 2 * sliding.before[axis]);
    }
    Operands result = imageResult(call, std::move(node));
    for (Index axis = 0; axis < axes && given.before != given.after; ++axis) {
        View& view = result[0].view;
        view = call.net.sliced(view, axis + 2, given.before[axis],
                               view.shape[axis + 2] - given.before[axis] - given.after[axis]);
    }
    return result;
}

Operands convertPool(const Call& call) {
    const bool largest = call.node.op == "MaxPool";
    View image = imageOf(call);
    const Index axes = image.rank() - 1;
    Sliding sliding = slidingOf(call, image, call.sizes("kernel_shape", axes, 0, 1));
    call.ignore({"storage_order"}); // It is for the places of the maxima.
    const bool countsPadding = call.integer("count_include_pad", 0) != 0;
    const bool roundUp = call.integer("ceil_mode", 0) != 0;
    bool apart = sliding.before != sliding.after;
    for (Index axis = 0; axis < axes; ++axis) {
        apart = apart || 2 * sliding.before[axis] > sliding.kernel[axis];
    }
    apart = apart && !sliding.same;
    if (sliding.dilation != Shape(axes, 1) || (apart && !largest && !countsPadding)) {
        fail({}, "dilated pooling, and averaging with uneven padding, cannot be imported");
    }
    const Shape shape = slidShape(image, sliding, image.shape[0], roundUp);
    if (apart) {
        image = padApart(call.net, image, sliding, largest ? -HUGE_VAL : 0);
    }
    Node node{fmt::format("{}_pool{}d", largest ? "max" : "avg", axes),
              {image},
              slidShape(image, sliding, image.shape[0], roundUp)};
    if (node.shape != shape) {
        fail({}, "\"ceil_mode\" with such wide padding cannot be imported");
    }
    setByAxis(node, "kernel", sliding.kernel);
    setByAxis(node, "stride", sliding.stride);
    setPadding(node, sliding);
    if (roundUp) {
        node.settings.set("ceil_mode", true);
    }
    if (!largest && !countsPadding && (sliding.same || sliding.after != Shape(axes, 0))) {
        node.settings.set("count_include_pad", false);
    }
    return {imageResult(call, std::move(node))[0], {.lacking = "the places of a pooling's maxima"}};
}

Operands convertPad(const Call& call) {
    static const std::map<std::string, std::string> kModes = {{"constant", "constant"},
                                                              {"reflect", "reflect"},
                                                              {"edge", "replicate"},
                                                              {"wrap", "circular"}};
    const Operand& x = call[0];
    const Shape pads = call.integers("pads", 1).value();
    const Shape axes = call.integers("axes", 3).value_or(ascending(x.rank()));
    View view = x.view;
    Shape before(x.rank(), 0);
    Shape after = before;
    for (std::size_t i = 0; i < axes.size(); ++i) {
        const Index axis = axisIn(axes[i], x.rank());
        const Index first = pads.at(i);
        const Index last = pads.at(axes.size() + i);
        if (first != 0 || last != 0) {
            call.requireWithinExample(x, axis);
            before[axis] = std::max<Index>(first, 0);
            after[axis] = std::max<Index>(last, 0);
            view = call.net.sliced(view, axis, before[axis] - first,
                                   view.shape[axis] + first - before[axis] + last - after[axis]);
        }
    }
    const Numbers value = call.numbers("value", 2).value_or(Numbers());
    Shape shape = view.shape;
    std::ranges::transform(shape, before, shape.begin(), std::plus());
    std::ranges::transform(shape, after, shape.begin(), std::plus());
    if (x.rank() > 1 && shape[0] == 1) {
        view = view.reshaped(exampleShape(view.shape));
    }
    return {x.with(padding(call.net, view, before, after,
                           kModes.at(call.choice("mode", {"constant", "reflect", "edge", "wrap"})),
                           value.empty() ? 0 : value[0])
                       .reshaped(shape))};
}

std::string resizingMode(const Call& call, const Shape& from, const Shape& to, bool wholeFactors) {
    // The first is for cubic resizing, and the others for places that no mode here reaches.
    call.ignore({"cubic_coeff_a", "exclude_outside", "extrapolation_value"});
    call.choice("keep_aspect_ratio_policy", {"stretch"});
    bool shrinks = false;
    bool toOne = false;
    for (std::size_t axis = 2; axis < to.size(); ++axis) {
        shrinks = shrinks || to[axis] < from[axis];
        toOne = toOne || (to[axis] == 1 && from[axis] > 1);
    }
    const bool smooths = call.integer("antialias", 0) != 0;
    const std::string mode = call.text("mode", "nearest");
    const std::string places =
        call.text("coordinate_transformation_mode", call.opset < 11 ? "asymmetric" : "half_pixel");
    const std::string rounding =
        call.text("nearest_mode", call.opset < 11 ? "floor" : "round_prefer_floor");
    const bool centred = places == "half_pixel" || (places == "pytorch_half_pixel" && !toOne);
    const bool floors = rounding == "floor" && !(shrinks && call.opset < 11);
    if (mode == "nearest" &&
        ((places == "asymmetric" && floors) ||
         (wholeFactors &&
          (centred ? rounding.starts_with("round") : floors && places.starts_with("tf_half"))))) {
        return "nearest";
    }
    if (mode == "linear" && !smooths && (centred || places == "align_corners")) {
        return centred ? "linear" : "linear_corners";
    }
    fail({}, "resizing by \"{}\" with \"{}\" coordinates cannot be imported", mode, places);
}

Operands convertResize(const Call& call) {
    const View image = imageOf(call);
    const Shape old = call.fullShape(call[0]);
    const Numbers factors = call.numbers("scales", call.opset < 11 ? 1 : 2).value_or(Numbers());
    call.readInputs.insert(1); // The region counts only with coordinates that are refused.
    const Shape sizes = call.has(3) ? call.integers(3) : Shape();
    const Shape axes = call.integers("axes", 4).value_or(ascending(call[0].rank()));
    Shape shape = old;
    for (std::size_t i = 0; i < axes.size(); ++i) {
        const Index axis = axisIn(axes[i], call[0].rank());
        const double exact =
            sizes.empty() ? double(old[axis]) * factors.at(i) : double(sizes.at(i));
        shape[axis] = toIndex(exact);
        if (std::abs(exact - double(shape[axis])) > 1e-3) {
            fail({}, "its factors do not give a whole size, so export it with the size instead");
        }
    }
    if (shape[0] != old[0] || shape[1] != old[1] || image.size() == 0) {
        fail({}, "it resizes the batch or the channels");
    }
    checkShape(shape);
    Node node{"upsample", {image}, exampleShape(shape)};
    Shape wholeFactors;
    for (std::size_t axis = 2; axis < shape.size() && shape[axis] % old[axis] == 0; ++axis) {
        wholeFactors.push_back(shape[axis] / old[axis]);
    }
    const bool whole = wholeFactors.size() + 2 == shape.size();
    setByAxis(node, whole ? "factor" : "size", whole ? wholeFactors : exampleShape(node.shape));
    if (const std::string mode = resizingMode(call, old, shape, whole); mode != "nearest") {
        node.settings.set("mode", mode);
    }
    return imageResult(call, std::move(node));
}

} // namespace

void addImageOperators(Converters& to) {
    to["Conv"] = convertConv;
    to["ConvTranspose"] = convertConvTranspose;
    to["MaxPool"] = to["AveragePool"] = convertPool;
    to["Pad"] = convertPad;
    to["Resize"] = to["Upsample"] = convertResize;
}

} // namespace thaw::importer
