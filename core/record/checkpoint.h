#pragma once

#include "core/data/field_info.h"
#include "core/record/kept_split.h"
#include "core/record/migration.h"
#include "core/record/readers.h"
#include "core/record/sealed_file.h"

#include <filesystem>
#include <optional>

namespace thaw {

/// All that a back end needs, beside its experiment and data, to go on bit for bit. The data
/// position and the random state follow from the seed and the number of steps done.
struct BackendState {
    std::int64_t stepsDone = 0;
    /// Weights and statistics under their own names (a tied one under its owner's only), and
    /// moments as "optimizer/OBJECTIVE/VARIABLE/SLOT".
    TensorMap tensors;
    /// Flags, rotation, optimizer step counts and all that commands have set.
    Value steering;

    bool operator==(const BackendState&) const = default;
};

/// The same without a copy of the tensors, which stay in a back end or a file.
struct StreamedState {
    std::int64_t stepsDone = 0;
    TensorStreams tensors;
    Value steering;
    /// The files in which other processes have put their tensors, by `writeCheckpointPart`.
    Names parts;

    BackendState copy() const { return {stepsDone, copyOf(tensors), steering}; }
};

/// All that a resume needs. Its tensors stay in the file or the back end that it came from.
struct Checkpoint {
    StreamedState state;
    std::string experiment; ///< As TOML.
    DataInfo data;
    std::string kernels;
    Value schedule; ///< As Schedule stores it.
    Value watch;    ///< Of the rule that is watching. Empty without one.
    std::optional<std::int64_t> stepLimit;
    std::int64_t records = 0; ///< How many records of its run's journal have taken effect in it.
    bool steered = false;     ///< Whether some of them are at its own step.
    bool misread = false;     ///< An earlier version trained it with another meaning.
    std::int64_t format = kStoredFormat; ///< As it was read. StoredRun migrates the experiment.
    Paths sources; ///< What it comes from. A file of it is no more readable than these.
};

/// One that stands alone. Atomic and synced. The same checkpoint gives the same bytes.
void writeCheckpoint(const std::filesystem::path& file, Checkpoint checkpoint,
                     const Progress& progress = {});

/// Writes a `state_dict`, marked as PyTorch's loaders expect.
void writeWeights(const std::filesystem::path& file, TensorStreams weights,
                  const std::optional<KeptSplit>& split = {}, const Progress& progress = {},
                  const Paths& sources = {});

/// Throws if the file is damaged, is of a later format, or holds only weights.
Checkpoint readCheckpoint(const std::filesystem::path& file, Check check = Check::Whole);

/// What its file holds, but for the seal.
StreamedFile contentsOf(Checkpoint checkpoint);
constexpr const char* kPartsKey = "thaw.parts";

/// Its steering and its place in the run as JSON, for the checkpoint of a script's own trainer.
std::string bookmarkOf(const Checkpoint& checkpoint);
Checkpoint checkpointAtBookmark(const std::string& bookmark);

} // namespace thaw
