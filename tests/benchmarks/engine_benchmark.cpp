// What a toggle and the probes cost, and how time and memory grow with the work.

#include "core/engine/train/make_trainer.h"
#include "core/session/session.h"
#include "tests/support/trainers.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>

using namespace thaw;

namespace {

template <typename Work>
double millisecondsOf(Work work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
        .count();
}

double medianOf(std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
}

std::string chainOf(int layers, int width, int batch, int examples, const std::string& extra = {}) {
    std::string text = fmt::format(R"(
        loss = [{{ name = "error", type = "mse", prediction = "l{}", target = "x" }}]
        data.train.x = {{ generate = "normal", count = {}, shape = [{}] }}
        training = {{ batch_size = {}{} }}
        model.layers = [)",
                                   layers - 1, examples, width, batch, extra);
    for (int layer = 0; layer < layers; ++layer) {
        text +=
            fmt::format(R"({{ name = "l{}", type = "dense", units = {}, activation = "tanh"{} }},)",
                        layer, width, layer == 0 ? R"(, input = "x")" : "");
    }
    return text + "]";
}

/// The command and the step after it, less a step without one.
void measureToggle() {
    const auto trainer = test::trainerFor(chainOf(200, 32, 8, 64), {});
    test::takeSteps(*trainer, 20);
    std::vector<double> costs;
    for (int round = 0; round < 400; ++round) {
        const Names names{fmt::format("l{}", round / 2)};
        const double toggled = millisecondsOf([&] {
            trainer->apply(round % 2 == 0 ? Command("freeze", names) : Command("unfreeze", names));
            trainer->step();
        });
        costs.push_back(toggled - millisecondsOf([&] { trainer->step(); }));
    }
    fmt::print("A toggle on 200 layers: {:.3f} ms\n", medianOf(costs));
}

void measureProbes(int width, int batch, int steps) {
    const auto trainer = test::trainerFor(chainOf(8, width, batch, 4096), {});
    trainer->apply(Turns{{{"l0", "l1"}, {"l2", "l3"}, {"l4", "l5"}, {"l6", "l7"}}}.command());
    std::vector<double> probing;
    std::vector<double> plain;
    for (int step = 0; step < steps; ++step) {
        const double time = millisecondsOf([&] { trainer->step(); });
        const bool probed = std::isfinite(test::cell(*trainer, "probe_norm/l0")) ||
                            std::isfinite(test::cell(*trainer, "probe_norm/l7"));
        (probed ? probing : plain).push_back(time);
    }
    const double extra =
        (medianOf(probing) - medianOf(plain)) * static_cast<double>(probing.size());
    fmt::print("Probes under a rotation, width {}: {:.1f}% of the time\n", width,
               100 * extra / (medianOf(plain) * steps));
}

struct Usage {
    double milliseconds = 0;
    double mebibytes = 0;
};

/// Of a whole recorded run, in a process of its own.
Usage usageOf(int layers, int steps, int examples) {
    const auto folder = std::filesystem::temp_directory_path() / fmt::format("thaw-{}", getpid());
    rusage usage{};
    const double milliseconds = millisecondsOf([&] {
        const pid_t child = fork();
        if (child == 0) {
            const auto session = Session::create(
                makeTrainer,
                parseExperiment("format = 1\n" + chainOf(layers, 64, 32, examples), "chain.toml"),
                folder);
            for (int step = 0; step < steps; ++step) {
                session->step();
            }
            session->flush();
            _exit(0);
        }
        wait4(child, nullptr, 0, &usage);
    });
    std::filesystem::remove_all(folder);
    return {milliseconds, static_cast<double>(usage.ru_maxrss) / 1024};
}

void measureGrowth() {
    // Each is the median of five runs, in turn with runs of the base.
    const auto print = [&](const char* what, int layers, int steps, int examples) {
        std::vector<double> times;
        std::vector<double> memories;
        for (int round = 0; round < 5; ++round) {
            const Usage base = usageOf(20, 1000, 50'000);
            const Usage usage = usageOf(layers, steps, examples);
            times.push_back(usage.milliseconds / base.milliseconds);
            memories.push_back(usage.mebibytes / base.mebibytes);
        }
        fmt::print("Ten times the {}: {:.1f} times the time, {:.1f} times the memory\n", what,
                   medianOf(times), medianOf(memories));
    };
    print("layers", 200, 1000, 50'000);
    print("steps", 20, 10'000, 50'000);
    print("examples", 20, 1000, 500'000);
}

} // namespace

int main() { // NOLINT(bugprone-exception-escape)
    measureGrowth();
    measureToggle();
    measureProbes(4, 4, 200'000);
    measureProbes(256, 64, 3000);
}
