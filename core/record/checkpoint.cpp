#include "core/record/checkpoint.h"

#include "core/formats/json.h"
#include "core/formats/safetensors.h"

namespace thaw {

namespace {

constexpr const char* kFormatKey = "thaw.format";
constexpr const char* kChecksumKey = "thaw.checksum";

/// Returns its format.
std::int64_t verifyCheckpoint(const StreamedFile& contents, const Place& place, Check check) {
    const auto& metadata = contents.metadata;
    if (!metadata.contains(kFormatKey) && !metadata.contains(kChecksumKey)) {
        fail(place, "expected a checkpoint, found only weights; to start from them, name the file "
                    "as \"weights\" in an experiment's [model]");
    }
    const std::string format = metadata.contains(kFormatKey) ? metadata.at(kFormatKey) : "";
    const std::int64_t number = std::strtoll(format.c_str(), nullptr, 10);
    if (number > kStoredFormat) {
        fail(place,
             "checkpoint format {} is from a later version of Thaw; this one reads format {}",
             number, kStoredFormat);
    }
    if (!metadata.contains(kChecksumKey) ||
        (check == Check::Whole &&
         metadata.at(kChecksumKey) != checksumOf(contents, kChecksumKey))) {
        fail(place, "is damaged: its checksum does not match its contents");
    }
    return number;
}

} // namespace

void writeCheckpoint(const std::filesystem::path& file, Checkpoint checkpoint,
                     const Progress& progress) {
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
    if (!checkpoint.misread.empty()) {
        run.set("misread", checkpoint.misread);
    }
    StreamedFile contents{std::move(checkpoint.state.tensors),
                          {{kFormatKey, std::to_string(kStoredFormat)},
                           {"thaw.experiment", checkpoint.experiment},
                           {"thaw.data", jsonText(toValue(checkpoint.data))},
                           {"thaw.steering", jsonText(checkpoint.state.steering)},
                           {"thaw.run", jsonText(run)}}};
    contents.metadata[kChecksumKey] = checksumOf(contents, kChecksumKey);
    streamSafetensors(file, contents, progress);
}

void writeWeights(const std::filesystem::path& file, TensorStreams weights,
                  const std::optional<KeptSplit>& split, const Progress& progress) {
    StreamedFile contents{std::move(weights), {{"format", "pt"}}};
    if (split) {
        contents.metadata[kSplitKey] = splitText(*split);
    }
    streamSafetensors(file, contents, progress);
}

Checkpoint readCheckpoint(const std::filesystem::path& file, Check check) {
    StreamedFile contents = openSafetensors(file);
    const std::int64_t format = verifyCheckpoint(contents, {file.string()}, check);
    const auto part = [&](const char* key) {
        return parseJson(contents.metadata[key], file.string());
    };
    const Value run = part("thaw.run");
    Checkpoint checkpoint{.state = {run.at("step").asInteger(0, Value::kMost / 2),
                                    std::move(contents.tensors), part("thaw.steering")},
                          .experiment = std::move(contents.metadata["thaw.experiment"]),
                          .data = dataInfoFrom(part("thaw.data")),
                          .kernels = run.at("kernels").asString(),
                          .schedule = run.at("schedule"),
                          .records = run.at("records").asInteger(0, Value::kMost / 2),
                          .steered = run.at("steered").asBool(),
                          .format = format};
    if (const Value* misread = run.find("misread")) {
        checkpoint.misread = misread->asNames();
    }
    if (const Value* watch = run.find("watch")) {
        checkpoint.watch = *watch;
    }
    if (const Value* limit = run.find("limit")) {
        checkpoint.stepLimit = limit->asInteger(0);
    }
    return checkpoint;
}

} // namespace thaw
