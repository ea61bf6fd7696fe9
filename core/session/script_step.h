#pragma once

#include "core/formats/tensor_stream.h"
#include "core/steer/steering.h"

#include <variant>

// What a script tells its back end, and what the back end may ask of it.

namespace thaw {

using NamedValues = std::vector<std::pair<std::string, double>>;

/// What a traced step has shown of one loss.
struct LossTrace {
    struct Break {
        std::string module;
        std::string cause; ///< Such as "argmax". May be empty.
        std::vector<int> variables;
    };

    std::string loss;
    std::vector<int> reached;
    std::vector<Break> breaks;
};

struct ScriptStep {
    /// A variable that was updated, and its gradient's norm.
    using Update = std::pair<int, double>;

    NamedValues losses;
    NamedValues logged;
    std::vector<double> objectives;
    std::vector<double> rates;                ///< By objective. Empty: as the steering has them.
    std::vector<std::vector<Update>> updates; ///< By objective.
    std::optional<VariableSet> frozen;        ///< The script's own flags, if they may have changed.
    std::optional<std::vector<LossTrace>> traces;
    /// By variable, or empty: the length of its change in a recent step, and its own length.
    std::vector<float> moved;
    std::vector<float> lengths;
};

/// All of a script that a checkpoint holds, beside its steering.
struct ScriptState {
    TensorStreams weights;
    TensorStreams others;
    std::string text;
    Names parts; ///< The files of the other ranks.
};

class Backend;

/// The running script.
class ScriptHost {
public:
    virtual ~ScriptHost() = default;

    virtual ScriptState capture(std::int64_t step) = 0;
    virtual TensorStreams weights() = 0; ///< This process's own.
    virtual std::int64_t takePeakBytes() = 0;

    // Once it has lent its step.

    virtual void setAside(const VariableSet& mayChange) = 0;
    /// Goes back to what was set aside, with the batches and random numbers of a seed.
    virtual void beginBranch(int seed) = 0;
    /// Obeys `steered`, if it is given. A text says what was not finite.
    virtual std::variant<ScriptStep, std::string> step(const Backend* steered) = 0;
    virtual NamedValues validate() = 0;
    virtual void giveBack() = 0;
    virtual std::vector<ScriptStep::Update> probe(const VariableSet& wanted) = 0;
};

} // namespace thaw
