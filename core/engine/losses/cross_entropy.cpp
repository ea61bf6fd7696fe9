#include "core/data/data.h"
#include "core/engine/layers/axis_view.h"
#include "core/engine/losses/loss.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <numeric>

namespace thaw {

namespace {

/// Each row of logits x costs the sum over the classes of a * (log sum exp(x) - x), where a is the
/// class's weight times its smoothed share of the target.
class CrossEntropy final : public Loss {
public:
    explicit CrossEntropy(LayerSetup& setup)
        : Loss(setup), m_view(setup.inputWithAxes(2, kMostAxes, "batch, ..., classes"),
                              setup.axis("axis", std::max<std::size_t>(setup.input().size(), 2))),
          m_classes(m_view.size), m_rows(m_view.outer * m_view.inner),
          m_smoothing(static_cast<float>(setup.number("label_smoothing", 0, 1))) {
        if (setup.inputCount() == 2) {
            readTargetShape(setup);
        } else {
            m_constant = setup.table().at("target").asInteger(0, m_classes - 1);
        }
        if (const Value* weights = setup.table().find("class_weights")) {
            readWeights(*weights);
        }
        // Each row's softmax, and then the logarithm of each row's sum.
        setup.signature.kept = m_view.count() + m_rows;
        setup.signature.cost = costOfRow() * static_cast<double>(m_rows);
    }

    void readTarget(const Data& data, std::optional<std::size_t> field, Split split) override {
        if (m_balanced && !field) {
            fail({}, "class_weights = \"balanced\" counts the classes in the training data, so the "
                     "target must be a field");
        }
        const bool weighs = m_balanced && split == Split::Train;
        if (!field || !data.loaded() || (!weighs && !m_probabilities)) {
            return;
        }
        const std::vector<double> counts = countClasses(data, *field, split);
        const double even =
            std::accumulate(counts.begin(), counts.end(), 0.0) / static_cast<double>(m_classes);
        if (weighs) {
            std::ranges::transform(counts, m_weights.begin(), [&](double count) {
                return count > 0 ? static_cast<float>(even / count) : 1;
            });
        }
    }

    void forward(const Pass& pass) override {
        const Index rows = counted(pass, m_rows);
        std::atomic<Index> right = 0;
        const double total = pass.cpu().sum(rows, costOfRow(), [&](Part part) {
            double sum = 0;
            Index hits = 0;
            for (Index row = part.begin; row < part.end; ++row) {
                if (isVoid(pass, row)) {
                    continue;
                }
                const float* x = pass.input() + startOf(row);
                float* shares = pass.kept() + row * m_classes;
                for (Index c = 0; m_view.inner > 1 && c < m_classes; ++c) {
                    shares[c] = at(x, c);
                }
                const float logSum = logSums(pass)[row] =
                    pass.kernels().softmax(m_view.inner > 1 ? shares : x, shares, m_classes);
                // A field's class numbers were checked; a layer's show up as a divergence here.
                const Index label = labelOf(pass, row);
                sum += label < 0 ? std::numeric_limits<double>::quiet_NaN() : 0;
                forEachDemand(pass, row, label,
                              [&](Index c, float demand) { sum += demand * (logSum - at(x, c)); });
                hits += firstLargest(x) == label ? 1 : 0;
            }
            right += hits;
            return sum;
        });
        const auto count = static_cast<double>(rows);
        const double mass = massOf(pass, rows);
        const auto judged = static_cast<double>(present(pass, rows));
        report(pass, mass > 0 ? total / mass : total * 0, static_cast<double>(right) / judged,
               mass / count, judged / count);
    }

    void backward(const Pass& pass) override {
        const auto mass = static_cast<float>(massOf(pass, m_rows));
        const float share = mass > 0 ? weight(pass) / mass : 0;
        float* dTarget = m_probabilities ? pass.inputGradient(1) : nullptr;
        pass.cpu().forEach(m_rows, kTouchCost * m_classes, [&](Index row) {
            const Index start = startOf(row);
            for (Index c = 0; dTarget != nullptr && c < m_classes; ++c) {
                dTarget[start + c * m_view.inner] =
                    share * (1 - m_smoothing) * weightOf(c) *
                    (logSums(pass)[row] - at(pass.input() + start, c));
            }
            if (pass.inputGradient() != nullptr) {
                writeGradient(pass, row, share, pass.inputGradient() + start);
            }
        });
    }

private:
    void readTargetShape(LayerSetup& setup) {
        const auto axis = static_cast<Index>(setup.axis("axis", setup.input().size()));
        Shape without = setup.input();
        without.erase(without.begin() + axis);
        Shape withOne = setup.input();
        withOne[axis] = 1;
        if (setup.input(1) == without || setup.input(1) == withOne) {
            setup.signature.indexInput = 1;
            setup.signature.indexLimit = m_classes;
        } else if (setup.input(1) == setup.input()) {
            m_probabilities = true;
        } else {
            fail({},
                 "the prediction has the shape {}, so the target must be class numbers of the "
                 "shape {}, found {}; it may also be probabilities of the prediction's shape, and "
                 "\"axis\" says where the classes lie",
                 shapeText(setup.input()), shapeText(without), shapeText(setup.input(1)));
        }
    }

    void readWeights(const Value& weights) {
        m_weights.assign(static_cast<std::size_t>(m_classes), 1);
        m_balanced = weights == Value("balanced");
        if (m_balanced) {
            return;
        }
        if (!weights.isArray() || std::ssize(weights.asArray()) != m_classes) {
            weights.reject(
                fmt::format("\"balanced\" or a list of {} numbers, one for each class", m_classes));
        }
        std::ranges::transform(weights.asArray(), m_weights.begin(), [](const Value& each) {
            return static_cast<float>(each.asNumber(0, 1e30));
        });
        if (std::ranges::max(m_weights) == 0) {
            weights.reject("above 0 for some class");
        }
    }

    /// Throws if probabilities are none.
    std::vector<double> countClasses(const Data& data, std::size_t field, Split split) const {
        constexpr double kSlack = 0.02; // A table may give each to two places.
        const FieldInfo& info = data.info()[field];
        std::vector<double> counts(static_cast<std::size_t>(m_classes));
        Floats target(static_cast<std::size_t>(elementCount(info.shape)));
        const Index rows = std::ssize(target) / (m_probabilities ? m_classes : 1);
        const Index examples = split == Split::Train ? info.trainCount : info.validationCount;
        for (Index example = 0; example < examples; ++example) {
            data.gather(field, split, {&example, 1}, target.data());
            for (Index row = 0; row < rows; ++row) {
                if (!m_probabilities) {
                    if (const Index label = asIndex(target[row], m_classes); label >= 0) {
                        ++counts[label];
                    }
                    continue;
                }
                double sum = 0;
                double least = 0;
                for (Index c = 0; c < m_classes; ++c) {
                    const double share = at(target.data() + startOf(row), c);
                    counts[c] += share;
                    sum += share;
                    least = std::min(least, share);
                }
                if (least < 0 || std::abs(sum - 1) > kSlack * std::sqrt(m_classes)) {
                    fail({},
                         "the target \"{}\" has the prediction's shape, so it must hold "
                         "probabilities that sum to 1, but those of example {} {}; for several "
                         "labels at once, use binary_cross_entropy",
                         info.name, example + 1,
                         least < 0 ? fmt::format("include {:g}", least)
                                   : fmt::format("sum to {:g}", sum));
                }
            }
        }
        return counts;
    }

    double costOfRow() const { return kFunctionCost * static_cast<double>(m_classes + 32); }
    float* logSums(const Pass& pass) const { return pass.kept() + m_view.count(); }
    float weightOf(Index c) const { return m_weights.empty() ? 1 : m_weights[c]; }
    float at(const float* row, Index c) const { return row[c * m_view.inner]; }

    Index startOf(Index row) const {
        return row / m_view.inner * m_classes * m_view.inner + row % m_view.inner;
    }

    Index firstLargest(const float* row) const {
        Index best = 0;
        for (Index c = 1; c < m_classes; ++c) {
            best = at(row, c) > at(row, best) ? c : best;
        }
        return best;
    }

    Index labelOf(const Pass& pass, Index row) const {
        if (m_probabilities) {
            return firstLargest(pass.input(1) + startOf(row));
        }
        return pass.inputCount == 2 ? asIndex(pass.input(1)[row], m_classes) : m_constant;
    }

    /// What the sum over the rows is divided by.
    double massOf(const Pass& pass, Index rows) const {
        if (m_weights.empty() || m_probabilities) {
            return static_cast<double>(present(pass, rows));
        }
        double mass = 0;
        for (Index row = 0; row < rows; ++row) {
            mass += isVoid(pass, row) ? 0 : weightOf(std::max<Index>(labelOf(pass, row), 0));
        }
        return mass;
    }

    /// Calls use(class, a) wherever a is not 0.
    template <typename Use>
    void forEachDemand(const Pass& pass, Index row, Index label, const Use& use) const {
        const bool single = !m_probabilities && m_smoothing == 0;
        const float* target = m_probabilities ? pass.input(1) + startOf(row) : nullptr;
        const float spread = m_smoothing / static_cast<float>(m_classes);
        for (Index c = single ? std::max<Index>(label, 0) : 0; c < (single ? label + 1 : m_classes);
             ++c) {
            const float given = target != nullptr ? at(target, c) : static_cast<float>(c == label);
            if (const float demand = weightOf(c) * (given * (1 - m_smoothing) + spread);
                demand != 0) {
                use(c, demand);
            }
        }
    }

    void writeGradient(const Pass& pass, Index row, float share, float* dx) const {
        if (isVoid(pass, row)) {
            for (Index c = 0; c < m_classes; ++c) {
                dx[c * m_view.inner] = 0;
            }
            return;
        }
        const Index label = labelOf(pass, row);
        const float* shares = pass.kept() + row * m_classes;
        double sum = 0;
        forEachDemand(pass, row, label, [&](Index /*c*/, float demand) { sum += demand; });
        const auto total = static_cast<float>(sum);
        if (m_view.inner == 1) {
            pass.kernels().pointwise({Pointwise::Kind::Affine, total * share}, shares, dx,
                                     m_classes);
        }
        for (Index c = 0; m_view.inner > 1 && c < m_classes; ++c) {
            dx[c * m_view.inner] = shares[c] * total * share;
        }
        forEachDemand(pass, row, label, [&](Index c, float demand) {
            dx[c * m_view.inner] = (shares[c] * total - demand) * share;
        });
    }

    AxisView m_view;
    Index m_classes;
    Index m_rows;
    float m_smoothing;
    Index m_constant = 0;
    bool m_probabilities = false;
    bool m_balanced = false;
    std::vector<float> m_weights; ///< Empty if all classes count alike.
};

} // namespace

std::vector<LayerType> crossEntropyLosses() {
    return {{"cross_entropy",
             "Logits, or a softmax of them, against classes; also gives an accuracy",
             {{"prediction", "", "A layer or submodel"},
              {"target", "", "Class numbers or probabilities: a field, a layer or a number"},
              {"axis", "-1", "The prediction's axis of classes"},
              {"class_weights", "all 1", "A number for each class, or \"balanced\""},
              {"label_smoothing", "0", "The share of the target that is spread over all classes"}},
             makeLayer<CrossEntropy>,
             1,
             2}};
}

} // namespace thaw
