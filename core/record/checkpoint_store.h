#pragma once

#include "core/record/checkpoint.h"
#include "core/record/checkpoint_folder.h"

// The checkpoints of a run, which cost what has changed. Each borrows the tensors that the run's
// earliest one holds already, or another of its own step. Only the holder of the run's lock calls
// these, but for `writeCheckpointPart`.

namespace thaw {

/// Removes the checkpoints that this one makes needless, but for the best ones of the steps
/// `spared`. Returns the file that holds it, which is a saved one if that holds just the same.
std::filesystem::path storeCheckpoint(const std::filesystem::path& run, CheckpointEntry entry,
                                      Checkpoint checkpoint,
                                      std::span<const std::int64_t> spared = {});

/// For one of several processes, before the checkpoint that is to list the name returned among its
/// `parts`. Reading that gives these tensors beside its own, with shards joined.
std::string writeCheckpointPart(const std::filesystem::path& run, std::int64_t step, int rank,
                                int ranks, TensorStreams tensors);

void discardCheckpoint(const std::filesystem::path& run, CheckpointEntry entry);

/// For a run that goes back. Those that the user saved stay, under names that no longer count.
/// With `keepResults`, so do the best and the last.
void abandonCheckpointsAfter(const std::filesystem::path& run, std::int64_t step,
                             bool keepResults = false);

} // namespace thaw
