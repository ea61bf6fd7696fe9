#include "ui/document/opener.h"

#include "core/base/text.h"
#include "core/data/data.h"
#include "core/engine/train/make_trainer.h"
#include "core/experiment/examples.h"
#include "core/experiment/start_steering.h"
#include "core/record/run_folder.h"
#include "ui/document/controller.h"
#include "ui/kit/text.h"

namespace thaw {
namespace {

namespace fs = std::filesystem;

QString keptText(const Outline& now, const Outline& before) {
    std::map<std::string_view, Shape> shapes;
    for (const Outline::Variable& variable : before.variables) {
        shapes[variable.name] = variable.shape;
    }
    const auto kept = std::ranges::count_if(now.variables, [&](const auto& variable) {
        return shapes.contains(variable.name) && shapes.at(variable.name) == variable.shape;
    });
    return Opener::tr("Kept the weights of %1 of %2")
        .arg(qt(grouped(kept)), countText(std::ssize(now.variables), "variable"));
}

/// Sets in the open run what the clicks of the run `before` set, as far as that still fits and the
/// experiment has not been changed to say otherwise.
void repeatClicks(Controller& controller, const Experiment& before,
                  const std::vector<JournalRecord>& journal) {
    const Outline& outline = controller.outline();
    const Steering start = controller.status().steering;
    Steering steering = start;
    for (const JournalRecord& record : journal) {
        try {
            if (record.kind == JournalRecord::Kind::Applied && record.byHand) {
                steering = apply(steering, outline, record.command);
            }
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): what it named has gone.
        }
    }
    steering = withChangedKeys(steering, before, controller.experiment(), outline);
    for (const Command& command : commandsBetween(start, steering, outline)) {
        controller.send(command);
    }
}

QString fileName(const fs::path& path) {
    return qtPath(path.has_filename() ? path.filename() : path.parent_path().filename());
}

std::shared_ptr<RunHost> hostOf(std::unique_ptr<Session> session, const RunOptions& settings) {
    return std::make_shared<RunHost>(makeTrainer, std::move(session), settings.cpu);
}

} // namespace

Opener::Opener(Controller& controller, fs::path runsFolder, CpuSettings cpu)
    : m_controller(controller),
      m_runsFolder(runsFolder.empty() ? standardRunsFolder() : std::move(runsFolder)),
      m_cpu(std::move(cpu)) {}

std::function<fs::path(std::string_view)> Opener::placer(const OpenOptions& options) const {
    return [chosen = options.folder, runs = m_runsFolder](std::string_view name) {
        return chosen.empty() ? freshRunFolder(runs, name) : chosen;
    };
}

void Opener::begin(const Opening& opening) {
    if (m_job) {
        m_job->cancel();
    }
    m_trainsOnceOpen = opening.options.start;
    m_unopened = opening.source.file;
    using Made = std::variant<std::shared_ptr<RunHost>, Error>;
    const auto make = [host = opening.host, cpu = m_cpu, paths = opening.options.dataPaths,
                       asks = opening.options.weightsRefused !=
                              nullptr](const Progress& progress) -> Made {
        try {
            return host({cpu, paths, progress});
        } catch (const SeenByWeights& error) {
            if (!asks) {
                throw;
            }
            return Error(error);
        }
    };
    m_job =
        m_controller.tasks().run(opening.text, opening.failure, make, [this, opening](Made made) {
            m_unopened.clear();
            if (const Error* refusal = std::get_if<Error>(&made)) {
                emit m_controller.trainingChanged();
                opening.options.weightsRefused(*refusal);
                return;
            }
            std::shared_ptr<RunHost> host = std::get<0>(std::move(made));
            if (!opening.options.folder.empty()) {
                host->keep();
            }
            m_source = opening.source;
            const double pace = m_controller.state().writtenElsewhere ? 0 : m_controller.pace();
            m_controller.replaceRun(std::move(host), opening.holdSchedule,
                                    [this, opening, pace, name = m_controller.experiment().name] {
                                        settleIn(opening, name, pace);
                                    });
        });
    emit m_controller.trainingChanged();
}

void Opener::settleIn(const Opening& opening, const std::string& nameBefore, double paceBefore) {
    if (opening.then) {
        opening.then();
    }
    const bool outlived =
        m_suggestedPace == paceBefore && m_controller.experiment().name != nameBefore;
    if (opening.options.pace || outlived) {
        m_suggestedPace = opening.options.pace;
    }
    if (!m_controller.state().writtenElsewhere) {
        m_controller.setPace(opening.options.pace.value_or(outlived ? 0 : paceBefore));
    }
    if (m_trainsOnceOpen) {
        m_controller.setTraining(true);
    }
}

void Opener::create(const QString& name, const std::function<Experiment()>& read,
                    const OpenOptions& options, Source source) {
    const bool keeps = options.keepWeights && m_controller.hasRun();
    const std::shared_ptr<const RunFacts> before = keeps ? m_controller.sharedRun() : nullptr;
    source.experimentAlone = !keeps;
    const auto host = [read, before, step = options.weightsStep, ask = m_controller.asker(),
                       place = placer(options)](const RunOptions& settings) {
        const Experiment experiment = read();
        KeptWeights kept;
        if (before) {
            TrainedModel model = trainedModel(makeTrainer, securedMoment(ask, before->folder, step),
                                              {settings.cpu, {}, settings.progress, before->data});
            kept.tensors = std::move(model.weights);
            if (!model.data.empty()) {
                kept.split = splitOf(model.experiment.document, model.data, model.step);
            }
        }
        return hostOf(Session::create(makeTrainer, experiment, place(experiment.name), settings,
                                      before ? &kept : nullptr),
                      settings);
    };
    Opening opening{tr("Opening %1").arg(name), tr("%1 could not be opened").arg(name), host,
                    options, std::move(source)};
    if (!keeps) {
        begin(opening);
        return;
    }
    // The journal has every click once this has been answered.
    m_controller.pauseOwnRun();
    m_controller.ask({}, opening.failure, [this, opening, before](const Reply&) mutable {
        opening.then = [this, before, journal = m_controller.journal()] {
            repeatClicks(m_controller, before->experiment, journal);
            emit m_controller.notice(keptText(m_controller.outline(), before->outline));
        };
        begin(opening);
    });
}

void Opener::branch(const QString& text, std::int64_t step, bool holdSchedule,
                    std::function<void()> then) {
    const QString failure = tr("The new run could not be made");
    if (const QString why = m_controller.whyNoEngine(); !why.isEmpty()) {
        emit m_controller.failed(failure, why);
        return;
    }
    const auto host = [step, place = placer({}),
                       from = m_controller.sharedRun()](RunOptions settings) {
        settings.data = from->data;
        return hostOf(Session::branch(makeTrainer, from->folder, step, place(from->experiment.name),
                                      settings),
                      settings);
    };
    const Opening opening{
        text,         failure,        host, {}, {m_source.file, m_source.exampleText},
        holdSchedule, std::move(then)};
    // The branch reads the folder, which has every step once this has been answered.
    m_controller.pauseOwnRun();
    m_controller.ask({}, failure, [this, opening](const Reply&) { begin(opening); });
}

void Opener::open(const fs::path& path, const OpenOptions& options) {
    const QString name = fileName(path);
    const PathKind kind = kindOfPath(path);
    if (kind == PathKind::Experiment) {
        create(name, [path] { return loadExperiment(path); }, options, {fs::absolute(path)});
        return;
    }
    if (std::error_code ignored;
        m_controller.canSteer() && equivalent(path, m_controller.folder(), ignored)) {
        emit m_controller.notice(tr("That run is open already"));
        return;
    }
    const auto host = [place = placer(options), path, kind](const RunOptions& settings) {
        if (kind == PathKind::Checkpoint) {
            return hostOf(
                Session::fromCheckpoint(makeTrainer, path, place(path.stem().string()), settings),
                settings);
        }
        // Only a resume stores where the data has moved to.
        return settings.dataPaths.empty()
                   ? std::make_shared<RunHost>(makeTrainer, path, settings)
                   : hostOf(Session::resume(makeTrainer, path, settings), settings);
    };
    const auto tell = [this, kind, unused = options.folder] {
        if (kind == PathKind::Run && !unused.empty()) {
            emit m_controller.warned(tr("This run goes on in its own folder, and %1 was not made. "
                                        "For a copy there, use \"thaw branch\"")
                                         .arg(shortPath(unused)));
        }
    };
    begin({tr("Opening %1").arg(name),
           tr("%1 could not be opened").arg(name),
           host,
           options,
           {},
           false,
           tell});
}

void Opener::openExperiment(const Experiment& experiment, const OpenOptions& options) {
    std::error_code ignored;
    const bool saved = fs::is_regular_file(experiment.place.file, ignored);
    create(qt(experiment.name), [experiment] { return experiment; }, options,
           {saved ? fs::absolute(experiment.place.file) : fs::path()});
}

void Opener::openExample(const Example& example, const OpenOptions& options) {
    if (!example.available()) {
        emit m_controller.failed(
            tr("%1 needs its data").arg(qt(example.title)),
            tr("Install it with: sudo apt install %1").arg(qt(example.package)));
        return;
    }
    OpenOptions paced = options;
    paced.pace = example.pace;
    create(qt(example.title), [example] { return loadExample(example); }, paced,
           {{}, std::string(example.text)});
}

void Opener::branch(std::int64_t step) {
    const QString where = qt(grouped(step));
    branch(tr("Branching at step %1").arg(where), step, true, [this, where] {
        emit m_controller.notice(
            tr("This is a new run from step %1. The original is under Runs").arg(where));
    });
}

void Opener::rewindWithLowerRate(std::int64_t step) {
    const QString where = qt(grouped(step));
    const auto lower = [this, where, then = m_controller.status().steering.objectives] {
        constexpr double kFactor = 10;
        const Steering now = m_controller.status().steering;
        Steering lowered = now;
        for (std::size_t index = 0; index < then.size(); ++index) {
            double& rate = lowered.objectives[index].learningRate;
            rate = std::min(rate, numberText(then[index].learningRate / kFactor).toDouble());
        }
        for (const Command& command : commandsBetween(now, lowered, m_controller.outline())) {
            m_controller.send(command);
        }
        emit m_controller.notice(
            tr("Rewound to step %1 as a new run, with a lower rate").arg(where));
    };
    branch(tr("Rewinding to step %1").arg(where), step, false, lower);
}

void Opener::restart() {
    if (!m_source.experimentAlone) {
        branch(tr("Restarting"), m_controller.run().firstStep, false);
        return;
    }
    m_controller.pauseOwnRun();
    create(
        qt(m_controller.experiment().name), [before = m_controller.experiment()] { return before; },
        {}, m_source);
}

void Opener::closeRun() {
    if (m_job) {
        m_job->cancel();
    }
    m_controller.pauseOwnRun();
    m_controller.replaceRun(nullptr);
}

bool Opener::isOpening() const {
    return (m_job && m_job->busy()) || m_controller.isReplacing();
}

bool Opener::isWorking() const {
    return m_controller.tasks().count() > (m_job && m_job->busy() ? 1 : 0);
}

void Opener::setTrainsOnceOpen(bool trains) {
    m_trainsOnceOpen = trains;
    emit m_controller.trainingChanged();
}

} // namespace thaw
