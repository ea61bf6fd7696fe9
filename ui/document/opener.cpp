#include "core/base/text.h"
#include "core/engine/train/trainer.h"
#include "core/experiment/examples.h"
#include "core/record/run_folder.h"
#include "ui/document/controller_parts.h"
#include "ui/kit/text.h"

namespace thaw {
namespace {

void describeRun(OpenRun& run, const Session& session) {
    const RunSummary summary = summarizeRun(session.folder());
    run.experiment = session.backend().experiment();
    run.outline = session.backend().outline();
    run.data = session.backend().data();
    run.cpu = session.backend().cpu();
    run.folder = session.folder();
    run.name = summary.name;
    run.firstStep = summary.firstStep;
    run.access = session.access();
    run.whyReadOnly = session.whyReadOnly();
}

QString keptText(const Outline& outline, const TensorMap& weights) {
    const auto kept = std::ranges::count_if(outline.variables, [&](const auto& variable) {
        const auto found = weights.find(variable.name);
        return found != weights.end() && found->second.shape == variable.shape;
    });
    return Controller::tr("Kept the weights of %1 of %2")
        .arg(qt(grouped(kept)), countText(std::ssize(outline.variables), "variable"));
}

QString fileName(const std::filesystem::path& path) {
    return qtPath(path.has_filename() ? path.filename() : path.parent_path().filename());
}

} // namespace

std::function<std::filesystem::path(std::string_view)>
Controller::Parts::placer(const OpenOptions& options) const {
    return [chosen = options.folder, runs = runsFolder](std::string_view name) {
        return chosen.empty() ? freshRunFolder(runs, name) : chosen;
    };
}

void Controller::Parts::begin(Opening opening) {
    struct Result {
        std::shared_ptr<Session> session;
        OpenRun run;
    };
    const auto result = std::make_shared<Result>();
    const auto abandon = [this, result] {
        thread.post([session = std::move(result->session)] {
            try {
                if (session) {
                    session->discardIfUntouched();
                }
            } catch (const Error&) { // NOLINT(bugprone-empty-catch): an unused run stays behind.
            }
        });
    };
    tasks.cancel(openingTask);
    trainsOnceOpen = opening.options.start;
    openingTask =
        tasks.start({opening.text,
                     [this, result, opener = opening.opener,
                      paths = opening.options.dataPaths](const Progress& progress) {
                         result->session = opener(result->run, {cpu, paths, progress});
                         describeRun(result->run, *result->session);
                     },
                     [this, result, opening] {
                         adopt(opening, std::move(result->session), std::move(result->run));
                     },
                     [this, abandon, failure = opening.failure](const QString& cause) {
                         abandon();
                         emit self.failed(failure, cause);
                     },
                     abandon});
    emit self.trainingChanged();
}

void Controller::Parts::adopt(const Opening& opening, std::shared_ptr<Session> session,
                              OpenRun opened) {
    afterOpening.emplace_back(
        [this, options = opening.options, then = opening.then, name = run.experiment.name] {
            if (then) {
                then();
            }
            if (options.pace || (paceIsSuggested && run.experiment.name != name)) {
                self.setPace(options.pace.value_or(0));
                paceIsSuggested = options.pace.has_value();
            }
            self.setTraining(trainsOnceOpen);
        });
    TrainingThread::Adoption adoption{std::move(session), opening.options.folder.empty(),
                                      opening.holdSchedule};
    thread.cancelValidation();
    thread.post([this, next = std::move(adoption), described = std::move(opened)]() mutable {
        std::string trouble;
        try {
            thread.release();
        } catch (const std::exception& error) {
            trouble = error.what();
        }
        ++threadRun;
        TrainingThread::Report report = thread.adopt(std::move(next));
        if (!trouble.empty()) {
            report.warnings.push_back("The run before could not be saved in full: " + trouble);
        }
        mailbox.post([this, shown = std::move(described), first = std::move(report)]() mutable {
            const std::function<void()> then = std::move(afterOpening.front());
            afterOpening.pop_front();
            replaceRun(std::move(shown), std::move(first));
            then();
        });
    });
}

void Controller::Parts::create(const QString& name, std::function<Experiment(OpenRun&)> read,
                               const OpenOptions& options) {
    Opening opening{
        tr("Opening %1").arg(name), tr("%1 could not be opened").arg(name), {}, options};
    if (!options.keepWeights || !self.hasRun()) {
        opening.opener = [read, place = placer(options)](OpenRun& opened,
                                                         const RunOptions& settings) {
            const Experiment experiment = read(opened);
            opened.fromExperimentAlone = true;
            return Session::create(makeTrainer, experiment, place(experiment.name), settings);
        };
        begin(std::move(opening));
        return;
    }
    self.setTraining(false);
    self.withTrainer(
        &self,
        [](Trainer& trainer) {
            return std::pair(std::make_shared<TensorMap>(trainer.weights()),
                             splitOf(trainer.experiment().document, trainer.data()->info(),
                                     trainer.stepsDone()));
        },
        [this, opening, read, options](
            const std::pair<std::shared_ptr<TensorMap>, std::optional<KeptSplit>>& kept) mutable {
            opening.opener = [read, place = placer(options), kept](OpenRun& opened,
                                                                   const RunOptions& settings) {
                const Experiment experiment = read(opened);
                return Session::createAdopting(makeTrainer, experiment, *kept.first, kept.second,
                                               place(experiment.name), settings);
            };
            opening.then = [this, weights = kept.first] {
                emit self.notice(keptText(run.outline, *weights));
            };
            begin(std::move(opening));
        });
}

void Controller::Parts::branch(const QString& text, std::int64_t step, bool holdSchedule,
                               std::function<void()> then) {
    if (!self.hasRun()) {
        return;
    }
    Opening opening{text, tr("The new run could not be made")};
    opening.holdSchedule = holdSchedule;
    opening.then = std::move(then);
    opening.opener = [step, place = placer({}), from = run](OpenRun& opened,
                                                            const RunOptions& settings) {
        opened.sourceFile = from.sourceFile;
        opened.exampleText = from.exampleText;
        return Session::branch(makeTrainer, from.folder, step, place(from.experiment.name),
                               settings);
    };
    // The branch reads the folder, which has every step once the pause has been reported.
    self.setTraining(false);
    post([this](Session&) { thread.publish(); }, {&self, [this, opening] { begin(opening); }});
}

void Controller::open(const std::filesystem::path& path, const OpenOptions& options) {
    Parts& parts = *m_parts;
    const QString name = fileName(path);
    const PathKind kind = kindOfPath(path);
    if (kind == PathKind::Experiment) {
        const auto read = [path](OpenRun& opened) {
            Experiment experiment = loadExperiment(path);
            opened.sourceFile = std::filesystem::absolute(path);
            return experiment;
        };
        parts.create(name, read, options);
        return;
    }
    std::error_code ignored;
    if (canSteer() && std::filesystem::equivalent(path, folder(), ignored)) {
        emit notice(tr("That run is open already"));
        return;
    }
    parts.begin({tr("Opening %1").arg(name), tr("%1 could not be opened").arg(name),
                 [place = parts.placer(options), path, kind, options](OpenRun&,
                                                                      const RunOptions& settings) {
                     if (kind == PathKind::Checkpoint) {
                         return Session::fromCheckpoint(makeTrainer, path,
                                                        place(path.stem().string()), settings);
                     }
                     return options.dataPaths.empty()
                                ? Session::open(path, settings)
                                : Session::resume(makeTrainer, path, settings);
                 },
                 options, false,
                 [this, kind, unused = options.folder] {
                     if (kind == PathKind::Run && !unused.empty()) {
                         emit warned(tr("This run goes on in its own folder, and %1 was not made. "
                                        "For a copy there, use \"thaw branch\"")
                                         .arg(shortPath(unused)));
                     }
                 }});
}

void Controller::openExperiment(const Experiment& experiment, const OpenOptions& options) {
    const auto read = [experiment](OpenRun& opened) {
        std::error_code ignored;
        if (std::filesystem::is_regular_file(experiment.place.file, ignored)) {
            opened.sourceFile = std::filesystem::absolute(experiment.place.file);
        }
        return experiment;
    };
    m_parts->create(qt(experiment.name), read, options);
}

void Controller::openExample(const Example& example, const OpenOptions& options) {
    if (!example.available()) {
        emit failed(tr("%1 needs its data").arg(qt(example.title)),
                    tr("Install it with: sudo apt install %1").arg(qt(example.package)));
        return;
    }
    const auto read = [example](OpenRun& opened) {
        opened.exampleText = example.text;
        return loadExample(example);
    };
    OpenOptions paced = options;
    paced.pace = example.pace;
    m_parts->create(qt(example.title), read, paced);
}

void Controller::branch(std::int64_t step) {
    const QString where = qt(grouped(step));
    m_parts->branch(tr("Branching at step %1").arg(where), step, true, [this, where] {
        emit notice(tr("This is a new run from step %1. The original is under Runs").arg(where));
    });
}

void Controller::rewindWithLowerRate(std::int64_t step) {
    const QString where = qt(grouped(step));
    const auto lower = [this, where, then = status().steering.objectives] {
        constexpr double kFactor = 10;
        for (std::size_t index = 0; index < then.size(); ++index) {
            const double rate = numberText(then[index].learningRate / kFactor).toDouble();
            if (rate < status().steering.objectives[index].learningRate) {
                send(Command(
                    "learning_rate", rate,
                    {{"objective", then.size() > 1 ? outline().objectives[index].name : ""}}));
            }
        }
        emit notice(tr("Rewound to step %1 as a new run, with a lower rate").arg(where));
    };
    m_parts->branch(tr("Rewinding to step %1").arg(where), step, false, lower);
}

void Controller::restart() {
    if (!run().fromExperimentAlone) {
        m_parts->branch(tr("Restarting"), run().firstStep, false);
        return;
    }
    setTraining(false);
    const auto read = [before = run()](OpenRun& opened) {
        opened.sourceFile = before.sourceFile;
        opened.exampleText = before.exampleText;
        return before.experiment;
    };
    m_parts->create(qt(experiment().name), read, {});
}

bool Controller::isOpening() const {
    return m_parts->tasks.isUnderWay(m_parts->openingTask) || !m_parts->afterOpening.empty();
}

bool Controller::trainsOnceOpen() const {
    return isOpening() && m_parts->trainsOnceOpen;
}

void Controller::setTrainsOnceOpen(bool trains) {
    m_parts->trainsOnceOpen = trains;
    emit trainingChanged();
}

void Controller::closeRun() {
    Parts& parts = *m_parts;
    parts.tasks.cancel(parts.openingTask);
    setTraining(false);
    parts.thread.cancelValidation();
    parts.thread.post([&parts] {
        try {
            parts.thread.release();
            ++parts.threadRun;
            parts.mailbox.post([&parts] { parts.replaceRun({}, {}); });
        } catch (const std::exception& error) {
            parts.mailbox.post([&parts, message = std::string(error.what())] {
                emit parts.self.closeFailed(qt(message));
            });
        }
    });
}

} // namespace thaw
