#include "core/record/run_manifest.h"

#include "core/base/files.h"
#include "core/formats/json.h"
#include "core/record/checkpoint_folder.h"
#include "core/record/checksum.h"
#include "core/record/migration.h"
#include "core/record/run_files.h"

#include <random>

namespace thaw {

namespace fs = std::filesystem;

namespace {

RunManifest manifestFrom(const Value& table) {
    RunManifest manifest{.id = table.at("id").asString(),
                         .name = table.at("name").asString(),
                         .created = table.at("created").asInteger(),
                         .firstStep = table.at("first_step").asInteger(0),
                         .setup = table.at("setup")};
    if (const Value* parent = table.find("parent")) {
        manifest.parent = {parent->at("id").asString(), parent->at("name").asString(),
                           parent->at("step").asInteger(0)};
    }
    return manifest;
}

RunManifest guessManifest(const fs::path& run) {
    if (isUnfinished(run)) {
        fail({run.string()},
             "holds no run yet, only the beginning of one; if nothing is at work on "
             "it, give this folder to --out again");
    }
    const std::vector<CheckpointEntry> checkpoints = listCheckpoints(run);
    std::error_code problem;
    if (checkpoints.empty() && !exists(manifestFile(run), problem)) {
        if (!is_directory(run, problem)) {
            fail({run.string()}, "expected a run's folder, found {}",
                 exists(run, problem) ? "a file" : "nothing there");
        }
        fail({run.string()}, "expected a run, found a folder without run.json");
    }
    const fs::path folder = absoluteFolder(run);
    return {.id = textChecksum(folder.string()),
            .name = folder.filename(),
            .firstStep = checkpoints.empty() ? 0 : checkpoints.front().step,
            .damaged = true};
}

} // namespace

RunManifest newManifest(std::string name) {
    std::random_device entropy;
    return {.id = fmt::format("{:08x}{:08x}", entropy(), entropy()),
            .name = std::move(name),
            .created = secondsSince1970()};
}

RunManifest readManifest(const fs::path& run) {
    const std::string file = manifestFile(run);
    std::int64_t format = kStoredFormat;
    try {
        const std::string text = readFile(file, std::size_t{16} << 20);
        format = parseJson(text, file).at("format").asInteger(1);
        if (const auto table = unsealLine(text, file); table && format <= kStoredFormat) {
            return manifestFrom(*table);
        }
    } catch (const Error&) {
        return guessManifest(run);
    }
    if (format > kStoredFormat) {
        fail({file}, "run format {} is from a later version of Thaw; this one reads format {}",
             format, kStoredFormat);
    }
    return guessManifest(run);
}

void writeManifest(const fs::path& run, const RunManifest& manifest) {
    Value table(Value::Table{{"format", kStoredFormat},
                             {"id", manifest.id},
                             {"name", manifest.name},
                             {"created", manifest.created},
                             {"first_step", manifest.firstStep}});
    if (const auto& parent = manifest.parent) {
        table.set("parent",
                  Value::Table{{"id", parent->id}, {"name", parent->name}, {"step", parent->step}});
    }
    table.set("setup", manifest.setup);
    writeFile(manifestFile(run), sealedLine(table));
}

} // namespace thaw
