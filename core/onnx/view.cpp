#include "core/onnx/view.h"

#include "core/base/memory.h"

#include <algorithm>
#include <numeric>

namespace thaw::importer {

void checkShape(const Shape& shape) {
    constexpr Index kMostElements = Index{1} << 32;
    constexpr std::size_t kMostOnnxAxes = 12;
    const auto wrong = [](Index size) { return size < 0 || size > kMostElements; };
    if (shape.size() > kMostOnnxAxes) {
        fail({}, "a tensor has {} axes, and the most is {}", shape.size(), kMostOnnxAxes);
    }
    Shape filled = shape;
    std::ranges::replace(filled, 0, 1);
    if (std::ranges::any_of(shape, wrong) || wrong(elementCount(filled))) {
        fail({}, "the shape {} is negative or has more than {} elements", shapeText(shape),
             kMostElements);
    }
}

View View::whole(int source, const Shape& shape) {
    checkShape(shape);
    return of(source, 0, {{elementCount(shape), 1}}, shape);
}

View View::of(int source, Index offset, const Runs& runs, const Shape& shape) {
    checkShape(shape);
    if (elementCount(shape) == 0) {
        return {source, 0, {{0, 1}}, shape};
    }
    View view{source, offset, {}, shape};
    for (const Run& run : runs) {
        if (run.size == 1) {
            continue;
        }
        if (!view.runs.empty() && view.runs.back().stride == run.size * run.stride) {
            view.runs.back() = {view.runs.back().size * run.size, run.stride};
        } else {
            view.runs.push_back(run);
        }
    }
    return view;
}

std::optional<View> View::fit(int source, const std::vector<Index>& indices, const Shape& shape) {
    const Index count = std::ssize(indices);
    if (count == 0) {
        return std::nullopt;
    }
    Runs runs;
    for (Index block = 1; block < count; block *= runs.front().size) {
        Run run{2, indices[block] - indices[0]};
        while (run.size * block < count &&
               indices[run.size * block] == indices[0] + run.size * run.stride) {
            ++run.size;
        }
        if (count % (run.size * block) != 0) {
            return std::nullopt;
        }
        runs.insert(runs.begin(), run);
    }
    View view = of(source, indices[0], runs, shape);
    return view.indices() == indices ? std::optional(std::move(view)) : std::nullopt;
}

bool View::sameElements(const View& other) const {
    return source == other.source && offset == other.offset && runs == other.runs;
}

View View::reshaped(const Shape& to) const {
    checkShape(to);
    if (elementCount(to) != size()) {
        fail({}, "expected a tensor that fills the shape {}, found {}", shapeText(to),
             shapeText(shape));
    }
    return {source, offset, runs, to};
}

std::optional<std::vector<Runs>> View::runsByAxis() const {
    std::vector<Runs> axes(shape.size());
    if (size() == 0) {
        return axes;
    }
    Runs left = runs;
    for (Index axis = rank() - 1; axis >= 0; --axis) {
        for (Index wanted = shape[axis]; wanted > 1;) {
            Run& run = left.back();
            const Index taken = std::min(wanted, run.size);
            if (wanted % taken != 0 || run.size % taken != 0) {
                return std::nullopt;
            }
            axes[axis].insert(axes[axis].begin(), {taken, run.stride});
            wanted /= taken;
            run = {run.size / taken, run.stride * taken};
            if (run.size == 1) {
                left.pop_back();
            }
        }
    }
    return axes;
}

std::vector<Index> View::indices() const {
    if (size() > 1'000'000) {
        requireMemory(32.0 * static_cast<double>(size()), {}, "a tensor");
    }
    if (size() == 0) {
        return {};
    }
    std::vector<Index> all(static_cast<std::size_t>(size()), offset);
    Index block = 1;
    for (auto run = runs.rbegin(); run != runs.rend(); block *= run->size, ++run) {
        for (Index i = block; i < block * run->size; ++i) {
            all[i] = all[i - block] + run->stride;
        }
    }
    return all;
}

Shape padded(const Shape& shape, std::size_t rank) {
    Shape result = shape;
    result.insert(result.begin(), std::max(rank, shape.size()) - shape.size(), 1);
    return result;
}

Shape broadcastShape(const Shape& a, const Shape& b) {
    Shape result = padded(a, b.size());
    const Shape other = padded(b, a.size());
    for (std::size_t axis = 0; axis < result.size(); ++axis) {
        if (result[axis] == 1) {
            result[axis] = other[axis];
        } else if (other[axis] != 1 && other[axis] != result[axis]) {
            fail({}, "the shapes {} and {} do not agree", shapeText(a), shapeText(b));
        }
    }
    checkShape(result);
    return result;
}

Shape withoutOnes(const Shape& shape) {
    Shape result = shape;
    std::erase(result, 1);
    return result;
}

std::vector<Index> ascending(Index count) {
    std::vector<Index> numbers(static_cast<std::size_t>(count));
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
}

} // namespace thaw::importer
