#pragma once

#include "core/base/random.h"
#include "core/record/journal.h"
#include "core/record/metrics_writer.h"
#include "core/record/run_files.h"
#include "core/record/run_manifest.h"

#include <cmath>

namespace thaw::test {

/// A run's folder with made-up numbers and no checkpoints, for what only reads runs. The submodels
/// take turns, the losses fall, and held submodels are probed now and then.
class RecordedRun {
public:
    struct Recipe {
        std::string name = "Turns";
        Names losses{"error"};
        Names submodels{"A", "B"}; ///< Each has the layers "body.in" and "body.out".
        std::int64_t turn = 50;    ///< 0: all train at once.
        std::int64_t validateEvery = 100;
        bool accuracy = false;
        double offset = 0; ///< Added to every loss.
        std::uint64_t seed = 0;
        std::optional<RunParent> parent;
    };

    RecordedRun(std::filesystem::path folder, Recipe recipe)
        : m_folder(std::move(folder)), m_recipe(std::move(recipe)),
          m_manifest(newManifest(m_recipe.name)), m_frozen(m_recipe.submodels.size()) {
        create_directories(m_folder);
        m_manifest.parent = m_recipe.parent;
        writeManifest(m_folder, m_manifest);
        writeRunExperiment(m_folder,
                           fmt::format("format = 1\nseed = {}\n[model]\nlayers = "
                                       "[{{ name = \"out\", type = \"dense\", units = {}, "
                                       "input = \"x\" }}]\n",
                                       m_recipe.seed, m_recipe.submodels.size()));
        m_journal = std::make_unique<JournalWriter>(journalFile(m_folder), 0);
        rewindTo(0);
    }

    const std::filesystem::path& folder() const { return m_folder; }
    const std::string& id() const { return m_manifest.id; }

    void rewindTo(std::int64_t step) {
        std::vector<Column> columns;
        forEachCell(1, [&](Column::Kind kind, const std::string& subject, const char* layer,
                           double) { columns.push_back({kind, subject + layer}); });
        m_metrics.reset();
        m_metrics = std::make_unique<MetricsWriter>(metricsFile(m_folder), columns, step);
    }

    void trainTo(std::int64_t lastStep) {
        std::vector<float> row;
        while (m_metrics->stepsDone() < lastStep) {
            row.clear();
            forEachCell(m_metrics->stepsDone() + 1,
                        [&](Column::Kind, const std::string&, const char*, double value) {
                            row.push_back(static_cast<float>(value));
                        });
            m_metrics->append(row);
        }
        m_metrics->flush();
    }

    void freeze(std::size_t submodel) {
        m_frozen.at(submodel) = true;
        record(Command("freeze", Names{m_recipe.submodels[submodel]}));
    }

    void record(const Command& command) {
        m_journal->add({.number = m_records++, .step = m_metrics->stepsDone(), .command = command});
        m_journal->flush();
    }

private:
    template <typename Take>
    void forEachCell(std::int64_t step, Take take) const {
        using enum Column::Kind;
        const Random random = Random(m_recipe.seed).derive(static_cast<std::uint64_t>(step));
        std::uint64_t draws = 0;
        const auto noise = [&] {
            draws += 2;
            return 0.5 + 2.0 * random.uniform(draws) * random.uniform(draws + 1);
        };
        const double level = 1 / std::sqrt(1 + static_cast<double>(step) / 40);
        const double validated = step % m_recipe.validateEvery == 0 ? 1 : NAN;
        double scale = 3;
        for (const std::string& loss : m_recipe.losses) {
            take(Loss, loss, "", m_recipe.offset + scale * level * noise());
            take(Validation, loss, "", m_recipe.offset + 1.15 * scale * level * validated);
            scale *= 0.6;
        }
        if (m_recipe.accuracy) {
            take(Accuracy, m_recipe.losses[0], "", 1 - 0.4 * level * noise());
            take(ValidationAccuracy, m_recipe.losses[0], "", 1 - 0.5 * level * validated);
        }
        for (std::size_t index = 0; index < m_frozen.size(); ++index) {
            const std::string& name = m_recipe.submodels[index];
            const bool trains =
                !m_frozen[index] &&
                (m_recipe.turn == 0 ||
                 static_cast<std::size_t>((step - 1) / m_recipe.turn) % m_frozen.size() == index);
            const double typical = static_cast<double>(index + 2) * level;
            const double norm = trains ? typical * noise() : NAN;
            take(GradientNorm, name, "", norm);
            take(LayerGradientNorm, name, ".body.in", 0.6 * norm);
            take(LayerGradientNorm, name, ".body.out", 0.8 * norm);
            take(ProbeNorm, name, "", !trains && step % 20 == 0 ? typical : NAN);
            take(Trained, name, "", trains ? 1 : 0);
            take(Frozen, name, "", m_frozen[index] ? 1 : 0);
        }
    }

    std::filesystem::path m_folder;
    Recipe m_recipe;
    RunManifest m_manifest;
    std::vector<bool> m_frozen;
    std::unique_ptr<MetricsWriter> m_metrics;
    std::unique_ptr<JournalWriter> m_journal;
    std::int64_t m_records = 0;
};

} // namespace thaw::test
