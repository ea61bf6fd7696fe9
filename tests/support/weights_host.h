#pragma once

#include "core/session/script_step.h"

namespace thaw::test {

/// A script that has only these weights, and lends no step.
class WeightsHost final : public ScriptHost {
public:
    explicit WeightsHost(const TensorMap& weights) : m_weights(weights) {}

    ScriptState capture(std::int64_t /*step*/) override { return {weights()}; }
    TensorStreams weights() override { return streamsOf(m_weights); }
    std::int64_t takePeakBytes() override { return 0; }
    void setAside(const VariableSet& /*mayChange*/) override {}
    void beginBranch(int /*seed*/) override {}
    std::variant<ScriptStep, std::string> step(const Backend* /*steered*/) override { return ""; }
    NamedValues validate() override { return {}; }
    void giveBack() override {}
    std::vector<ScriptStep::Update> probe(const VariableSet& /*wanted*/) override { return {}; }

private:
    const TensorMap& m_weights;
};

} // namespace thaw::test
