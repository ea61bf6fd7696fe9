// Writes a valid file for each fuzzer to start from, into the folder given.

#include "core/base/files.h"
#include "core/formats/npy.h"
#include "core/record/checkpoint.h"
#include "core/record/journal.h"
#include "core/record/metrics_writer.h"
#include "core/session/request_files.h"
#include "tests/support/array_bytes.h"

namespace {

using namespace thaw;
using namespace std::string_literals;

void writeJournalSeed(const std::filesystem::path& file) {
    const std::vector<ScheduleEntry> entries{
        {5, Turns{{{"A"}, {"B", "C"}}}.command()},
        {6, Command("loss_weight", Value::Table{{"error", 0.5}})},
        {7, Command("gradient", Value::Table{{"pick", "straight_through"}})},
        {8, Command("learning_rate", 0.1, {{"objective", "total"}})}};
    using Kind = JournalRecord::Kind;
    JournalWriter journal(file, 0);
    journal.add({.number = 0, .command = Command("freeze", Names{"A"})});
    journal.add({.kind = Kind::ScheduleEdit, .number = 1, .edit = {0, {}, entries}});
    journal.add({.kind = Kind::StepLimit, .number = 2, .stepLimit = 9});
    journal.add({.kind = Kind::Note, .number = 3, .note = "a note"});
    journal.add({.kind = Kind::Kernels, .number = 4, .kernels = "avx2"});
    journal.flush();
}

void writeMetricsSeed(const std::filesystem::path& file) {
    MetricsWriter metrics(file, {{Column::Kind::Loss, "error"}, {Column::Kind::Frozen, "A"}});
    for (int step = 1; step <= 9; ++step) {
        metrics.append(std::vector{static_cast<float>(step), 1.0F});
        if (step % 3 == 0) {
            metrics.flush();
        }
    }
}

} // namespace

int main(int count, char** arguments) {
    THAW_ASSERT(count == 2);
    const auto seed = [&](const char* target, const char* name = "seed") {
        const std::filesystem::path folder = std::filesystem::path(arguments[1]) / target;
        create_directories(folder);
        return folder / name;
    };
    const Tensor tensor{{2, 2}, {1, 2, 3, 4}};
    writeNpy(seed("npy"), tensor);
    writeFile(seed("npy", "fortran"), test::npyBytes(">i2", "(2, 1, 2)", "abcdefgh", true, 2));
    writeFile(seed("idx"), "\0\0\x08\2\0\0\0\1\0\0\0\2ab"s);
    const TensorMap tensors{{"a", tensor}, {"b", tensor}};
    writeWeights(seed("safetensors"), streamsOf(tensors));
    writeFile(seed("table"),
              "Title\r\n\r\na;b;c\r\n1,5;\"1.234,5\";\"x \"\"y\"\"\"\r\n2;1.250;é\r\n");
    writeFile(seed("table", "plain"), "a,b,c\n1.5,-2e3,x\n2,+4,y\n");
    writeJournalSeed(seed("journal"));
    writeMetricsSeed(seed("metrics"));
    std::vector<ScheduleEntry> entries;
    for (const char* text :
         {R"(freeze = ["A", "*.bias"])", R"(train_only = "B")", R"(disable = ["error", "total"])",
          R"(rotate = ["A", ["B", "C"]], every = 3, start = 1)", "loss_weight.error.low = 0.5",
          R"(learning_rate = 1e-4, objective = "total")", R"(trains = ["B.in"])",
          R"(gradient = { pick = "straight_through" })", "rate_scale = { A = 0.1, B.in = 2 }",
          R"(reset_optimizer = ["*"])", "reseed = 7", "stop = true"}) {
        const Command command = Command::parse(text);
        writeFile(seed("request", command.key().c_str()), requestText(Request::of(command)));
        writeFile(seed("request", (command.key() + ".toml").c_str()), text);
        entries.push_back({5, command});
    }
    writeFile(seed("request"),
              requestText({Request::Kind::Edit, Value::Table{{"added", toValue(entries)}}}));
    const FieldInfo field{
        .name = "x", .shape = {2}, .trainCount = 3, .mean = {0, 1}, .deviation = {1, 2}};
    writeCheckpoint(
        seed("checkpoint"),
        {.state = {7, streamsOf(tensors)}, .data = {field}, .kernels = "portable", .stepLimit = 9});
}
