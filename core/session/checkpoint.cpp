#include "core/session/checkpoint.h"

#include "core/formats/json.h"
#include "core/formats/safetensors.h"

namespace thaw {

namespace {

constexpr std::int64_t kCheckpointFormat = 1;
constexpr const char* kFormatKey = "thaw.format";
constexpr const char* kChecksumKey = "thaw.checksum";

void verifyCheckpoint(const TensorFile& contents, const Place& place) {
    const auto& metadata = contents.metadata;
    if (!metadata.contains(kFormatKey) && !metadata.contains(kChecksumKey)) {
        fail(place, "expected a checkpoint, found only weights; to start from them, name the file "
                    "as \"weights\" in an experiment's [model]");
    }
    const std::string format = metadata.contains(kFormatKey) ? metadata.at(kFormatKey) : "";
    const std::int64_t number = std::strtoll(format.c_str(), nullptr, 10);
    if (number > kCheckpointFormat) {
        fail(place,
             "checkpoint format {} is from a later version of Thaw; this one reads format {}",
             number, kCheckpointFormat);
    }
    if (!metadata.contains(kChecksumKey) ||
        metadata.at(kChecksumKey) != checksumOf(contents, kChecksumKey)) {
        fail(place, "is damaged: its checksum does not match its contents");
    }
}

} // namespace

void writeCheckpoint(const std::filesystem::path& file, Checkpoint checkpoint,
                     const Progress& progress) {
    Value course(Value::Table{{"step", checkpoint.state.stepsDone},
                              {"records", checkpoint.records},
                              {"steered", checkpoint.steered},
                              {"schedule", checkpoint.schedule},
                              {"threads", checkpoint.cpu.threads},
                              {"kernels", checkpoint.cpu.kernels}});
    if (checkpoint.stepLimit) {
        course.set("limit", *checkpoint.stepLimit);
    }
    TensorFile contents{std::move(checkpoint.state.tensors),
                        {{kFormatKey, std::to_string(kCheckpointFormat)},
                         {"thaw.experiment", checkpoint.experiment},
                         {"thaw.data", jsonText(toValue(checkpoint.data))},
                         {"thaw.steering", jsonText(checkpoint.state.steering)},
                         {"thaw.run", jsonText(course)}}};
    contents.metadata[kChecksumKey] = checksumOf(contents, kChecksumKey);
    writeSafetensors(file, contents, progress);
}

void writeWeights(const std::filesystem::path& file, TensorMap weights, const Progress& progress) {
    writeSafetensors(file, {std::move(weights), {{"format", "pt"}}}, progress);
}

Checkpoint readCheckpoint(const std::filesystem::path& file) {
    TensorFile contents = readSafetensors(file);
    verifyCheckpoint(contents, {file.string()});
    const auto part = [&](const char* key) {
        return parseJson(contents.metadata[key], file.string());
    };
    const Value course = part("thaw.run");
    Checkpoint checkpoint{.state = {course.at("step").asInteger(0, Value::kMost / 2),
                                    std::move(contents.tensors), part("thaw.steering")},
                          .experiment = std::move(contents.metadata["thaw.experiment"]),
                          .data = dataInfoFrom(part("thaw.data")),
                          .cpu = {static_cast<int>(course.at("threads").asInteger(1, kMostThreads)),
                                  course.at("kernels").asString()},
                          .schedule = course.at("schedule"),
                          .records = course.at("records").asInteger(0, Value::kMost / 2),
                          .steered = course.at("steered").asBool()};
    if (const Value* limit = course.find("limit")) {
        checkpoint.stepLimit = limit->asInteger(0);
    }
    return checkpoint;
}

} // namespace thaw
