#pragma once

#include "core/base/progress.h"
#include "core/engine/graph/graph.h"
#include "core/engine/train/arena.h"
#include "core/engine/train/model_inputs.h"

namespace thaw {

struct StepParts;

/// Is shown the values of some fields and layers on each batch of a validation.
struct Onlooker {
    Names values;
    std::function<void(const TensorMap& values, Index first, Index count)> see;
};

/// Runs every validation example once, and puts the mean losses into the last step's row.
void runValidation(StepParts& parts, const Progress& progress, const Onlooker& onlooker = {});

/// Runs a graph as in validation on the examples given, a batch at a time.
class Evaluation {
public:
    Evaluation(const Graph& graph, Cpu& cpu, Arena& arena, std::uint64_t seed)
        : m_graph(graph), m_cpu(cpu), m_arena(arena), m_seed(seed) {}

    /// The values of fields, layers or submodels. Throws if an input that they need is missing,
    /// of another shape, or not fit to be the indices that a layer takes it for.
    TensorMap run(const ModelInputs& inputs, const Names& outputs, const Progress& progress = {});

private:
    Index checkInputs(const ModelInputs& inputs, const std::vector<int>& fields) const;

    const Graph& m_graph;
    Cpu& m_cpu;
    Arena& m_arena;
    std::uint64_t m_seed;
};

} // namespace thaw
