#pragma once

#include "core/base/tensor.h"
#include "core/base/value.h"
#include "core/onnx/onnx_model.h"
#include "core/onnx/shared_tensor.h"
#include "core/onnx/view.h"

#include <deque>
#include <functional>

namespace thaw::importer {

/// A variable or a statistic, in PyTorch's layout. Layers that share one share the object.
struct Weight {
    SharedTensor tensor;
    std::string name;   ///< Of the source's tensor that it is, element for element; or empty.
    View view;          ///< What it was read from; without a source if it was made up.
    bool learnt = true; ///< False if the source never trains it.
    Names madeFrom;     ///< If it has no name: the named parameters that it was computed from.
};

using WeightPointer = std::shared_ptr<const Weight>;

/// For a layer with two biases, of which the file may have one. The zeros never train.
WeightPointer weightOrZeros(const WeightPointer& weight, Index size);

/// A layer that has no name yet. Its shapes are those of one example.
///
/// Beside the catalogue's types there are "input", and "identity", which only gathers its input's
/// view. A "parameter" or a "constant" holds `values`.
struct Node {
    std::string type;
    std::vector<View> inputs;
    Shape shape;
    Value settings;
    std::map<std::string, WeightPointer> weights; ///< By their name within the layer.
    std::string scope;                            ///< The source's module that it comes from.
    std::string name; ///< Of an input, or of an initializer that its author named.
    /// Its output, if that does not depend on the model's inputs.
    std::shared_ptr<const Numbers> values;
    /// If it has `values`: the nodes of weights and named buffers that they come from.
    std::vector<int> origins;
    bool learnt = false; ///< It is, or depends on, something that trains.

    bool is(std::string_view other) const { return type == other; }
    double number(std::string_view key) const { return settings.at(key).asAnyNumber(); }
    Index integer(std::string_view key) const { return settings.at(key).asInteger(); }
    WeightPointer weight(const std::string& key) const;
};

/// A model between ONNX and an experiment file: Thaw's layers, joined by views.
class Net {
public:
    std::vector<View> outputs;
    std::string scope; ///< Given to the nodes that are added without one.
    /// Sizes were compared with a bound, so other sizes may give other layers without warning.
    bool weighsSizes = false;

    Node& operator[](int id) { return m_nodes[static_cast<std::size_t>(id)]; }
    const Node& operator[](int id) const { return m_nodes[static_cast<std::size_t>(id)]; }
    const Node& sourceOf(const View& view) const { return (*this)[view.source]; }
    /// Frees its nodes and their weights.
    void clear();
    int size() const { return static_cast<int>(m_nodes.size()); }

    /// Works out its values if its inputs have them. If they owe nothing to a weight, all that is
    /// left of it is a constant.
    View add(Node node);
    View constant(const Shape& shape, Numbers values);
    /// An initializer. With `kept` it is never folded away.
    View stored(const OnnxTensor& tensor, const std::string& type, bool kept);

    View whole(int id) const { return View::whole(id, (*this)[id].shape); }
    /// Whether it is all of its source in the source's order, whatever its shape.
    bool isWhole(const View& view) const;

    View permuted(const View& view, const std::vector<Index>& order);
    View sliced(const View& view, Index axis, Index start, Index count, Index step = 1);
    View flipped(const View& view, Index axis);
    View broadcast(const View& view, const Shape& shape);
    /// With size 1 along each axis before `end` on which it only repeats itself.
    View unrepeated(const View& view, Index end);
    /// The shape in which a layer that works on the last axis should get the view.
    View asRows(const View& view) const;
    /// `view`, were its source to give nothing but its first input.
    std::optional<View> seenThrough(const View& view) const;

    bool known(const View& view) const { return sourceOf(view).values != nullptr; }
    /// Whether it is known, and stays so in training.
    bool fixed(const View& view) const { return known(view) && !sourceOf(view).learnt; }
    /// As they are at the start. Throws if they depend on the model's inputs.
    Numbers values(const View& view) const;
    /// For what becomes a setting or a constant. Throws unless they are fixed.
    Numbers fixedValues(const View& view) const;
    /// The number in every element, if it is fixed and owes nothing to a tensor with a name.
    std::optional<double> literal(const View& view) const;

    /// The values as a weight; the same object each time.
    WeightPointer weight(const View& view);

    /// The nodes that `roots` depend on, each after its inputs.
    std::vector<int> live(const std::vector<View>& roots) const;
    std::vector<int> live() const { return live(outputs); }
    /// Visits the inputs of every live node, and the outputs.
    void forEachUse(const std::function<void(View&)>& visit);
    /// By node: how many times `forEachUse` meets it.
    std::vector<int> useCounts();
    /// From now on a node only hands on `view`.
    void replace(int id, const View& view);

private:
    std::vector<Runs> axesOf(View& view, Index singleRunAxis = -1);
    /// The initializer whose elements the view has, in their order, however they were moved about.
    std::optional<int> storedBehind(const View& view) const;

    std::deque<Node> m_nodes; ///< References to them outlast `add`.
    std::map<View, WeightPointer> m_weights;
    std::map<std::string, WeightPointer> m_namedWeights;
};

/// The elements of `source` that a view picks.
Numbers gathered(const View& view, const Numbers& source);

/// The function of a node that works element by element on one input; else an empty one.
std::function<double(double)> unaryFunction(const Node& node);

/// Whether its inputs broadcast against each other.
bool broadcasts(const Node& node);

/// The function of a node that works element by element on two inputs; else an empty one.
std::function<double(double, double)> binaryFunction(const Node& node);

/// A node's output on one example, for the simple types that folding and recognising need.
std::optional<Numbers> evaluate(const Node& node, const std::vector<Numbers>& inputs);

/// A float as the person who wrote it would: 0.1 and not 0.10000000149.
double tidied(double number);

} // namespace thaw::importer
