#include "core/record/safe_output.h"

#include "core/base/files.h"
#include "core/experiment/paths.h"
#include "core/formats/file_names.h"
#include "core/record/checkpoint_folder.h"
#include "core/record/run_files.h"

#include <algorithm>
#include <set>

namespace thaw {

namespace fs = std::filesystem;

namespace {

bool sameFile(const fs::path& a, const fs::path& b) {
    std::error_code ignored;
    return equivalent(a, b, ignored);
}

/// Whether `wanted`, a file or a folder, is `path` or can be reached from it, through links too.
bool leadsTo(const fs::path& path, const fs::path& wanted) {
    std::set<fs::path> seen;
    for (Paths open{path}; !open.empty();) {
        const fs::path next = std::move(open.back());
        open.pop_back();
        if (sameFile(next, wanted)) {
            return true;
        }
        if (std::error_code ignored;
            is_directory(next, ignored) && seen.insert(canonical(next, ignored)).second) {
            std::ranges::move(entriesOf(next), std::back_inserter(open));
        }
    }
    return false;
}

bool isPartOfARun(const fs::path& file) {
    const auto isRun = [](const fs::path& folder) {
        std::error_code ignored;
        return exists(metricsFile(folder), ignored) &&
               (exists(checkpointFolder(folder), ignored) || exists(manifestFile(folder), ignored));
    };
    const fs::path folder = file.parent_path();
    return (isRun(folder) && std::ranges::count(runFiles(folder), file) > 0) ||
           (folder == checkpointFolder(folder.parent_path()) && isRun(folder.parent_path()));
}

} // namespace

Paths pathsReadBy(const Experiment& experiment) {
    Paths paths{experiment.place.file};
    for (const auto* fields : {&experiment.data.train, &experiment.data.validation}) {
        for (const FieldSpec& field : *fields) {
            if (const Value* path = pathOfField(field.source)) {
                paths.emplace_back(path->asString());
            }
        }
    }
    for (const auto& start : {experiment.model.weights, experiment.training.fromCheckpoint}) {
        if (start) {
            paths.push_back(*start);
        }
    }
    return paths;
}

Paths pathsReadByRun(const fs::path& run, const Names& dataPaths) {
    Paths paths = kindOfPath(run) == PathKind::Run ? runFiles(run) : Paths{run};
    for (const std::string& move : dataPaths) {
        paths.emplace_back(move.substr(move.find('=') + 1));
    }
    try {
        std::ranges::move(pathsReadBy(runExperiment(run)), std::back_inserter(paths));
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): then it reads nothing any more.
    }
    return paths;
}

void requireSafeOutput(const fs::path& file, const Paths& read) {
    const Place place{file.string()};
    const fs::path target = absoluteFolder(behindLinks(file));
    if (isPartOfARun(target)) {
        fail(place, "is a part of a run; write to another place");
    }
    std::error_code ignored;
    const bool replaces = exists(target, ignored);
    if (!replaces && !isImageName(target) && !isSoundName(target)) {
        return;
    }
    for (const fs::path& pattern : read) {
        for (const fs::path& path : matchesOf(pattern)) {
            if (!leadsTo(path, replaces ? target : target.parent_path())) {
                continue;
            }
            if (is_directory(path, ignored)) {
                fail(place, "{} in {}, from which the data is read; write to another place",
                     replaces ? "lies" : "would become an example", path.string());
            }
            fail(place,
                 "is {}read by this command or its run, and is never overwritten; choose another "
                 "name",
                 absolute(file, ignored).lexically_normal() == absolute(path, ignored)
                     ? ""
                     : fmt::format("the same file as {}, which is ", path.string()));
        }
    }
}

void requireSafeAnswers(const fs::path& path, const Paths& read, bool folder) {
    fs::path place = absoluteFolder(path);
    // A folder that is still to be made would add examples where a picture in its place would.
    for (std::error_code ignored; folder && !exists(place, ignored);) {
        place = place.parent_path();
    }
    requireSafeOutput(folder ? unusedPath(place / "answer", ".png") : path, read);
}

void requireEnding(const fs::path& file, std::string_view ending) {
    if (endingOf(file) != ending) {
        fail({file.string()},
             "expected a name that ends in {}: that is the format in which this is written, and "
             "other programs go by the ending",
             ending);
    }
}

fs::path unusedPath(const fs::path& stem, std::string_view ending) {
    fs::path path = fmt::format("{}{}", stem.string(), ending);
    std::error_code ignored;
    for (int count = 2; exists(symlink_status(path, ignored)); ++count) {
        path = fmt::format("{}-{}{}", stem.string(), count, ending);
    }
    return path;
}

} // namespace thaw
