#pragma once

#include "core/optim/optimizer.h"
#include "core/train/arena.h"
#include "core/train/batch_feed.h"
#include "core/train/metrics_row.h"
#include "core/train/step_plan.h"

namespace thaw {

/// The parts of a trainer that its steps, probes and validation all work on.
struct Workbench {
    Workbench(Experiment given, std::shared_ptr<const Data> examples,
              const EngineSettings& settings);

    const Experiment experiment;
    const std::shared_ptr<const Data> data;
    Engine engine;
    Model model;
    Steering steering;
    std::vector<Optimizer> optimizers; ///< By objective.
    PrefixCache cache;
    BatchFeed feed;
    StepPlanner planner;
    Arena arena;
    MetricsRow row;
    std::int64_t stepsDone = 0;

    bool canValidate() const { return data->info().front().validationCount > 0; }

    /// Throws if the data is only described.
    void requireData() const;

    /// For a plan on the next step's batch. Random layers draw anew for each objective.
    Plan::Run trainingRun(int objective, Index floats) {
        feed.moveTo(stepsDone);
        return {
            arena.reserve(floats),
            &feed,
            {&engine, true, model.graph.batchSize, m_streams[std::max(objective, 0)], stepsDone},
            steering.lossWeights()};
    }

private:
    std::vector<Random> m_streams; ///< By objective.
};

} // namespace thaw
