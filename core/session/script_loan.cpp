// What a script's back end can do once the script has lent its step.

#include "core/session/script_backend.h"

#include <cmath>

namespace thaw {

namespace {

/// Takes its steps by the lent one.
class LentBranch final : public ScriptBackend {
public:
    LentBranch(const ScriptBackend& run, ScriptHost& host, bool validates)
        : ScriptBackend(run.experiment(), run.described()), m_lender(host), m_validates(validates) {
        ScriptBackend::restore(run.bareState(), {});
        ScriptBackend::adoptColumns(run.columns());
    }

    void step() override {
        const bool steered = std::exchange(m_obeyed, revision()) != revision();
        const auto taken = m_lender.step(steered ? this : nullptr);
        if (const auto* problem = std::get_if<std::string>(&taken)) {
            throw Divergence(*problem, "");
        }
        measureStep(std::get<ScriptStep>(taken));
        ScriptBackend::step();
    }

    bool canValidate() const override { return m_validates; }

    void validate(const Progress& /*progress*/) override {
        if (m_validates) {
            setValidation(m_lender.validate());
        }
    }

private:
    ScriptHost& m_lender;
    bool m_validates;
    std::int64_t m_obeyed = -1;
};

class ScriptLoan final : public Loan {
public:
    ScriptLoan(const ScriptBackend& run, ScriptHost& host, bool validates)
        : m_run(run), m_host(host), m_validates(validates) {}

    ~ScriptLoan() override {
        try {
            m_host.giveBack();
        } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): another is under way.
        }
    }

    ScriptLoan(const ScriptLoan&) = delete;
    ScriptLoan& operator=(const ScriptLoan&) = delete;

    std::unique_ptr<Backend> branch(int seed) override {
        m_host.beginBranch(seed);
        return std::make_unique<LentBranch>(m_run, m_host, m_validates);
    }

    void giveBack() override { m_host.giveBack(); }

private:
    const ScriptBackend& m_run;
    ScriptHost& m_host;
    bool m_validates;
};

float lengthOfStream(const TensorStream& tensor) {
    constexpr Index kPiece = Index{1} << 18;
    const Index count = elementCount(tensor.shape);
    std::vector<float> piece;
    double squares = 0;
    for (Index first = 0; first < count && tensorType(tensor.type).number; first += kPiece) {
        piece.resize(static_cast<std::size_t>(std::min(kPiece, count - first)));
        tensor.read(first, piece);
        for (const double number : piece) {
            squares += number * number;
        }
    }
    // A shard stands for the whole.
    const Index rows = tensor.slice ? tensor.shape[tensor.slice->axis] : 0;
    return static_cast<float>(std::sqrt(
        rows > 0 ? squares * static_cast<double>(tensor.slice->whole) / static_cast<double>(rows)
                 : squares));
}

} // namespace

std::unique_ptr<Loan> ScriptBackend::lend(const VariableSet& mayChange) {
    auto loan = std::make_unique<ScriptLoan>(*this, *m_host, m_lent.value_or(false));
    m_host->setAside(mayChange);
    return loan;
}

std::vector<ProbeNorms> ScriptBackend::probe(const VariableSet& wanted) {
    VariableSet trainable = wanted;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
        trainable[i] = wanted[i] && m_outline.variables[i].whyUntrainable.empty();
    }
    const std::vector<ScriptStep::Update> found = m_host->probe(trainable);
    TensorStreams weights;
    for (auto& [key, tensor] : m_host->weights()) {
        std::string name = key;
        std::ranges::replace(name, '/', '.');
        weights[name] = std::move(tensor);
    }
    std::vector<ProbeNorms> norms(wanted.size());
    for (const auto& [variable, norm] : found) {
        Status::Variable& measure = m_measures[variable];
        if (const auto own = weights.find(m_outline.variables[variable].name);
            own != weights.end()) {
            measure.length = lengthOfStream(own->second);
        }
        measure.probeNorm = static_cast<float>(norm);
        measure.probeStep = m_stepsDone;
        norms[variable] = {*measure.probeNorm, measure.length};
    }
    return norms;
}

} // namespace thaw
