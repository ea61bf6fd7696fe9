#include "core/record/metrics_row.h"

#include "core/steer/blocks.h"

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

template <typename Variable, typename Use>
void forEachGroup(Variable& variable, Use use) {
    for (std::size_t i = 0; i < variable.groups.size() && variable.groups[i] >= 0; ++i) {
        use(variable.groups[i], variable.shares[i]);
    }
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
    m_firstObjective = addForEach(namesIn(outline.objectives), Objective);
    m_firstNorm = static_cast<int>(m_columns.size());
    for (const Outline::Objective& objective : outline.objectives) {
        addForEach(outline.submodels, GradientNorm,
                   outline.objectives.size() > 1 ? objective.name : "");
    }
    addLayerColumns();
    const Names blocks = blocksOf(outline);
    findGroups(blocks);
    m_firstTrained = addForEach(m_groups, Trained);
    m_firstFrozen = addForEach(m_groups, Frozen);
    m_firstProbe = probes ? addForEach(m_groups, ProbeNorm) : -1;
    m_firstWeights = addForEach(blocks, WeightNorm);
    m_firstRate = addForEach(namesIn(outline.objectives), LearningRate);
    m_epoch = outline.examples > 0 ? add(Epoch, "") : -1;
    m_firstLogged = addForEach(logged, Metric);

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

int MetricsRow::addForEach(const Names& subjects, Column::Kind kind, const std::string& objective) {
    const auto first = static_cast<int>(m_columns.size());
    for (const std::string& subject : subjects) {
        add(kind, subject, objective);
    }
    return first;
}

void MetricsRow::findGroups(const Names& blocks) {
    m_groups = m_outline.submodels;
    std::vector<int> groupOfBlock;
    for (const std::string& block : blocks) {
        const bool own = topLevel(block) != block;
        groupOfBlock.push_back(own ? static_cast<int>(m_groups.size()) : -1);
        m_groups.insert(m_groups.end(), own ? 1 : 0, block);
    }
    const std::vector<int> blockOf = blockOfEachVariable(m_outline, blocks);
    std::vector<double> sizes(m_groups.size());
    for (std::size_t i = 0; i < m_variables.size(); ++i) {
        VariableColumns& own = m_variables[i];
        own.block = blockOf[i];
        own.groups = {m_outline.variables[i].submodel, groupOfBlock[own.block]};
        own.shares.fill(static_cast<double>(elementCount(m_outline.variables[i].shape)));
        forEachGroup(own, [&](int group, double size) { sizes[group] += size; });
    }
    for (VariableColumns& own : m_variables) {
        forEachGroup(own, [&](int group, double& size) { size /= std::max(sizes[group], 1.0); });
    }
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
    std::vector<double> shares(m_groups.size());
    for (std::size_t i = 0; i < m_variables.size(); ++i) {
        forEachGroup(m_variables[i],
                     [&](int group, double share) { shares[group] += frozen[i] ? share : 0; });
    }
    std::ranges::transform(shares, m_blank.begin() + m_firstFrozen,
                           [](double share) { return static_cast<float>(share); });
}

void MetricsRow::keepValues(const MetricsRow& old) {
    std::map<std::string, float> values;
    for (std::size_t i = 0; i < old.m_columns.size(); ++i) {
        values[old.m_columns[i].heading()] = old.m_values[i];
    }
    for (std::size_t i = 0; i < m_columns.size(); ++i) {
        m_values[i] = values.try_emplace(m_columns[i].heading(), kEmptyCell).first->second;
    }
    m_squares = old.m_squares.size() == m_squares.size() ? old.m_squares : m_squares;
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
    addTo(m_sums[objective * m_submodels + own.groups[0]], squares);
    if (own.layer >= 0) {
        addTo(m_sums[own.layer - m_firstNorm], squares);
    }
    if (m_nextSquares[variable] < 0) {
        forEachGroup(own, [&](int group, double share) {
            addTo(m_sums[m_firstTrained - m_firstNorm + group], share);
        });
    }
    addTo(m_nextSquares[variable], squares);
}

void MetricsRow::setProbe(std::span<const double> squares) {
    std::vector<double> sums(m_groups.size(), kNoSum);
    for (std::size_t variable = 0; variable < squares.size(); ++variable) {
        if (squares[variable] >= 0) {
            forEachGroup(m_variables[variable], [&](int group, double /*share*/) {
                addTo(sums[group], squares[variable]);
            });
        }
    }
    std::ranges::transform(sums, m_next.begin() + m_firstProbe, [](double sum) {
        return sum < 0 ? kEmptyCell : static_cast<float>(std::sqrt(sum));
    });
}

void MetricsRow::setWeights(const std::function<double(int variable)>& squares) {
    for (int variable = 0; variable < std::ssize(m_variables); ++variable) {
        if (m_nextSquares[variable] >= 0) {
            float& norm = m_next[m_firstWeights + m_variables[variable].block];
            const double before = std::isnan(norm) ? 0 : norm;
            norm = static_cast<float>(std::sqrt(before * before + squares(variable)));
        }
    }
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
