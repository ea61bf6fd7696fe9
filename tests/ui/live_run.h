#pragma once

#include "core/engine/train/make_trainer.h"
#include "core/experiment/examples.h"
#include "core/session/run_export.h"
#include "tests/support/scratch.h"
#include "ui/document/controller.h"

#include <QCoreApplication>
#include <QSignalSpy>
#include <QTimer>

namespace thaw::test {

/// A small model that trains until it is stopped, with shuffling and dropout.
constexpr std::string_view kSteerable = R"(format = 1
name = "Steerable"

[data.train]
x = { generate = "normal", count = 50, shape = [3] }
y = { generate = "normal", count = 50, shape = [2], seed = 1 }

[model]
layers = [
  { name = "noisy", type = "dropout", rate = 0.1, input = "x" },
  { name = "A.first", type = "dense", units = 5, activation = "tanh" },
  { name = "A.second", type = "dense", units = 4, activation = "tanh" },
  { name = "B.out", type = "dense", units = 4 },
  { name = "head", type = "dense", units = 2 },
]

[[loss]]
name = "error"
type = "mse"
prediction = "head"
target = "y"

[[loss]]
name = "size"
type = "l2"
over = ["B"]
weight = 0.001

[optimizer]
type = "sgd"
momentum = 0.5
learning_rate = 0.01

[training]
batch_size = 8
)";

/// The same model, with the first `old` in its text replaced.
inline std::string steerableWith(std::string_view old, std::string_view replacement) {
    std::string text(kSteerable);
    return text.replace(text.find(old), old.size(), replacement);
}

/// Handles events until `done` holds. False if it has not within a minute.
inline bool waitUntil(const std::function<bool()>& done) {
    QTimer deadline;
    deadline.setSingleShot(true);
    deadline.start(std::chrono::minutes(1));
    while (!done() && deadline.isActive()) {
        QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
    }
    return done();
}

/// A controller whose runs go to a scratch folder.
struct LiveRun {
    Scratch scratch;
    Controller controller{scratch / "runs", {.threads = 1}};

    /// Whether `action` ends in another run, and not in a failure.
    bool changesRun(const std::function<void()>& action) {
        const QSignalSpy changed(&controller, &Controller::runChanged);
        const QSignalSpy failed(&controller, &Controller::failed);
        action();
        waitUntil([&] { return !changed.isEmpty() || !failed.isEmpty(); });
        failure = failed.isEmpty() ? QString() : failed.front().back().toString();
        return !changed.isEmpty();
    }

    bool open(std::string_view text = kSteerable, const OpenOptions& options = {}) {
        return changesRun(
            [&] { controller.opener().open(scratch.write("experiment.toml", text), options); });
    }

    bool openExample(std::string_view id) {
        return changesRun([&] { controller.opener().openExample(findExample(id)); });
    }

    /// The reply, which comes after those to all that was sent before.
    Reply ask(const Request& request = {}) {
        std::optional<Reply> answer;
        controller.ask(request, {}, [&](const Reply& given) { answer = given; });
        waitUntil([&] { return answer.has_value(); });
        return std::move(answer).value();
    }

    /// Waits until the report on all that was sent has come.
    void settle() { ask(); }

    TensorMap weights(const std::string& name = "*") {
        return ask({Request::Kind::Weights, name}).tensors;
    }

    /// Waits while a run that is training takes at least that many more steps.
    bool passes(std::int64_t steps) {
        const std::int64_t goal = ask().step + steps;
        return waitUntil([&] { return controller.state().stepsDone >= goal; });
    }

    bool trainTo(std::int64_t step) {
        controller.setStepLimit(step);
        controller.setTraining(true);
        return waitUntil([&] { return !controller.isTraining(); }) &&
               controller.state().stepsDone == step;
    }

    /// As another process would: it trains a run of its own, and attends while events are handled.
    struct OtherTrainer {
        std::unique_ptr<Session> session;
        Driver driver{*session, false};
        QTimer timer;

        explicit OtherTrainer(const std::filesystem::path& folder)
            : session(Session::create(makeTrainer, parseExperiment(kSteerable, "other.toml"),
                                      folder, {{.threads = 1}})) {
            timer.callOnTimeout([this] {
                if (driver.attend() == 0) {
                    session->step();
                }
            });
            timer.start(1);
        }
    };

    QString failure; ///< The message of the latest `changesRun` that did not.
};

} // namespace thaw::test
