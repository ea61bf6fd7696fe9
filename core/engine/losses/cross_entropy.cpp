#include "core/engine/losses/loss.h"

#include <algorithm>
#include <atomic>
#include <limits>

namespace thaw {

namespace {

class CrossEntropy final : public Loss {
public:
    explicit CrossEntropy(LayerSetup& setup)
        : Loss(setup), m_classes(setup.inputWithAxes(2, kMostAxes, "batch, ..., classes").back()),
          m_rows(setup.port().size() / m_classes) {
        if (setup.inputCount() == 2) {
            Shape expected = setup.input();
            expected.pop_back();
            Shape withOne = expected;
            withOne.push_back(1);
            if (setup.input(1) != expected && setup.input(1) != withOne) {
                fail({},
                     "the prediction has the shape {}, so the target must be class numbers of "
                     "the shape {}, found {}",
                     shapeText(setup.input()), shapeText(expected), shapeText(setup.input(1)));
            }
            setup.signature.indexInput = 1;
            setup.signature.indexLimit = m_classes;
        } else {
            m_constant = setup.table().at("target").asInteger(0, m_classes - 1);
        }
        setup.signature.kept = setup.port().size();
        setup.signature.cost = costOfRow() * static_cast<double>(m_rows);
    }

    void forward(const Pass& pass) override {
        const Index rows = counted(pass, m_rows);
        std::atomic<Index> right = 0;
        const double total = pass.cpu().sum(rows, costOfRow(), [&](Part part) {
            double sum = 0;
            Index hits = 0;
            for (Index row = part.begin; row < part.end; ++row) {
                const float* x = pass.input() + row * m_classes;
                const float logSum =
                    pass.kernels().softmax(x, pass.kept() + row * m_classes, m_classes);
                // A field's class numbers were checked; a layer's show up as a divergence here.
                const Index label = labelOf(pass, row);
                sum += label < 0 ? std::numeric_limits<float>::quiet_NaN() : logSum - x[label];
                hits += label >= 0 && wins(x, label) ? 1 : 0;
            }
            right += hits;
            return sum;
        });
        const auto count = static_cast<double>(rows);
        report(pass, total / count, static_cast<double>(right) / count);
    }

    void backward(const Pass& pass) override {
        const float share = weight(pass) / static_cast<float>(m_rows);
        pass.cpu().split(m_rows, kTouchCost * m_classes, [&](Part part) {
            const Index at = part.begin * m_classes;
            pass.kernels().pointwise({Pointwise::Kind::Affine, share}, pass.kept() + at,
                                     pass.inputGradient() + at, part.size() * m_classes);
            for (Index row = part.begin; row < part.end; ++row) {
                if (const Index label = labelOf(pass, row); label >= 0) {
                    const Index place = row * m_classes + label;
                    pass.inputGradient()[place] = (pass.kept()[place] - 1) * share;
                }
            }
        });
    }

private:
    double costOfRow() const { return kFunctionCost * static_cast<double>(m_classes + 32); }

    /// Whether the class has the first of the largest logits.
    bool wins(const float* x, Index label) const {
        const float own = x[label];
        return std::all_of(x, x + label, [&](float other) { return other < own; }) &&
               std::all_of(x + label, x + m_classes, [&](float other) { return other <= own; });
    }

    Index labelOf(const Pass& pass, Index row) const {
        return pass.inputCount == 2 ? asIndex(pass.input(1)[row], m_classes) : m_constant;
    }

    Index m_classes;
    Index m_rows;
    Index m_constant = 0;
};

} // namespace

std::vector<LayerType> crossEntropyLosses() {
    return {{"cross_entropy",
             "Logits on the last axis against class numbers; also gives an accuracy",
             {{"prediction", "", "A layer or submodel"},
              {"target", "", "Class numbers: a field, a layer or a number"}},
             makeLayer<CrossEntropy>,
             1,
             2}};
}

} // namespace thaw
