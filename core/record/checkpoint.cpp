#include "core/record/checkpoint.h"

#include "core/formats/json.h"
#include "core/record/run_files.h"

namespace thaw {

namespace {

Value placeInRun(const Checkpoint& checkpoint) {
    Value run(Value::Table{{"step", checkpoint.state.stepsDone},
                           {"records", checkpoint.records},
                           {"steered", checkpoint.steered},
                           {"schedule", checkpoint.schedule},
                           {"kernels", checkpoint.kernels}});
    if (checkpoint.stepLimit) {
        run.set("limit", *checkpoint.stepLimit);
    }
    if (checkpoint.watch != Value()) {
        run.set("watch", checkpoint.watch);
    }
    if (checkpoint.misread) {
        run.set("misread", checkpoint.misread);
    }
    return run;
}

Checkpoint checkpointAtPlace(const Value& run, Value steering) {
    Checkpoint checkpoint{
        .state = {run.at("step").asInteger(0, Value::kMost / 2), {}, std::move(steering)},
        .kernels = run.at("kernels").asString(),
        .schedule = run.at("schedule"),
        .records = run.at("records").asInteger(0, Value::kMost / 2),
        .steered = run.at("steered").asBool(),
        .misread = run.find("misread") != nullptr};
    if (const Value* watch = run.find("watch")) {
        checkpoint.watch = *watch;
    }
    if (const Value* limit = run.find("limit")) {
        checkpoint.stepLimit = limit->asInteger(0);
    }
    return checkpoint;
}

/// With those of its parts.
TensorStreams allTensorsOf(const SealedFile& head, Check check) {
    TensorStreams all;
    std::map<std::string, std::vector<TensorStream>> shards;
    const auto take = [&](const SealedFile& file) {
        for (auto& [name, tensor] : file.tensors(check)) {
            if (tensor.slice) {
                shards[name].push_back(std::move(tensor));
            } else {
                all.emplace(name, std::move(tensor));
            }
        }
    };
    take(head);
    for (const std::string& part : head.list(kPartsKey)) {
        take(SealedFile(absoluteFolder(head.path()).parent_path() / part));
    }
    for (auto& [name, some] : shards) {
        all[name] = joinShards(std::move(some),
                               Place{head.path().string()}.in(fmt::format("tensor \"{}\"", name)));
    }
    return all;
}

} // namespace

StreamedFile contentsOf(Checkpoint checkpoint) {
    StreamedFile contents{std::move(checkpoint.state.tensors),
                          {{"thaw.experiment", checkpoint.experiment},
                           {"thaw.data", jsonText(toValue(checkpoint.data))},
                           {"thaw.steering", jsonText(checkpoint.state.steering)},
                           {"thaw.run", jsonText(placeInRun(checkpoint))}}};
    if (!checkpoint.state.parts.empty()) {
        contents.metadata[kPartsKey] = jsonText(checkpoint.state.parts);
    }
    return contents;
}

void writeCheckpoint(const std::filesystem::path& file, Checkpoint checkpoint,
                     const Progress& progress) {
    THAW_ASSERT(checkpoint.state.parts.empty());
    const Readers readers = readersAllowed(checkpoint.sources, file);
    SealedFile(contentsOf(std::move(checkpoint)), progress).write(file, readers, progress);
}

void writeWeights(const std::filesystem::path& file, TensorStreams weights,
                  const std::optional<KeptSplit>& split, const Progress& progress,
                  const Paths& sources) {
    StreamedFile contents{std::move(weights), {{"format", "pt"}}};
    if (split) {
        contents.metadata[kSplitKey] = splitText(*split);
    }
    streamSafetensors(file, contents, progress, readersAllowed(sources, file));
}

Checkpoint readCheckpoint(const std::filesystem::path& file, Check check) {
    const SealedFile sealed(file);
    TensorStreams tensors = allTensorsOf(sealed, check);
    const auto part = [&](const char* key) { return parseJson(sealed.text(key), file.string()); };
    Checkpoint checkpoint = checkpointAtPlace(part("thaw.run"), part("thaw.steering"));
    checkpoint.state.tensors = std::move(tensors);
    checkpoint.experiment = sealed.text("thaw.experiment");
    checkpoint.data = dataInfoFrom(part("thaw.data"));
    checkpoint.format = sealed.format();
    checkpoint.sources = {file};
    return checkpoint;
}

std::string bookmarkOf(const Checkpoint& checkpoint) {
    return jsonText(Value::Table{{"format", kStoredFormat},
                                 {"run", placeInRun(checkpoint)},
                                 {"steering", checkpoint.state.steering}});
}

Checkpoint checkpointAtBookmark(const std::string& bookmark) {
    const Value table = parseJson(bookmark, "Thaw's entry in the trainer's checkpoint");
    if (const Value& format = table.at("format"); format.asInteger() > kStoredFormat) {
        fail(format.place(), "format {} is from a later version of Thaw; this one reads format {}",
             format.asInteger(), kStoredFormat);
    }
    return checkpointAtPlace(table.at("run"), table.at("steering"));
}

} // namespace thaw
