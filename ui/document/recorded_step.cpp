#include "ui/document/recorded_step.h"

#include "core/session/metrics_reader.h"
#include "core/session/run_folder.h"

#include <cmath>

namespace thaw {
namespace {

void takeProbes(const std::vector<Column>& columns, const MetricsBlock& block,
                RecordedNorms& norms) {
    for (std::size_t index = 0; index < columns.size(); ++index) {
        if (columns[index].kind != Column::Kind::ProbeNorm) {
            continue;
        }
        for (const float norm : block.column(index)) {
            if (!std::isnan(norm)) {
                norms.probed[columns[index].subject] = norm;
            }
        }
    }
}

void takeLastRow(const std::vector<Column>& columns, const MetricsBlock& block,
                 const Outline& outline, Status& status, RecordedNorms& norms) {
    norms.applied.clear();
    for (std::size_t index = 0; index < columns.size(); ++index) {
        const Column& column = columns[index];
        const float value = block.at(block.rows - 1, index);
        if (std::isnan(value)) {
            continue;
        }
        if (column.kind == Column::Kind::GradientNorm ||
            column.kind == Column::Kind::LayerGradientNorm) {
            // A submodel has a column for each objective.
            double& norm = norms.applied[column.subject];
            norm = std::hypot(norm, value);
        } else if (column.kind == Column::Kind::Loss) {
            const auto loss =
                std::ranges::find(outline.losses, column.subject, &Outline::Loss::name);
            if (loss != outline.losses.end()) {
                status.losses[static_cast<std::size_t>(loss - outline.losses.begin())].value =
                    value;
            }
        }
    }
}

/// A followed run's trainer stands at the last checkpoint, and so may be some turns behind.
void catchUpWithRotation(const Outline& outline, const RecordedNorms& norms, Status& status) {
    for (const Names& member : status.steering.rotation.turns().members) {
        const std::vector<bool> selected = outline.names.select(member);
        for (std::size_t index = 0; index < selected.size(); ++index) {
            Role& role = status.variables[index].role;
            if (selected[index] && (role == Role::Training || role == Role::Waiting)) {
                const auto owner = static_cast<std::size_t>(outline.variables[index].layer);
                role = norms.applied.contains(outline.layers[owner].name) ? Role::Training
                                                                          : Role::Waiting;
            }
        }
    }
}

} // namespace

void recallLatestStep(const Session& session, Status& status, RecordedNorms& norms) {
    const Outline& outline = session.trainer().outline();
    try {
        MetricsReader reader(metricsFile(session.folder()));
        reader.skipToTail();
        std::int64_t latest = 0;
        while (const MetricsBlock* block = reader.next()) {
            latest = block->lastStep();
            takeProbes(reader.columns(), *block, norms);
            takeLastRow(reader.columns(), *block, outline, status, norms);
        }
        if (latest > status.stepsDone) {
            catchUpWithRotation(outline, norms, status);
        }
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): the plots tell of damaged metrics.
    }
}

} // namespace thaw
