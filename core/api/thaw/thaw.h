#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#define THAW_API __attribute__((visibility("default")))

namespace thaw {
inline namespace v1 {

/// Bad input or a file that cannot be written. The message names the place and the cause.
class THAW_API Failure : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// An objective or its gradient was not finite. The step was not taken.
class THAW_API Diverged : public Failure {
public:
    using Failure::Failure;
};

/// Numbers in row-major order, laid out as in PyTorch.
struct Numbers {
    std::vector<std::int64_t> shape;
    std::vector<float> values;
};

/// By the name of the variable.
using Gradients = std::map<std::string, Numbers>;

struct TrainingOptions {
    /// Changes to an experiment file, as `--set` takes them: "optimizer.learning_rate=0.01".
    std::vector<std::string> overrides = {};
    int threads = 0;          ///< 0: all cores.
    std::string kernels = {}; ///< Empty: a checkpoint's, or else the fastest.
};

/// An experiment that is being trained in memory. One thread uses it at a time.
class THAW_API Training {
public:
    /// Loads an experiment file and its data, or goes on from a checkpoint (".safetensors").
    explicit Training(const std::filesystem::path& file, const TrainingOptions& options = {});
    Training(Training&& other) noexcept;
    Training& operator=(Training&& other) noexcept;
    ~Training();

    std::int64_t stepsDone() const;

    /// Whether the experiment's `steps` are done, or a command has stopped it. More may be taken
    /// all the same.
    bool finished() const;

    /// Applies the commands that the experiment's schedule and rules have for now, takes a step,
    /// and validates if it is time to. A `stop` among those commands takes the place of the step.
    void step();

    /// A command as in a `[[schedule]]` entry, without `at`: `freeze = ["A"]`, or
    /// `rotate = ["A", "B"], every = 5`. The next step obeys it.
    void send(const std::string& command);

    std::vector<std::string> variableNames() const;
    Numbers variable(const std::string& name) const;

    /// The columns of the CSV export, such as "loss/error".
    std::vector<std::string> metricNames() const;

    /// Its value in the last step, if it had one.
    std::optional<float> metric(const std::string& name) const;

    /// Runs the validation examples, and so gives the "validation" metrics their values.
    void validate();

    std::vector<std::string> objectiveNames() const;

    /// A step in two halves: for each objective get its gradients, which are not clipped yet, and
    /// apply them; then finish the step. A variable whose gradient is dropped in between keeps
    /// its bits and its optimizer state.
    Gradients gradients(const std::string& objective = "total");
    void applyGradients(const Gradients& gradients, const std::string& objective = "total");
    void finishStep();

    /// A safetensors file that PyTorch takes as a `state_dict`.
    void saveWeights(const std::filesystem::path& file) const;
    void saveCheckpoint(const std::filesystem::path& file) const;

private:
    struct Parts;
    std::unique_ptr<Parts> m_parts;
};

} // namespace v1
} // namespace thaw
