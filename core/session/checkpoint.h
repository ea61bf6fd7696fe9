#pragma once

#include "core/data/field_info.h"
#include "core/engine/train/trainer.h"
#include "core/session/format_1.h"
#include "core/session/kept_split.h"

#include <filesystem>
#include <optional>

namespace thaw {

/// All that a resume needs. Its tensors stay in the file or the trainer that it came from.
struct Checkpoint {
    StreamedState state;
    std::string experiment; ///< As TOML.
    DataInfo data;
    CpuSettings cpu;
    Value schedule; ///< As Schedule stores it.
    std::optional<std::int64_t> stepLimit;
    std::int64_t records = 0; ///< How many records of its run's journal have taken effect in it.
    bool steered = false;     ///< Whether some of them are at its own step.
    Names misread;            ///< By the version that trained it, as `migrateFormat1` words it.
    std::int64_t format = kStoredFormat; ///< As it was read. StoredRun migrates the experiment.
};

/// Atomic and synced. The same checkpoint gives the same bytes.
void writeCheckpoint(const std::filesystem::path& file, Checkpoint checkpoint,
                     const Progress& progress = {});

/// Writes a `state_dict`, marked as PyTorch's loaders expect.
void writeWeights(const std::filesystem::path& file, TensorStreams weights,
                  const std::optional<KeptSplit>& split = {}, const Progress& progress = {});

/// Throws if the file is damaged, is of a later format, or holds only weights.
Checkpoint readCheckpoint(const std::filesystem::path& file);

} // namespace thaw
