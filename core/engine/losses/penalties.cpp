#include "core/engine/kernels/arrays.h"
#include "core/engine/losses/loss.h"

namespace thaw {

namespace {

/// The sum of the squares or magnitudes of some variables. That of a variable that has not changed
/// is not worked out again.
class Penalty final : public Loss {
public:
    Penalty(LayerSetup& setup, bool squares) : Loss(setup), m_squares(squares) {
        const Value& over = setup.table().at("over");
        setup.readVariables(over);
        if (setup.signature.variables.empty()) {
            fail(over.place(), "\"over\" selects no variable");
        }
        for (const Variable* variable : setup.signature.variables) {
            m_terms.push_back({variable});
            setup.signature.cost += kTouchCost * static_cast<double>(variable->size());
        }
    }

    void forward(const Pass& pass) override {
        double total = 0;
        for (Term& term : m_terms) {
            if (std::exchange(term.version, term.variable->version()) != term.variable->version()) {
                term.sum = sumOf(pass.cpu(), *term.variable);
            }
            total += term.sum;
        }
        report(pass, total);
    }

    void backward(const Pass& pass) override {
        for (int i = 0; i < std::ssize(m_terms); ++i) {
            float* gradient = pass.variableGradient(i);
            const Variable& variable = *m_terms[i].variable;
            if (gradient == nullptr) {
                continue;
            }
            if (m_squares) {
                arrays::map(pass.cpu(), {Pointwise::Kind::Affine, 2 * weight(pass)},
                            variable.data(), gradient, variable.size());
            } else {
                arrays::fill(pass.cpu(), gradient, variable.size(), weight(pass));
                arrays::mapBack(pass.cpu(), {Pointwise::Kind::Abs}, variable.data(), gradient,
                                gradient, variable.size());
            }
        }
    }

private:
    struct Term {
        const Variable* variable;
        std::uint64_t version = 0;
        double sum = 0;
    };

    double sumOf(Cpu& cpu, const Variable& variable) const {
        if (m_squares) {
            return arrays::sumOfSquares(cpu, variable.data(), variable.size());
        }
        return cpu.sum(variable.size(), kTouchCost, [&](Part part) {
            constexpr Index kBlock = 4096;
            float* room = cpu.workspace(part.number);
            double sum = 0;
            for (Index at = part.begin; at < part.end; at += kBlock) {
                const Index count = std::min(kBlock, part.end - at);
                cpu.kernels().pointwise({Pointwise::Kind::Abs}, variable.data() + at, room, count);
                sum += cpu.kernels().sum(room, count);
            }
            return sum;
        });
    }

    bool m_squares;
    std::vector<Term> m_terms;
};

} // namespace

std::vector<LayerType> penaltyLosses() {
    const std::vector<Setting> settings{{"over", "", "Names of the variables, frozen or not"}};
    return {{"l2", "The sum of the squares of variables", settings, makeLayer<Penalty, true>, 0, 0},
            {"l1", "The sum of the magnitudes of variables", settings, makeLayer<Penalty, false>, 0,
             0}};
}

} // namespace thaw
