#pragma once

#include "core/onnx/net.h"

namespace thaw::importer {

/// Where the examples lie in an ONNX tensor: along `axis`, `inner` places apart. They may share
/// that axis with others, as in [batch * heads, time, width].
///
/// In a model that was exported with one example, the batch is only followed to see whether a node
/// works across it. There any axis of size 1 could be it, so its place may be a guess, or be lost.
struct Batch {
    Index axis = -1; ///< None for a constant.
    Index inner = 1;
    Index size = 1;   ///< With one example: of that axis.
    bool sure = true; ///< With one example: its place is no guess.

    bool operator==(const Batch&) const = default;
};

/// What an ONNX tensor is for one example. The view has all the tensor's axes, with the batch's
/// divided by the batch size.
struct Operand {
    View view;
    Kind kind = Kind::Real;
    Batch batch;
    std::vector<Operand> items; ///< Of a sequence, which has no view.
    /// If it has no view and no items: what it depends on that has no counterpart here.
    std::string lacking;
    /// For indices that count the examples: what each example adds to the one before. The view is
    /// the first example's. See places.h.
    std::shared_ptr<const Operand> step;
    bool shapeOnly = false; ///< Its numbers depend on the examples' places in some other way.

    Index rank() const { return view.rank(); }
    Operand with(View other) const { return {std::move(other), kind, batch}; }
};

using Operands = std::vector<Operand>;

constexpr const char* kTrainingMode =
    "The model was exported in training mode. As in any experiment, validation and prediction run "
    "it in evaluation mode.";

/// What only a pass in training mode gives, and no prediction.
constexpr const char* kBatchStatistics = "the statistics of a batch norm";

/// One ONNX node as it is converted. Its functions throw an Error without a place.
class Call {
public:
    Net& net;
    const OnnxNode& node;
    Index opset;
    Index batchSize; ///< With which the model is followed.
    std::vector<const Operand*> inputs;
    Names* warnings = nullptr;
    /// What the converter has looked at. A node with anything else is refused.
    mutable std::set<std::string, std::less<>> readAttributes;
    mutable std::set<std::size_t> readInputs;

    /// Throws if an attribute or an input has not been read.
    void requireAllRead() const;
    /// For attributes that cannot change the result of this node.
    void ignore(std::initializer_list<std::string_view> attributes) const;
    void warn(const std::string& sentence) const;

    bool has(std::size_t input) const { return input < inputs.size() && inputs[input] != nullptr; }
    const Operand& operator[](std::size_t input) const;
    Operands all() const;

    const OnnxAttribute* attribute(std::string_view name) const;
    double number(std::string_view name, double fallback) const;
    Index integer(std::string_view name, Index fallback) const;
    std::string text(std::string_view name, std::string_view fallback) const;
    /// The first of the choices is the default.
    std::string choice(std::string_view name, const Names& choices) const;
    /// An attribute of `count` modest numbers, each at least `least`.
    Shape sizes(std::string_view name, Index count, Index fallback, Index least) const;

    /// A constant that older opsets give as an attribute and newer ones as an input.
    std::optional<Numbers> numbers(std::string_view name, std::size_t input) const;
    std::optional<Shape> integers(std::string_view name, std::size_t input) const;
    Shape integers(std::size_t input) const;

    /// The shape as ONNX sees it, with the whole batch.
    Shape fullShape(const Operand& operand) const;
    /// Throws if an operation along `axis` would mix examples.
    void requireWithinExample(const Operand& operand, Index axis) const;
    /// Whether the batch is surely along `axis`.
    bool holdsBatch(const Operand& operand, Index axis) const;

    /// A view as a layer's own variable. Throws if a parameter of the source would be lost in it.
    WeightPointer variable(const View& view) const;

    Operand constant(const Shape& shape, Numbers values, Kind kind = Kind::Real) const;
    Operand scalar(double value) const { return constant({}, {value}); }

    /// To a shape as ONNX sees it.
    Operand reshaped(const Operand& operand, const Shape& full) const;
    /// With a new axis of size 1 at this place.
    Operand withAxis(const Operand& operand, Index axis) const;
    Operand withoutAxis(const Operand& operand, Index axis) const;
    Operand permuted(const Operand& operand, const std::vector<Index>& order) const;
    /// Gives them all one rank and one place for the batch. A constant that repeats itself for
    /// each example is cut to one.
    void align(Operands& operands) const;
};

/// A number from here on is no setting of a layer, and becomes a constant.
constexpr double kLargestSetting = 3e38;

[[noreturn]] void failAsMixing();

/// A whole number, with the "as far as it goes" of slices brought into a safe range.
Index toIndex(double number);

/// An axis that may count from the end.
Index axisIn(Index axis, Index rank);

using Converter = Operands (*)(const Call&);
using Converters = std::map<std::string, Converter, std::less<>>;

void addConstantOperators(Converters& to);
void addChoosingOperators(Converters& to);
void addPickingOperators(Converters& to);
void addMovingOperators(Converters& to);
void addArithmeticOperators(Converters& to);
void addReducingOperators(Converters& to);
void addProductOperators(Converters& to);
void addImageOperators(Converters& to);
void addRecurrentOperators(Converters& to);

// What operators are built from.

/// A layer that works element by element.
Operand unary(const Call& call, const Operand& x, const std::string& type, Value settings = {});
Operand scaled(const Call& call, const Operand& x, double factor, double offset = 0);
/// "add", "subtract", "multiply" or "divide", with broadcasting.
Operand arithmetic(const Call& call, const std::string& type, const Operand& a, const Operand& b);
/// A layer whose inputs broadcast, as it is. The result has the last operand's kind.
Operand combined(const Call& call, const std::string& type, Operands operands, Value settings = {});
/// `test` is that of a `compare` layer.
Operand compared(const Call& call, const std::string& test, const Operand& a, const Operand& b);
Operand product(const Call& call, const Operand& left, const Operand& right);
Operand chosen(const Call& call, const Operand& flag, const Operand& yes, const Operand& no);
/// What a tensor of that kind can hold of it.
Operand narrowed(const Call& call, const Operand& x, Kind kind);
/// `count` places of an axis.
Operand part(const Call& call, const Operand& x, Index axis, Index start, Index count,
             Index step = 1);
Operand concatenated(const Call& call, Operands parts, Index axis);
/// To mean 0 and variance 1 over the axes from `first` on.
Operand normalized(const Call& call, const Operand& x, Index first, double eps);

/// The order and the axes in which a layer can take `lead` without a transposition, and the way
/// back. Axes of size 1 are left out.
class Frame {
public:
    Frame(Net& net, const View& lead, const Shape& result);

    View enter(const View& view) const;
    View leave(const View& view) const;
    const Shape& shape() const { return m_shape; }
    /// What an axis of more than one element has become, counting the batch's as 0.
    Index layerAxis(Index axis) const;

private:
    Net& m_net;
    Shape m_result;
    std::vector<Index> m_order;
    Shape m_shape;
};

} // namespace thaw::importer
