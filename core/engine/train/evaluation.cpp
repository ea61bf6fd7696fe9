#include "core/engine/train/evaluation.h"

#include "core/base/memory.h"
#include "core/engine/graph/layout_change.h"
#include "core/engine/train/step_parts.h"

#include <algorithm>
#include <functional>

namespace thaw {

namespace {

/// Feeds the examples from `first` on. Past a field's end it starts again.
class InOrderFeed final : public Feed {
public:
    using Gather = std::function<void(int field, std::span<const Index> rows, float* out)>;

    /// `counts` has the examples of each field.
    InOrderFeed(Shape counts, Index batchSize, Gather gather)
        : m_counts(std::move(counts)), m_rows(batchSize), m_gather(std::move(gather)) {}

    void load(int node, float* out) override {
        for (Index i = 0; i < std::ssize(m_rows); ++i) {
            m_rows[i] = (first + i) % m_counts[node];
        }
        m_gather(node, m_rows, out);
    }

    Index first = 0;

private:
    Shape m_counts;
    Shape m_rows;
    Gather m_gather;
};

Plan forwardPlan(const Graph& graph, std::vector<int> results) {
    return {graph, GradientPaths(graph, {}), {.results = std::move(results)}};
}

/// Runs the plan on `count` examples, and calls use(first, examples) after each batch.
template <typename Use>
void forEachBatch(Plan& plan, Plan::Run run, InOrderFeed& feed, Index count, Use use) {
    const FlushDenormals flush;
    const Index batchSize = run.settings.examples;
    run.feed = &feed;
    for (feed.first = 0; feed.first < count; feed.first += batchSize, ++run.settings.step) {
        run.settings.examples = std::min(batchSize, count - feed.first);
        plan.run(run);
        use(feed.first, run.settings.examples);
    }
}

Plan::Run evaluationRun(const Graph& graph, Cpu& cpu, float* memory, std::uint64_t seed) {
    return {memory, nullptr, {&cpu, false, graph.batchSize, Random(seed).derive("validation")}};
}

Shape shapeFor(const Port& port, Index examples) {
    return port.batched ? withBatch(examples, exampleShape(port.shape)) : port.shape;
}

double shareOf(Index done, Index count) {
    return static_cast<double>(done) / static_cast<double>(count);
}

} // namespace

void runValidation(StepParts& parts, const Progress& progress, const Onlooker& onlooker) {
    parts.requireData();
    const Graph& graph = parts.model.graph;
    std::vector<int> results = parts.model.allLossNodes();
    for (const std::string& name : onlooker.values) {
        results.push_back(graph.nodeOf(name, {}));
    }
    Plan plan = forwardPlan(graph, results);
    Shape counts;
    for (const FieldInfo& field : parts.data->info()) {
        counts.push_back(field.validationCount);
    }
    const Index count = std::ranges::max(counts);
    std::vector<std::array<double, 4>> means(graph.losses.size());
    InOrderFeed feed(counts, graph.batchSize, [&](int field, auto rows, float* out) {
        gatherRows(parts.cpu, *parts.data, field, Split::Validation, rows, out);
    });
    const Plan::Run run =
        evaluationRun(graph, parts.cpu, parts.arena.reserve(plan.size()), parts.experiment.seed);
    forEachBatch(plan, run, feed, count, [&](Index first, Index examples) {
        for (std::size_t loss = 0; loss < means.size(); ++loss) {
            const float* result = plan.result(graph.losses[loss].node);
            means[loss][0] += result[0] * shareOf(examples, count) * result[2];
            means[loss][2] += shareOf(examples, count) * result[2];
            means[loss][1] += result[3] > 0 ? result[1] * shareOf(examples, count) * result[3] : 0;
            means[loss][3] += shareOf(examples, count) * result[3];
        }
        if (onlooker.see) {
            TensorMap values;
            for (const std::string& name : onlooker.values) {
                const int node = graph.nodeOf(name, {});
                const Port& port = graph.nodes[node].signature.output;
                Tensor& value = values[name] = Tensor::zeros(shapeFor(port, examples));
                copyPlain(parts.cpu, port, plan.result(node), value.shape[0], value.data());
            }
            onlooker.see(values, first, examples);
        }
        progress.report("Validating", shareOf(first + examples, count));
    });
    for (int loss = 0; loss < std::ssize(means); ++loss) {
        const auto [sum, right, mass, present] = means[loss];
        parts.row.setValidation(loss, mass > 0 ? sum / mass : sum, right / present);
    }
}

Index Evaluation::checkInputs(const ModelInputs& inputs, const std::vector<int>& fields) const {
    std::optional<Index> count;
    for (const int field : fields) {
        const Node& node = m_graph.nodes[field];
        const Place place{.within = m_graph.describe(field)};
        const auto found = inputs.shapes.find(node.name);
        if (found == inputs.shapes.end()) {
            fail(place, "the output depends on it, but it was not given");
        }
        const Shape& shape = found->second;
        const Shape expected = exampleShape(node.signature.output.shape);
        if (shape.empty() || shape[0] == 0 || exampleShape(shape) != expected) {
            fail(place, "expected examples of the shape {}, found an array of the shape {}",
                 shapeText(expected), shapeText(shape));
        }
        if (count.value_or(shape[0]) != shape[0]) {
            fail(place, "it has {} examples, and another input has {}", shape[0], *count);
        }
        count = shape[0];
    }
    if (!count && !inputs.shapes.empty() && !inputs.shapes.begin()->second.empty()) {
        count = inputs.shapes.begin()->second[0];
    }
    return count.value_or(m_graph.batchSize);
}

TensorMap Evaluation::run(const ModelInputs& inputs, const Names& outputs,
                          const Progress& progress) {
    std::vector<int> nodes;
    for (const std::string& name : outputs) {
        nodes.push_back(m_graph.nodeOf(name, {}));
    }
    Plan plan = forwardPlan(m_graph, nodes);
    const Index count = checkInputs(inputs, plan.loaded());
    const NodeSet needed = m_graph.ancestors(nodes);
    const auto gather = [&](int loaded, std::span<const Index> rows, float* out) {
        const std::string& name = m_graph.nodes[loaded].name;
        const std::span<const float> values(out, m_graph.nodes[loaded].signature.output.size());
        const Index width = std::ssize(values) / std::ssize(rows);
        m_cpu.split(std::ssize(rows), 2 * kTouchCost * width, [&](Part part) {
            inputs.gather(name, rows.subspan(part.begin, part.size()), out + part.begin * width);
        });
        if (inputs.watch) {
            inputs.watch(name, rows, out);
        }
        forEachIndexField(m_graph, [&](int field, Index limit, int user) {
            const auto bad =
                field != loaded || !needed[user]
                    ? values.end()
                    : std::ranges::find_if(values, [&](float x) { return asIndex(x, limit) < 0; });
            if (bad != values.end()) {
                fail({.within = m_graph.describe(field)},
                     "example {} holds {}, but {} takes whole numbers from 0 to {}",
                     rows[(bad - values.begin()) / width] + 1, *bad, m_graph.describe(user),
                     limit - 1);
            }
        });
    };
    TensorMap results;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        const Port& port = m_graph.nodes[nodes[i]].signature.output;
        const Shape shape = shapeFor(port, count);
        requireMemory(static_cast<double>(elementCount(shape)) * sizeof(float), {},
                      fmt::format("the output \"{}\"", outputs[i]));
        results[outputs[i]] = Tensor::zeros(shape);
    }
    InOrderFeed feed(Shape(m_graph.nodes.size(), count), m_graph.batchSize, gather);
    const Plan::Run run = evaluationRun(m_graph, m_cpu, m_arena.reserve(plan.size()), m_seed);
    forEachBatch(plan, run, feed, count, [&](Index first, Index examples) {
        for (std::size_t i = 0; i < nodes.size(); ++i) {
            const Port& port = m_graph.nodes[nodes[i]].signature.output;
            const Index width = port.size() / port.shape[0];
            copyPlain(m_cpu, port, plan.result(nodes[i]), port.batched ? examples : port.shape[0],
                      results[outputs[i]].data() + (port.batched ? first * width : 0));
        }
        progress.report("Predicting", shareOf(first + examples, count));
    });
    return results;
}

} // namespace thaw
