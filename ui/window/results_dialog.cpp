#include "ui/window/results_dialog.h"

#include "core/base/text.h"
#include "core/data/answer_files.h"
#include "core/data/data.h"
#include "core/engine/train/make_trainer.h"
#include "core/engine/train/run_assessment.h"
#include "core/experiment/paths.h"
#include "core/record/readers.h"
#include "core/record/safe_output.h"
#include "ui/document/controller.h"
#include "ui/editor/card_frame.h"
#include "ui/kit/banner.h"
#include "ui/kit/text.h"
#include "ui/kit/widgets.h"
#include "ui/panels/weights_choice.h"
#include "ui/window/file_dialogs.h"
#include "ui/window/results_view.h"

#include <QDropEvent>
#include <QFormLayout>
#include <QMimeData>
#include <QPushButton>

namespace thaw {

namespace {

QPushButton* namedButton(const char* name, const QString& text, const QString& tip) {
    auto* button = new QPushButton(text);
    button->setObjectName(name);
    button->setToolTip(tip);
    button->setAutoDefault(false);
    return button;
}

} // namespace

ResultsDialog::ResultsDialog(Controller& controller, Purpose purpose, QWidget* parent)
    : QDialog(parent), m_controller(controller), m_purpose(purpose),
      m_view(new ResultsView(purpose == Purpose::Predicting
                                 ? tr("Drop a file or a folder here to see the model's answers")
                                 : tr("Drop a test set here to judge the model on it"))),
      m_weights(new WeightsChoice(controller)), m_message(new Banner),
      m_save(namedButton("save", tr("&Save…"), tr("Write the results"))) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(purpose == Purpose::Predicting ? tr("Predict") : tr("Evaluate"));
    setAcceptDrops(true);
    m_message->setObjectName("verdict");
    QPushButton* close = namedButton("close", tr("Close"), tr("Back to the run"));
    makePrimary(m_save);
    auto* form = new QFormLayout;
    addSlots(*form);
    auto* buttons = new QHBoxLayout;
    buttons->addWidget(m_message, 1);
    buttons->addWidget(m_weights);
    buttons->addWidget(close);
    buttons->addWidget(m_save);
    auto* layout = new QVBoxLayout(this);
    layout->setSpacing(8);
    layout->addLayout(form);
    layout->addWidget(new CardFrame(m_view), 1);
    layout->addLayout(buttons);
    resize(860, 600);

    connect(close, &QPushButton::clicked, this, &QDialog::reject);
    connect(m_save, &QPushButton::clicked, this, &ResultsDialog::save);
    connect(m_weights, &WeightsChoice::stepChanged, this, &ResultsDialog::start);
    connect(&controller, &Controller::runChanged, this, &QDialog::reject);
    connect(this, &QDialog::finished, &m_job, &Job::cancel);
    connect(&m_job, &Job::progressed, this, [this](const QString& task, int percent) {
        m_message->say(Banner::Tone::Plain, task + QString("… %1%").arg(percent));
    });
    start();
}

void ResultsDialog::addSlots(QFormLayout& form) {
    const Experiment& experiment = m_controller.experiment();
    const Names read = inputFields(experiment);
    Names sources;
    for (const FieldSpec& field : experiment.data.train) {
        const Value* path = pathOfField(field.source);
        if (m_purpose == Purpose::Predicting ? std::ranges::count(read, field.name) == 0
                                             : field.source.find("labels_of") != nullptr) {
            continue;
        }
        const std::string source = path != nullptr ? path->asString() : field.name;
        const auto slot =
            static_cast<std::size_t>(std::ranges::find(sources, source) - sources.begin());
        if (slot == sources.size()) {
            sources.push_back(source);
            m_slots.push_back({.shown = new ElidedLabel});
        }
        m_slots[slot].fields.push_back(field.name);
    }
    for (std::size_t slot = 0; slot < m_slots.size(); ++slot) {
        QPushButton* file =
            namedButton("pickFile", tr("File…"), tr("A table, an array, an image or a sound"));
        QPushButton* folder = namedButton("pickFolder", tr("Folder…"), tr("Of images or sounds"));
        const auto take = [this, slot](const std::filesystem::path& path) { fill(slot, path); };
        connect(file, &QPushButton::clicked, this,
                [this, take] { askForFile(this, windowTitle(), {}, take); });
        connect(folder, &QPushButton::clicked, this,
                [this, take] { askForFolder(this, windowTitle(), {}, take); });
        auto* row = new QHBoxLayout;
        row->addWidget(file);
        row->addWidget(folder);
        row->addWidget(m_slots[slot].shown, 1);
        form.addRow(mutedLabel(qt(listNames(m_slots[slot].fields, 3))), row);
    }
}

void ResultsDialog::give(const std::filesystem::path& path) {
    if (!m_slots.empty()) {
        fill(m_nextSlot, path);
    }
}

void ResultsDialog::fill(std::size_t slot, const std::filesystem::path& path) {
    m_slots[slot].path = path;
    m_slots[slot].shown->setText(shortPath(path));
    m_nextSlot = (slot + 1) % m_slots.size();
    start();
}

std::vector<GivenInput> ResultsDialog::inputs() const {
    std::vector<GivenInput> given;
    for (const Slot& slot : m_slots) {
        for (const std::string& field : slot.path.empty() ? Names() : slot.fields) {
            given.push_back({field, slot.path});
        }
    }
    return given;
}

void ResultsDialog::start() {
    m_job.cancel();
    m_save->setEnabled(false);
    m_view->clear();
    const Data& own = *m_controller.run().data;
    const bool validating = m_purpose == Purpose::Evaluating && inputs().empty() && own.loaded() &&
                            !own.info().empty() && own.info()[0].validationCount > 0;
    const auto open =
        std::ranges::find_if(m_slots, [](const Slot& slot) { return slot.path.empty(); });
    if (open != m_slots.end() && !validating) {
        m_message->say(Banner::Tone::Plain,
                       tr("Pick the examples for %1.").arg(qt(listNames(open->fields, 3))));
        return;
    }
    m_message->say(Banner::Tone::Plain, tr("Reading…"));
    m_purpose == Purpose::Predicting ? predict() : evaluate();
}

void ResultsDialog::predict() {
    m_job.start(
        [ask = m_controller.asker(), run = m_controller.sharedRun(), step = m_weights->step(),
         given = inputs()](const Progress& progress) {
            TrainedModel model = trainedModel(makeTrainer, securedMoment(ask, run->folder, step),
                                              {{run->cpu.threads}, {}, progress, run->data});
            Answers answers = answer({model.experiment, model.data, std::move(model.weights)},
                                     given, "", run->cpu, progress, Purpose::MakingFiles);
            std::ranges::copy(model.warnings, std::back_inserter(answers.warnings));
            return std::pair(model.step, std::make_shared<const Answers>(std::move(answers)));
        },
        [this](const auto& result) {
            m_answers = result.second;
            m_view->showAnswers(m_answers);
            finish(countText(std::ssize(m_answers->examples), "answer"), result.first,
                   m_answers->warnings);
        },
        [this](const Error& error) { m_message->say(Banner::Tone::Danger, qt(error.what())); });
}

void ResultsDialog::evaluate() {
    m_job.start(
        [ask = m_controller.asker(), run = m_controller.sharedRun(), step = m_weights->step(),
         given = inputs()](const Progress& progress) {
            return assessRun(securedMoment(ask, run->folder, step), given,
                             {run->cpu, {}, progress, run->data});
        },
        [this](RunAssessment judged) {
            m_assessment = std::make_shared<const Assessment>(std::move(judged.assessment));
            m_view->showAssessment(*m_assessment);
            std::ranges::copy(judged.notes, std::back_inserter(judged.warnings));
            finish(countText(m_assessment->examples,
                             inputs().empty() ? "validation example" : "example"),
                   judged.step, judged.warnings);
        },
        [this](const Error& error) { m_message->say(Banner::Tone::Danger, qt(error.what())); });
}

void ResultsDialog::finish(const QString& what, std::int64_t step, const Names& warnings) {
    QStringList sentences{tr("%1, with the weights of step %2.").arg(what, qt(grouped(step)))};
    if (const std::optional<BestStep>& best = m_controller.state().best;
        !m_weights->step() && !worseAtEnd(best, step).empty()) {
        sentences << tr("The best step did clearly better.");
    }
    for (const std::string& warning : warnings) {
        sentences << sentence(qt(warning));
    }
    m_message->say(warnings.empty() ? Banner::Tone::Good : Banner::Tone::Warning,
                   sentences.join(' '));
    m_save->setEnabled(true);
}

void ResultsDialog::save() {
    const QString stem = qtPath(m_controller.folder().filename());
    const auto take = [this](const std::filesystem::path& file) { write(file); };
    if (m_purpose == Purpose::Predicting && m_answers->form != Answers::Form::Numbers) {
        askForFolder(this, tr("Where a new folder of answers goes"), {},
                     [this](const std::filesystem::path& folder) {
                         write(unusedPath(folder / "answers", ""));
                     });
    } else {
        askWhereToSave(
            this, tr("Save the results"),
            stem + (m_purpose == Purpose::Predicting ? "-answers.csv" : "-evaluation.csv"), take);
    }
}

void ResultsDialog::write(const std::filesystem::path& file) {
    m_job.start(
        [file, run = m_controller.folder(), given = inputs(), answers = m_answers,
         assessment = m_assessment](const Progress&) {
            Paths read = pathsReadByRun(run);
            std::ranges::transform(given, std::back_inserter(read), &GivenInput::file);
            const bool files = answers && answers->form != Answers::Form::Numbers;
            requireSafeAnswers(file, read, files);
            const Readers readers = readersAllowed(read, file);
            if (!assessment) {
                files ? writeAnswerFiles(file, *answers, readers)
                      : writeAnswers(file, *answers, readers);
                return tr("Saved as %1.").arg(shortPath(file));
            }
            requireEnding(file, ".csv");
            writeAssessment(file, *assessment, readers);
            if (!hasClassifier(*assessment)) {
                return tr("Saved as %1.").arg(shortPath(file));
            }
            const std::filesystem::path matrix =
                unusedPath(file.parent_path() / (file.stem().string() + "-confusion"), ".csv");
            writeConfusion(matrix, *assessment, readers);
            return tr("Saved as %1, with the confusion matrix in %2.")
                .arg(shortPath(file), qtPath(matrix.filename()));
        },
        [this](const QString& done) { m_message->say(Banner::Tone::Good, done); },
        [this](const Error& error) { m_message->say(Banner::Tone::Danger, qt(error.what())); });
}

void ResultsDialog::dragEnterEvent(QDragEnterEvent* event) {
    if (std::ranges::any_of(event->mimeData()->urls(), &QUrl::isLocalFile)) {
        event->acceptProposedAction();
    }
}

void ResultsDialog::dropEvent(QDropEvent* event) {
    for (const QUrl& url : event->mimeData()->urls()) {
        if (url.isLocalFile()) {
            give(toPath(url.toLocalFile()));
        }
    }
}

} // namespace thaw
