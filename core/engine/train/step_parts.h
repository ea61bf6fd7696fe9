#pragma once

#include "core/engine/optim/optimizer.h"
#include "core/engine/train/arena.h"
#include "core/engine/train/batch_feed.h"
#include "core/engine/train/step_plan.h"
#include "core/record/metrics_row.h"

namespace thaw {

/// The parts of a trainer that its steps, probes and validation all work on.
struct StepParts {
    StepParts(Experiment given, std::shared_ptr<const Data> examples, const CpuSettings& settings,
              const Data* training = nullptr);

    const Experiment experiment;
    const std::shared_ptr<const Data> data;
    Cpu cpu;
    Model model;
    Steering steering;
    Routing routing;
    std::vector<Optimizer> optimizers; ///< By objective.
    PrefixCache cache;
    BatchFeed feed;
    StepPlanner planner;
    Arena arena;
    MetricsRow row;
    std::int64_t stepsDone = 0;
    Names notes; ///< For the user, on how it was set up.

    bool canValidate() const { return data->info().front().validationCount > 0; }

    void steer(Steering next);

    /// Throws if the data is only described.
    void requireData() const;

    /// For a plan on the next step's batch. Random layers draw anew for each objective.
    Plan::Run trainingRun(int objective, Index floats) {
        feed.moveTo(stepsDone);
        return {arena.reserve(floats),
                &feed,
                {&cpu, true, model.graph.batchSize, m_streams[std::max(objective, 0)], stepsDone,
                 experiment.training.bfloat16},
                steering.lossWeights};
    }

private:
    void seedStreams();

    std::vector<Random> m_streams; ///< By objective.
};

} // namespace thaw
