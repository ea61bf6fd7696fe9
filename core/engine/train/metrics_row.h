#pragma once

#include "core/engine/graph/plan.h"
#include "core/engine/train/column.h"
#include "core/engine/train/model.h"

#include <span>

namespace thaw {

/// Collects the metrics of a step. Those of the step before stand until `finish`, so a step that
/// fails leaves no trace.
class MetricsRow {
public:
    MetricsRow(const Model& model, bool validates, bool probes);

    const std::vector<Column>& columns() const { return m_columns; }
    std::span<const float> values() const { return m_values; }

    /// Of the last step.
    std::optional<float> loss(int loss) const;
    std::optional<float> gradientNorm(int variable) const;

    /// Call whenever frozen flags have changed.
    void noticeFlags();

    /// Empties the last step's row.
    void clear();

    void start();
    void setLosses(const Plan& plan);
    void setObjective(int objective, double value);
    void addUpdate(int objective, int variable, double squares);
    /// `squares` is by variable, and negative for those that were not probed.
    void setProbe(std::span<const double> squares);
    void finish();

    /// Goes into the last step's row.
    void setValidation(int loss, double value, double accuracy);

private:
    struct LossColumns {
        int value = -1;
        int accuracy = -1;
        int validation = -1;
        int validationAccuracy = -1;
    };

    struct VariableColumns {
        int submodel = 0;
        int layer = -1;
        double share = 0; ///< Of its submodel's parameters.
    };

    int add(Column::Kind kind, const std::string& subject, const std::string& objective = {});
    int addForSubmodels(Column::Kind kind, const std::string& objective = {});
    void addLayerColumns();

    const Model& m_model;
    std::vector<Column> m_columns;
    std::vector<LossColumns> m_losses;
    std::vector<VariableColumns> m_variables;
    int m_firstObjective = 0;
    int m_firstNorm = 0; ///< Norms run from here to the first share trained.
    int m_firstTrained = 0;
    int m_firstFrozen = 0;
    int m_firstProbe = 0;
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
