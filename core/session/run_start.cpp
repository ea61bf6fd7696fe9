#include "core/session/run_start.h"

#include "core/base/files.h"
#include "core/experiment/start_steering.h"
#include "core/record/checkpoint_folder.h"
#include "core/record/checksum.h"
#include "core/record/metrics_reader.h"
#include "core/record/run_files.h"
#include "core/session/script_backend.h"
#include "core/steer/outline_value.h"

#include <set>

namespace thaw {

namespace fs = std::filesystem;

namespace {

/// Nothing if it is missing or damaged.
std::optional<Value> storedStart(const fs::path& run) {
    try {
        return unsealLine(readFile(outlineFile(run), std::size_t{256} << 20), outlineFile(run));
    } catch (const Error&) {
        return std::nullopt;
    }
}

/// `first`, with the losses and objectives that only `now` has.
Value withLaterNames(const Value& first, const Value& now) {
    Value steering = now;
    for (auto& [key, value] : steering.asTable()) {
        if (key != "losses" && key != "objectives") {
            value = first.find(key) != nullptr ? first.at(key) : value;
            continue;
        }
        for (auto& [name, entry] : value.asTable()) {
            entry = first.at(key).find(name) != nullptr ? first.at(key).at(name) : entry;
        }
    }
    std::erase_if(steering.asTable(),
                  [&](const auto& entry) { return first.find(entry.first) == nullptr; });
    return steering;
}

std::optional<Checkpoint> firstHeader(const fs::path& run) {
    for (const CheckpointEntry entry : listCheckpoints(run)) {
        try {
            return readCheckpoint(checkpointFile(run, entry), Check::Header);
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): a later one is the next best.
        }
    }
    return std::nullopt;
}

RunStart startByCheckpoint(const fs::path& run, const Checkpoint& first, Inspect inspect) {
    const Experiment experiment = runExperiment(run);
    if (abilitiesOf(experiment).ownLoop) {
        Outline outline = inspect(experiment, first.data);
        Steering steering = steeringFrom(first.state.steering, outline);
        return {std::move(outline), std::move(steering)};
    }
    const auto backend = ScriptBackend::make({.experiment = experiment, .checkpoint = &first});
    backend->restore(first.state, {run.string()});
    backend->adoptColumns(MetricsReader(metricsFile(run)).columns());
    return {backend->outline(), backend->steering()};
}

/// Of a layer, among the tensors of the engine's checkpoint. Without one they are a guess, and have
/// no size.
std::vector<Outline::Variable> variablesOfLayer(const std::string& layer,
                                                const std::optional<Checkpoint>& first) {
    if (!first) {
        return {{layer + ".weight", {0}}, {layer + ".bias", {0}}};
    }
    std::vector<Outline::Variable> variables;
    for (const auto& [name, tensor] : first->state.tensors) {
        if (selects(layer, name) && !name.starts_with(layer + ".running_")) {
            variables.push_back({name, tensor.shape});
        }
    }
    return variables;
}

RunStart startByColumns(const fs::path& run, const std::optional<Checkpoint>& first) {
    Outline outline;
    std::set<std::string> layers;
    const MetricsReader reader(metricsFile(run));
    for (const Column& column : reader.columns()) {
        if (column.kind == Column::Kind::Loss) {
            outline.losses.push_back({column.subject});
        } else if (column.kind == Column::Kind::Objective) {
            outline.objectives.push_back({column.subject});
        } else if (column.kind == Column::Kind::LayerGradientNorm ||
                   (column.kind == Column::Kind::Trained && !layers.contains(column.subject))) {
            layers.emplace(topLevel(column.subject));
            Outline::Layer& layer = outline.layers.emplace_back(Outline::Layer{column.subject});
            for (Outline::Variable& variable : variablesOfLayer(column.subject, first)) {
                layer.bindings.push_back(
                    {variable.name, static_cast<int>(outline.variables.size())});
                outline.variables.push_back(std::move(variable));
            }
        }
    }
    outline.index();
    try {
        return {outline, first ? steeringFrom(first->state.steering, outline)
                               : startSteering(runExperiment(run), outline)};
    } catch (const Error&) {
        return {outline, Steering(outline)};
    }
}

/// With the steering that the back end has now, if a script has changed its model beyond
/// `steering`.
void writeStart(const fs::path& run, const Backend& backend, Value steering) {
    const Outline& outline = backend.outline();
    try {
        steeringFrom(steering, outline);
    } catch (const Error&) {
        steering = toValue(backend.steering(), outline);
    }
    writeFile(outlineFile(run),
              sealedLine(Value::Table{{"outline", toValue(outline)}, {"steering", steering}}),
              readersOfRun(run));
}

} // namespace

RunStart readRunStart(const fs::path& run, Inspect inspect) {
    std::optional<Checkpoint> first;
    try {
        if (const std::optional<Value> stored = storedStart(run)) {
            Outline outline = outlineFrom(stored->at("outline"));
            Steering steering = steeringFrom(stored->at("steering"), outline);
            return {std::move(outline), std::move(steering)};
        }
        first = firstHeader(run);
        if (first && (inspect != nullptr || !abilitiesOf(runExperiment(run)).ownLoop)) {
            return startByCheckpoint(run, *first, inspect);
        }
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): the metrics are worth showing.
    }
    return startByColumns(run, first);
}

bool storesItsStart(const fs::path& run) {
    return storedStart(run).has_value();
}

void writeRunStart(const fs::path& run, const Backend& backend) {
    const Outline& outline = backend.outline();
    const Value now = toValue(backend.steering(), outline);
    const std::optional<Value> stored = storedStart(run);
    if (!stored) {
        const std::optional<Checkpoint> first = firstHeader(run);
        return writeStart(run, backend, first ? withLaterNames(first->state.steering, now) : now);
    }
    if (stored->at("outline") == toValue(outline)) {
        return;
    }
    Value steering = withLaterNames(stored->at("steering"), now);
    std::set<std::string> known;
    for (const Value& variable : stored->at("outline").at("variables").asArray()) {
        known.insert(variable.at("name").asString());
    }
    for (const std::string& name : outline.namesOf(backend.steering().frozen)) {
        if (!known.contains(name)) {
            steering.find("frozen")->asArray().emplace_back(name);
        }
    }
    writeStart(run, backend, std::move(steering));
}

} // namespace thaw
