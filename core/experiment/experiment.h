#pragma once

#include "core/base/value.h"
#include "core/experiment/data_spec.h"
#include "core/experiment/keys.h"
#include "core/experiment/model_spec.h"
#include "core/experiment/optimizer_settings.h"
#include "core/steer/schedule_entry.h"

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace thaw {

struct LossSpec {
    std::string name;
    double weight = 1;
    bool enabled = true;
    Value table; ///< As it was written. Building the graph checks its other keys.
};

struct ObjectiveSpec {
    std::string name;
    Names losses; ///< Each is the name of a loss.
    Names trains{"*"};
    bool enabled = true;
    OptimizerSettings optimizer;
    Place place;
};

struct TrainingSpec {
    std::optional<std::int64_t> steps; ///< Absent: until stopped.
    std::int64_t batchSize = 32;
    bool shuffle = true;
    std::optional<std::int64_t> validateEvery;
    std::optional<std::int64_t> checkpointEvery;
    std::string bestBy;                     ///< The heading of a column, if the file gives one.
    std::optional<std::int64_t> cacheBytes; ///< `cache_mib`: for the outputs of frozen layers.
    bool probes = true;                     ///< `probes`: whether held layers are probed.
    bool bfloat16 = false;                  ///< By `precision`.
    /// `from_checkpoint`: a new run takes its state and its step from this file. Absolute.
    std::optional<std::filesystem::path> fromCheckpoint;
};

/// An experiment file, read and checked as far as that can be done without its data.
struct Experiment {
    std::string name;
    std::string description; ///< A line on what to try.
    /// Of the script whose run this is the record of. It then has only a name and a schedule.
    std::string framework;
    std::uint64_t seed = 0;
    DataSpec data;
    ModelSpec model;
    std::vector<LossSpec> losses;
    std::vector<ObjectiveSpec> objectives; ///< Has `total` if the file has none.
    TrainingSpec training;
    std::vector<ScheduleEntry> schedule; ///< By step, then in file order; rules come last.

    /// The whole file with overrides applied and paths made absolute.
    Value document;
    Place place;
};

/// `overrides` are `--set` arguments, such as "optimizer.learning_rate=0.01".
Experiment loadExperiment(const std::filesystem::path& file, const Names& overrides = {});

/// The same for text. Errors name `file`, and paths are relative to it; it need not exist.
Experiment parseExperiment(std::string_view text, const std::filesystem::path& file,
                           const Names& overrides = {});

/// Checks a document that was read or put together already. Paths are relative to `file`.
Experiment experimentFrom(Value document, const std::filesystem::path& file);

/// TOML, laid out as a person would write it, that reads back as an equal `document`.
std::string experimentText(const Value& document);

} // namespace thaw
