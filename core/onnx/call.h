#pragma once

#include "core/onnx/net.h"

namespace thaw::importer {

/// Where the examples lie in an ONNX tensor: along `axis`, `inner` places apart. They may share
/// that axis with others, as in [batch * heads, time, width].
struct Batch {
    Index axis = -1; ///< None for a constant, and for any tensor of a model run on one example.
    Index inner = 1;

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

    Index rank() const { return view.rank(); }
    Operand with(View other) const { return {std::move(other), kind, batch}; }
};

using Operands = std::vector<Operand>;

/// One ONNX node as it is converted. Its functions throw an Error without a place.
class Call {
public:
    Net& net;
    const OnnxNode& node;
    Index opset;
    Index batchSize; ///< With which the model is followed.
    std::vector<const Operand*> inputs;

    bool has(std::size_t input) const { return input < inputs.size() && inputs[input] != nullptr; }
    const Operand& operator[](std::size_t input) const;
    Operands all() const;

    const OnnxAttribute* attribute(std::string_view name) const;
    double number(std::string_view name, double fallback) const;
    Index integer(std::string_view name, Index fallback) const;
    std::string text(std::string_view name, std::string_view fallback) const;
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

    Operand constant(const Shape& shape, Numbers values, Kind kind = Kind::Real) const;
    Operand scalar(double value) const { return constant({}, {value}); }

    /// To a shape as ONNX sees it.
    Operand reshaped(const Operand& operand, const Shape& full) const;
    Operand permuted(const Operand& operand, const std::vector<Index>& order) const;
    /// Gives them all one rank and one place for the batch. A constant that repeats itself for
    /// each example is cut to one.
    void align(Operands& operands) const;
};

/// A whole number, with the "as far as it goes" of slices brought into a safe range.
Index toIndex(double number);

/// An axis that may count from the end.
Index axisIn(Index axis, Index rank);

using Converter = Operands (*)(const Call&);
using Converters = std::map<std::string, Converter, std::less<>>;

void addConstantOperators(Converters& to);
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
Operand concatenated(const Call& call, Operands parts, Index axis);
/// To mean 0 and variance 1 over the axes from `first` on.
Operand normalized(const Call& call, const Operand& x, Index first, double eps);
Operand embedded(const Call& call, const Operand& table, const Operand& indices);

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
