#include "core/record/metrics_row.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace thaw {

namespace {

constexpr float kEmptyCell = std::numeric_limits<float>::quiet_NaN();
constexpr double kNoSum = -1;

void addTo(double& sum, double term) {
    sum = std::max(sum, 0.0) + term;
}

} // namespace

MetricsRow::MetricsRow(const Outline& outline, const Names& validated, bool probes,
                       const Names& logged)
    : m_outline(outline), m_variables(outline.variables.size()),
      m_submodels(static_cast<int>(outline.submodels.size())) {
    using enum Column::Kind;
    const auto addLosses = [&](const Names& names, Column::Kind value, Column::Kind accuracy) {
        std::vector<LossColumns> added;
        for (const std::string& name : names) {
            added.push_back({add(value, name)});
        }
        for (std::size_t i = 0; i < std::min(names.size(), outline.losses.size()); ++i) {
            if (outline.losses[i].type == "cross_entropy") {
                added[i].accuracy = add(accuracy, names[i]);
            }
        }
        return added;
    };
    m_losses = addLosses(namesIn(outline.losses), Loss, Accuracy);
    m_validated = addLosses(validated, Validation, ValidationAccuracy);
    m_firstObjective = static_cast<int>(m_columns.size());
    for (const Outline::Objective& objective : outline.objectives) {
        add(Objective, objective.name);
    }
    m_firstNorm = static_cast<int>(m_columns.size());
    for (const Outline::Objective& objective : outline.objectives) {
        addForSubmodels(GradientNorm, outline.objectives.size() > 1 ? objective.name : "");
    }
    addLayerColumns();
    m_firstTrained = addForSubmodels(Trained);
    m_firstFrozen = addForSubmodels(Frozen);
    m_firstProbe = probes ? addForSubmodels(ProbeNorm) : -1;
    m_firstRate = static_cast<int>(m_columns.size());
    for (const Outline::Objective& objective : outline.objectives) {
        add(LearningRate, objective.name);
    }
    m_epoch = outline.examples > 0 ? add(Epoch, "") : -1;
    m_firstLogged = static_cast<int>(m_columns.size());
    for (const std::string& name : logged) {
        add(Metric, name);
    }

    std::vector<double> sizes(outline.submodels.size());
    for (const Outline::Variable& variable : outline.variables) {
        sizes[variable.submodel] += static_cast<double>(elementCount(variable.shape));
    }
    for (std::size_t i = 0; i < m_variables.size(); ++i) {
        VariableColumns& own = m_variables[i];
        own.submodel = outline.variables[i].submodel;
        own.share = static_cast<double>(elementCount(outline.variables[i].shape)) /
                    std::max(sizes[own.submodel], 1.0);
    }
    m_blank.assign(m_columns.size(), kEmptyCell);
    m_next = m_blank;
    m_sums.resize(m_firstFrozen - m_firstNorm);
    m_nextSquares.resize(m_variables.size());
    clear();
}

int MetricsRow::add(Column::Kind kind, const std::string& subject, const std::string& objective) {
    m_columns.push_back({kind, subject, objective});
    return static_cast<int>(m_columns.size()) - 1;
}

int MetricsRow::addForSubmodels(Column::Kind kind, const std::string& objective) {
    const auto first = static_cast<int>(m_columns.size());
    for (const std::string& submodel : m_outline.submodels) {
        add(kind, submodel, objective);
    }
    return first;
}

void MetricsRow::addLayerColumns() {
    const Outline& outline = m_outline;
    for (int index = 0; index < std::ssize(outline.layers); ++index) {
        const Outline::Layer& layer = outline.layers[index];
        int column = -1;
        for (const Outline::Slot& slot : layer.bindings) {
            if (outline.variables[slot.variable].layer == index &&
                topLevel(layer.name) != layer.name) {
                column = column < 0 ? add(Column::Kind::LayerGradientNorm, layer.name) : column;
                m_variables[slot.variable].layer = column;
            }
        }
    }
}

std::optional<float> MetricsRow::loss(int loss) const {
    const float value = m_values[m_losses[loss].value];
    return std::isnan(value) ? std::nullopt : std::optional(value);
}

std::optional<float> MetricsRow::gradientNorm(int variable) const {
    const double squares = m_squares[variable];
    return squares < 0 ? std::nullopt : std::optional(static_cast<float>(std::sqrt(squares)));
}

void MetricsRow::noticeFlags(const VariableSet& frozen) {
    std::vector<double> shares(m_submodels);
    for (std::size_t i = 0; i < m_variables.size(); ++i) {
        shares[m_variables[i].submodel] += frozen[i] ? m_variables[i].share : 0;
    }
    std::ranges::transform(shares, m_blank.begin() + m_firstFrozen,
                           [](double share) { return static_cast<float>(share); });
}

void MetricsRow::clear() {
    m_values.assign(m_columns.size(), kEmptyCell);
    m_squares.assign(m_variables.size(), kNoSum);
}

void MetricsRow::start() {
    std::ranges::copy(m_blank, m_next.begin());
    std::ranges::fill(m_sums, kNoSum);
    std::ranges::fill(m_nextSquares, kNoSum);
}

void MetricsRow::setLoss(int loss, const float* result) {
    m_next[m_losses[loss].value] = result[0];
    if (m_losses[loss].accuracy >= 0) {
        m_next[m_losses[loss].accuracy] = result[1];
    }
}

void MetricsRow::setObjective(int objective, double value) {
    m_next[m_firstObjective + objective] = static_cast<float>(value);
}

void MetricsRow::setRate(int objective, double rate) {
    m_next[m_firstRate + objective] = static_cast<float>(rate);
}

void MetricsRow::setEpoch(std::int64_t steps) {
    if (m_epoch >= 0) {
        m_next[m_epoch] = static_cast<float>(static_cast<double>(steps) *
                                             static_cast<double>(m_outline.batchSize) /
                                             static_cast<double>(m_outline.examples));
    }
}

void MetricsRow::setLogged(int logged, double value) {
    m_next[m_firstLogged + logged] = static_cast<float>(value);
}

void MetricsRow::addUpdate(int objective, int variable, double squares) {
    const VariableColumns& own = m_variables[variable];
    addTo(m_sums[objective * m_submodels + own.submodel], squares);
    if (own.layer >= 0) {
        addTo(m_sums[own.layer - m_firstNorm], squares);
    }
    if (m_nextSquares[variable] < 0) {
        addTo(m_sums[m_firstTrained - m_firstNorm + own.submodel], own.share);
    }
    addTo(m_nextSquares[variable], squares);
}

void MetricsRow::setProbe(std::span<const double> squares) {
    std::vector<double> sums(m_submodels, kNoSum);
    for (std::size_t variable = 0; variable < squares.size(); ++variable) {
        if (squares[variable] >= 0) {
            addTo(sums[m_variables[variable].submodel], squares[variable]);
        }
    }
    std::ranges::transform(sums, m_next.begin() + m_firstProbe, [](double sum) {
        return sum < 0 ? kEmptyCell : static_cast<float>(std::sqrt(sum));
    });
}

void MetricsRow::finish() {
    for (int column = m_firstNorm; column < m_firstFrozen; ++column) {
        const double sum = m_sums[column - m_firstNorm];
        if (column >= m_firstTrained) {
            m_next[column] = static_cast<float>(std::max(sum, 0.0));
        } else if (sum >= 0) {
            m_next[column] = static_cast<float>(std::sqrt(sum));
        }
    }
    std::swap(m_values, m_next);
    std::swap(m_squares, m_nextSquares);
}

void MetricsRow::setValidation(int validated, double value, double accuracy) {
    m_values[m_validated[validated].value] = static_cast<float>(value);
    if (m_validated[validated].accuracy >= 0) {
        m_values[m_validated[validated].accuracy] = static_cast<float>(accuracy);
    }
}

} // namespace thaw
