#pragma once

#include "core/record/column.h"
#include "core/steer/outline.h"

#include <array>
#include <functional>
#include <optional>
#include <span>

namespace thaw {

/// Collects the metrics of a step. Those of the step before stand until `finish`, so a step that
/// fails leaves no trace.
class MetricsRow {
public:
    /// `validated` is empty, or begins with the outline's losses if any of them is a classifier's.
    MetricsRow(const Outline& outline, const Names& validated, bool probes,
               const Names& logged = {});

    const std::vector<Column>& columns() const { return m_columns; }
    std::span<const float> values() const { return m_values; }

    /// Of the last step.
    std::optional<float> loss(int loss) const;
    std::optional<float> gradientNorm(int variable) const;

    /// Call whenever frozen flags have changed.
    void noticeFlags(const VariableSet& frozen);

    /// Takes over the last step of a row that had other columns.
    void keepValues(const MetricsRow& old);

    /// Empties the last step's row.
    void clear();

    void start();
    /// `result` is its value, followed by its accuracy if it has one.
    void setLoss(int loss, const float* result);
    void setObjective(int objective, double value);
    void setRate(int objective, double rate);
    /// For an outline that has examples, once this many steps are done.
    void setEpoch(std::int64_t steps);
    void setLogged(int logged, double value);
    void addUpdate(int objective, int variable, double squares);
    /// `squares` is by variable, and negative for those that were not probed.
    void setProbe(std::span<const double> squares);
    /// After the updates: `squares` is asked for the sum of squares of each variable updated.
    void setWeights(const std::function<double(int variable)>& squares);
    void finish();

    /// Goes into the last step's row.
    void setValidation(int validated, double value, double accuracy);

private:
    struct LossColumns {
        int value = -1;
        int accuracy = -1;
    };

    struct VariableColumns {
        /// Its submodel and, if that is another, its block, as places among `m_groups`; or -1.
        std::array<int, 2> groups{-1, -1};
        std::array<double, 2> shares{}; ///< Of their parameters.
        int block = 0;
        int layer = -1;
    };

    int add(Column::Kind kind, const std::string& subject, const std::string& objective = {});
    int addForEach(const Names& subjects, Column::Kind kind, const std::string& objective = {});
    void findGroups(const Names& blocks);
    void addLayerColumns();

    const Outline& m_outline;
    std::vector<Column> m_columns;
    Names m_groups; ///< The submodels, and then the blocks that are none.
    std::vector<LossColumns> m_losses;
    std::vector<LossColumns> m_validated;
    std::vector<VariableColumns> m_variables;
    int m_firstObjective = 0;
    int m_firstNorm = 0; ///< Norms run from here to the first share trained.
    int m_firstTrained = 0;
    int m_firstFrozen = 0;
    int m_firstProbe = 0;
    int m_firstWeights = 0;
    int m_firstRate = 0;
    int m_firstLogged = 0;
    int m_epoch = 0;
    int m_submodels;

    std::vector<float> m_blank;
    std::vector<float> m_values;
    std::vector<float> m_next;
    /// Sums of squares by column, then shares trained; negative where there is none.
    std::vector<double> m_sums;
    std::vector<double> m_squares; ///< By variable; negative where there was no update.
    std::vector<double> m_nextSquares;
};

} // namespace thaw
