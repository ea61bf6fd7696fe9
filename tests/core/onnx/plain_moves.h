#pragma once

#include "tests/core/onnx/plain_elements.h"

/// The operators that move or pick elements, as ONNX defines them.
namespace thaw::test::plain {

inline Name transposed(G& g, const Name& x, const Shape& order) {
    Shape shape;
    for (const Index axis : order) {
        shape.push_back(x.shape[axis]);
    }
    return g.node("Transpose", "perm = " + shapeText(order), {x}, shape, [=](auto& in, auto& at) {
        Shape from(at.size());
        for (std::size_t axis = 0; axis < at.size(); ++axis) {
            from[order[axis]] = at[axis];
        }
        return in[0](from);
    });
}

/// A node that takes place `from(i)` along one axis of its first input, or else 0.25.
inline Name alongAxis(G& g, const std::string& op, const std::string& attributes,
                      const std::vector<Name>& inputs, Index axis, Index size,
                      const std::function<Index(Index)>& from, const std::string& outputs = "") {
    return g.node(
        op, attributes, inputs, withSize(inputs[0].shape, axis, size),
        [=](auto& in, auto& at) {
            return from(at[axis]) < 0 ? 0.25 : in[0](withSize(at, axis, from(at[axis])));
        },
        outputs);
}

inline Name padded(G& g, const Name& x) {
    const Index axis = g.number(1, 3);
    const Index size = x.shape[axis];
    const std::string mode = Names{"constant", "edge", "reflect", "wrap"}[g.number(0, 3)];
    const Index before = g.number(0, size - 1);
    const Index after = g.number(0, size - 1);
    const Name pads = g.integers(withSize(withSize(Shape(8), axis, before), axis + 4, after));
    return alongAxis(g, "Pad", fmt::format("mode = \"{}\"", mode), {x, pads, g.scalar(0.25)}, axis,
                     before + size + after, [=](Index i) -> Index {
                         i -= before;
                         return i >= 0 && i < size  ? i
                                : mode == "edge"    ? std::clamp<Index>(i, 0, size - 1)
                                : mode == "wrap"    ? (i + size) % size
                                : mode == "reflect" ? (i < 0 ? -i : 2 * size - 2 - i)
                                                    : -1;
                     });
}

inline Name resized(G& g, const Name& x) {
    const Index axis = g.number(2, 3);
    const Index from = x.shape[axis];
    const Index way = g.number(0, 3);
    const Index to = way == 0 ? 2 * from : g.number(2, 6);
    const Shape shape = withSize(x.shape, axis, to);
    const auto element = [=](const Plains& in, const Shape& at) {
        const auto i = static_cast<double>(at[axis]);
        const double exact = way < 2    ? std::floor(i * from / to)
                             : way == 2 ? std::clamp((i + 0.5) * from / to - 0.5, 0.0, from - 1.0)
                                        : i * (from - 1) / (to - 1);
        const auto below = static_cast<Index>(exact);
        return std::lerp(in[0](withSize(at, axis, below)),
                         in[0](withSize(at, axis, std::min(below + 1, from - 1))), exact - below);
    };
    if (way == 0) {
        return g.node("Upsample",
                      fmt::format(R"(scales = [1.0, 1.0, {}], nearest_mode = "floor", )"
                                  R"(coordinate_transformation_mode = "asymmetric")",
                                  axis == 2 ? "2.0, 1.0" : "1.0, 2.0"),
                      {x}, shape, element);
    }
    const Names modes{"",
                      R"(nearest_mode = "floor", coordinate_transformation_mode = "asymmetric")",
                      R"(mode = "linear")",
                      R"(mode = "linear", coordinate_transformation_mode = "align_corners")"};
    return g.node("Resize", fmt::format("axes = [{}], {}", axis, modes[way]),
                  {x, {}, {}, g.integers({to})}, shape, element);
}

inline void addShapes(std::vector<Growth>& all) {
    all.insert(all.end(), {padded, resized, resized});
    all.emplace_back([](G& g, const Name& x) {
        Shape order{0, 1, 2, 3};
        std::swap(order[g.number(1, 3)], order[g.number(1, 3)]);
        return transposed(g, x, order);
    });
    all.emplace_back([](G& g, const Name& x) {
        const Index count = elementCount(exampleShape(x.shape));
        const Name flat = g.moved("Flatten", "", {x}, {G::kBatch, count});
        const Name raised =
            g.moved("Unsqueeze", "", {flat, g.integers({0})}, {1, G::kBatch, count});
        const Name back = g.moved("Squeeze", "", {raised, g.integers({0})}, flat.shape);
        return g.reshaped(back, {G::kBatch, x.shape[3], x.shape[1], x.shape[2]});
    });
    all.emplace_back([](G& g, const Name& x) {
        const Index axis = g.axis();
        const Index size = x.shape[axis];
        const Index step = axis == 0 ? -1 : Shape{-2, -1, 1, 2}[g.number(0, 3)];
        const Index start = axis == 0 ? size - 1 : g.number(0, size - 1);
        const Index count = piecesOf(step > 0 ? size - start : start + 1, std::abs(step));
        return alongAxis(g, "Slice", "",
                         {x, g.integers({start - size}), g.integers({step * 99}),
                          g.integers({axis}), g.integers({step})},
                         axis, count, [=](Index i) { return start + i * step; });
    });
    all.emplace_back([](G& g, const Name& x) {
        const Index axis = g.number(1, 3);
        const Index size = x.shape[axis];
        const Name other = partner(g, x);
        const Name sum = plus(g, x, other);
        const Name both =
            g.node("Concat", fmt::format("axis = {}", axis - 4), {x, sum},
                   withSize(x.shape, axis, 2 * size), [=](auto& in, auto& at) {
                       return in[at[axis] / size](withSize(at, axis, at[axis] % size));
                   });
        const Index first = g.number(1, 2 * size - 1);
        return alongAxis(g, "Split", fmt::format("axis = {}", axis),
                         {both, g.integers({first, 2 * size - first})}, axis, first,
                         std::identity(), ", rest" + both.text);
    });
    all.emplace_back([](G& g, const Name& x) {
        const Index axis = g.number(1, 3);
        const Index size = x.shape[axis];
        return alongAxis(g, "Tile", "", {x, g.integers(withSize({1, 1, 1, 1}, axis, 2))}, axis,
                         2 * size, [=](Index i) { return i % size; });
    });
    all.emplace_back([](G& g, const Name& x) {
        const Name column = g.reshaped(x, {G::kBatch, 1, x.shape[1], x.shape[2] * x.shape[3]});
        const Name four = alongAxis(g, "Expand", "", {column, g.integers({4, 1, 1})}, 1, 4,
                                    [](Index) { return 0; });
        const Name varied = times(g, four, g.parameter({4, 1, 1}));
        return g.node("DepthToSpace", "blocksize = 2", {varied},
                      {G::kBatch, 1, 2 * four.shape[2], 2 * four.shape[3]}, [](auto& in, auto& at) {
                          return in[0]({at[0], at[2] % 2 * 2 + at[3] % 2, at[2] / 2, at[3] / 2});
                      });
    });
    // A sequence is evaluated as the tensor that its items were cut from.
    all.emplace_back([](G& g, const Name& x) {
        const Index axis = g.number(1, 3);
        const std::string along = fmt::format("axis = {}", axis);
        const Name items = g.moved("SplitToSequence", along, {x}, x.shape);
        const Index which = g.number(0, x.shape[axis] - 1);
        const Name item = alongAxis(g, "SequenceAt", "", {items, g.integer(which)}, axis, 1,
                                    [=](Index) { return which; });
        const Name pair =
            g.node("SequenceConstruct", "", {item, x}, withSize(x.shape, axis, 1 + x.shape[axis]),
                   [=](auto& in, auto& at) {
                       return at[axis] == 0 ? in[0](at) : in[1](withSize(at, axis, at[axis] - 1));
                   });
        return g.moved("ConcatFromSequence", along, {pair}, pair.shape);
    });
}

/// Whole numbers from `-count` up to, but without, `count`, that depend on the example.
inline Name indicesFrom(G& g, const Name& x, Index count) {
    const Name wave = map(g, "Sin", x, [](double v) { return std::sin(v); });
    return asWhole(g, times(g, wave, g.scalar(double(count) - 0.0625)));
}

inline Index wrapped(double index, Index size) {
    return (static_cast<Index>(index) + size) % size;
}

inline void addLookUps(std::vector<Growth>& all) {
    all.emplace_back([](G& g, const Name& x) {
        const Index axis = g.number(1, 3);
        const Index size = x.shape[axis];
        Shape picks(g.number(1, 4));
        std::ranges::generate(picks, [&] { return g.number(-size, size - 1); });
        return alongAxis(g, "Gather", fmt::format("axis = {}", axis), {x, g.integers(picks)}, axis,
                         std::ssize(picks), [=](Index i) { return wrapped(picks[i], size); });
    });
    all.emplace_back([](G& g, const Name& x) {
        const Name rows = g.reshaped(x, {G::kBatch, x.shape[1], x.shape[2] * x.shape[3]});
        const Name table = g.parameter({4, 2});
        return g.node("Gather", "", {table, indicesFrom(g, rows, 4)},
                      {G::kBatch, rows.shape[1], rows.shape[2], 2}, [](auto& in, auto& at) {
                          return in[0]({wrapped(in[1]({at[0], at[1], at[2]}), 4), at[3]});
                      });
    });
    all.emplace_back([](G& g, const Name& x) {
        const Index axis = g.number(1, 3);
        const Index size = x.shape[axis];
        return g.node("GatherElements", fmt::format("axis = {}", axis),
                      {x, indicesFrom(g, x, size)}, x.shape, [=](auto& in, auto& at) {
                          return in[0](withSize(at, axis, wrapped(in[1](at), size)));
                      });
    });
    all.emplace_back([](G& g, const Name& x) {
        const Name moved = transposed(g, x, {1, 2, 0, 3});
        const Shape picks{g.number(-x.shape[1], 0), g.number(0, x.shape[2] - 1), -1, 0};
        const Name pairs =
            g.moved("Reshape", "", {g.integers(picks), g.integers({2, 1, 2})}, {2, 1, 2});
        const Name picked = g.node(
            "GatherND", "", {moved, pairs}, {2, 1, G::kBatch, x.shape[3]}, [=](auto& in, auto& at) {
                return in[0]({wrapped(picks[2 * at[0]], x.shape[1]),
                              wrapped(picks[2 * at[0] + 1], x.shape[2]), at[2], at[3]});
            });
        return transposed(g, picked, {2, 0, 1, 3});
    });
}

} // namespace thaw::test::plain
