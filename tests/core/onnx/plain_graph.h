#pragma once

#include "core/base/error.h"
#include "core/base/names.h"
#include "core/base/random.h"
#include "core/base/shape.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

/// A graph that is both ONNX text and a plain evaluator in doubles, which knows nothing of batches.
namespace thaw::test {

struct Plain {
    Shape shape;
    std::vector<double> values;

    /// By NumPy's rule of broadcasting.
    double operator()(const Shape& place) const {
        Index at = 0;
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            const Index i = place[place.size() - shape.size() + axis];
            at = at * shape[axis] + (shape[axis] == 1 ? 0 : i);
        }
        return values.at(at);
    }
};

using Plains = std::vector<Plain>;

inline void forEachPlace(const Shape& shape, const std::function<void(const Shape&)>& visit) {
    Shape place(shape.size());
    for (Index at = 0; at < elementCount(shape); ++at) {
        for (Index axis = std::ssize(shape) - 1, rest = at; axis >= 0; rest /= shape[axis--]) {
            place[axis] = rest % shape[axis];
        }
        visit(place);
    }
}

inline Shape withSize(Shape shape, Index axis, Index size) {
    shape[axis] = size;
    return shape;
}

class PlainGraph {
public:
    static constexpr Index kBatch = 3;

    /// A tensor of the graph.
    struct Name {
        std::string text;
        Shape shape;
    };
    /// An element of a node's output, from its inputs.
    using Element = std::function<double(const Plains& inputs, const Shape& place)>;

    explicit PlainGraph(std::uint64_t seed) : m_random(seed) {}

    std::map<std::string, Plain> given; ///< The input "x", and the parameters.
    std::set<std::string> operators;
    bool mixesExamples = false;
    bool trainsAsItPredicts = true;

    Index number(Index least, Index most) {
        return least + m_random.below(m_draws++, most - least + 1);
    }
    /// A multiple of 1/1024, which floats and text both hold exactly.
    double real(double least, double most) {
        return double(number(least * 1024, most * 1024)) / 1024;
    }

    /// Now and then it is the batch's.
    Index axis() {
        const Index chosen = number(0, 11) == 0 ? 0 : number(1, 3);
        mixesExamples = mixesExamples || chosen == 0;
        return chosen;
    }

    Name input(const Shape& shape) {
        given["x"] = drawn(shape, -2, 2);
        return {"x", shape};
    }

    Name parameter(const Shape& shape, double least = -1, double most = 1) {
        const std::string name = fmt::format("p{}", given.size());
        given[name] = drawn(shape, least, most);
        m_initializers.push_back(fmt::format("float{} {} = {{{:#.10f}}}", shapeText(shape), name,
                                             fmt::join(given[name].values, ", ")));
        return {name, shape};
    }

    Name scalar(double value) {
        return node("Constant", fmt::format("value_float = {:#.10f}", value), {}, {},
                    [=](auto&, auto&) { return value; });
    }

    Name integers(const Shape& values) {
        return node("Constant", fmt::format("value_ints = {}", shapeText(values)), {},
                    {std::ssize(values)}, [=](auto&, auto& at) { return values[at[0]]; });
    }

    Name integer(Index value) {
        return node("Constant", fmt::format("value_int = {}", value), {}, {},
                    [=](auto&, auto&) { return value; });
    }

    /// `outputs` names any further ones, each after a comma.
    Name node(const std::string& op, const std::string& attributes, const std::vector<Name>& inputs,
              const Shape& shape, const Element& element, const std::string& outputs = "") {
        Step step{fmt::format("t{}", m_steps.size()), {}, shape, element};
        for (const Name& each : inputs) {
            step.inputs.push_back(each.text);
        }
        m_text += fmt::format("{}{} = {}{}({})\n", step.name, outputs, op,
                              attributes.empty() ? "" : "<" + attributes + ">",
                              fmt::join(step.inputs, ", "));
        operators.insert(op);
        m_steps.push_back(step);
        return {step.name, shape};
    }

    /// The same elements in another shape, whose first size is the batch's.
    Name reshaped(const Name& x, const Shape& shape) {
        return moved("Reshape", "", {x, integers(withSize(shape, 0, number(-1, 0)))}, shape);
    }

    /// A node that leaves the elements of its first input in their order.
    Name moved(const std::string& op, const std::string& attributes,
               const std::vector<Name>& inputs, const Shape& shape) {
        return node(op, attributes, inputs, shape, [=](const Plains& in, const Shape& at) {
            return Plain{shape, in[0].values}(at);
        });
    }

    std::string text(const std::string& batch, const Name& output) const {
        return fmt::format("g (float[{}, {}] x) => (float {}) <{}> {{\n{}}}", batch,
                           fmt::join(exampleShape(given.at("x").shape), ", "), output.text,
                           fmt::join(m_initializers, ", "), m_text);
    }

    Plain evaluate(std::map<std::string, Plain> values, const Name& output) const {
        for (const Step& step : m_steps) {
            Plains inputs;
            for (const std::string& name : step.inputs) {
                inputs.push_back(values[name]);
            }
            Plain result{step.shape, {}};
            forEachPlace(step.shape, [&](const Shape& at) {
                result.values.push_back(step.element(inputs, at));
            });
            values[step.name] = std::move(result);
        }
        return values.at(output.text);
    }

    Plain drawn(const Shape& shape, double least, double most) {
        Plain plain{shape, std::vector<double>(elementCount(shape))};
        std::ranges::generate(plain.values, [&] { return real(least, most); });
        return plain;
    }

private:
    struct Step {
        std::string name;
        std::vector<std::string> inputs;
        Shape shape;
        Element element;
    };

    Random m_random;
    std::uint64_t m_draws = 0;
    std::vector<std::string> m_initializers;
    std::string m_text;
    std::vector<Step> m_steps;
};

/// Adds a few nodes to a tensor of four axes, and gives another whose first axis is the batch's.
using Growth = std::function<PlainGraph::Name(PlainGraph&, const PlainGraph::Name&)>;

} // namespace thaw::test
