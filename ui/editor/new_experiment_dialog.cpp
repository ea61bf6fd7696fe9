#include "ui/editor/new_experiment_dialog.h"

#include "core/formats/array_file.h"
#include "ui/editor/card_frame.h"
#include "ui/editor/wizard/data_preview.h"
#include "ui/editor/wizard/questions.h"
#include "ui/editor/wizard/recipe_form.h"
#include "ui/editor/wizard/recipe_text.h"
#include "ui/editor/wizard/thumbnails.h"
#include "ui/kit/banner.h"
#include "ui/kit/question.h"
#include "ui/kit/text.h"
#include "ui/kit/widgets.h"

#include <QDropEvent>
#include <QFileDialog>
#include <QLineEdit>
#include <QMimeData>
#include <QPushButton>
#include <QStandardPaths>

#include <variant>

namespace thaw {

namespace {

/// Beside the data if that can be written, under a name that is not taken.
QString freeFileBeside(const DataOffer& offer) {
    const QFileInfo source(qtPath(offer.source));
    QDir folder = source.dir();
    if (offer.items.empty() || !QFileInfo(folder.path()).isWritable() ||
        folder.path().startsWith("/usr/")) {
        folder.setPath(QStandardPaths::writableLocation(QStandardPaths::DocumentsLocation));
        folder = folder.exists() ? folder : QDir::home();
    }
    // A data set of several files goes by its folder, and not by "x_train".
    const bool several = offer.kind == DataOffer::Kind::Arrays &&
                         offer.items.front().file != offer.items.back().file;
    const QString name = several ? source.dir().dirName() : source.baseName();
    const QString stem = name.isEmpty() || name.startsWith('.') ? "experiment" : name;
    QString file = folder.filePath(stem + ".toml");
    for (int number = 2; QFileInfo::exists(file); ++number) {
        file = folder.filePath(stem + '-' + QString::number(number) + ".toml");
    }
    return file;
}

/// What `work` gives, or the question that keeps it from that.
template <typename Work>
auto resultOrQuestion(Work work) {
    return [work](const Progress& progress) -> std::variant<decltype(work(progress)), Undecided> {
        try {
            return work(progress);
        } catch (const Undecided& question) {
            return question;
        }
    };
}

bool holdsAnArray(const std::filesystem::path& file) {
    try {
        return isArrayFile(file);
    } catch (const Error&) {
        return false; // Picking it alone tells why.
    }
}

} // namespace

NewExperimentDialog::NewExperimentDialog(QWidget* parent)
    : QDialog(parent), m_preview(new DataPreview), m_form(new RecipeForm(m_offer)),
      m_source(new ElidedLabel), m_message(new Banner), m_questions(new Questions),
      m_destination(new QLineEdit) {
    setWindowTitle("New Experiment");
    setAcceptDrops(true);
    m_message->setObjectName("verdict");
    m_form->setFixedWidth(24 * fontMetrics().height());
    auto* middle = new QHBoxLayout;
    auto* layout = new QVBoxLayout(this);
    layout->setSpacing(8);
    layout->addLayout(makeSourceRow());
    layout->addLayout(middle, 1);
    middle->addWidget(new CardFrame(m_preview), 1);
    middle->addWidget(new CardFrame(m_form, 12));
    layout->addWidget(m_message);
    layout->addWidget(m_questions);
    layout->addLayout(makeFinishRow());
    resize(1000, 580);

    connect(m_form, &RecipeForm::changed, this, &NewExperimentDialog::review);
    connect(m_questions, &Questions::answered, this, [this] { readData(true); });
    connect(m_destination, &QLineEdit::textChanged, this, &NewExperimentDialog::review);
    connect(m_form, &RecipeForm::importRequested, this, [this] {
        const QString picked = QFileDialog::getOpenFileName(
            this, "Pick a Model", qtPath(m_offer.source.parent_path()), "ONNX models (*.onnx)");
        if (!picked.isEmpty()) {
            pickModel(toPath(picked));
        }
    });
    for (Job* job : {&m_dataJob, &m_modelJob, &m_writeJob}) {
        connect(job, &Job::progressed, this, [this](const QString& task, int percent) {
            m_message->say(Banner::Tone::Plain, task + QString("… %1%").arg(percent));
        });
    }
    review();
}

QPushButton* NewExperimentDialog::makeButton(const char* name, const QString& text,
                                             const QString& tip) {
    auto* button = new QPushButton(text, this);
    button->setObjectName(name);
    button->setToolTip(tip);
    button->setAutoDefault(false);
    return button;
}

QBoxLayout* NewExperimentDialog::makeSourceRow() {
    QPushButton* files = makeButton(
        "pickFiles", "Table or array &file…",
        "A table or workbook, a .npz archive, or one of the .npy or IDX files of a data set");
    QPushButton* folder = makeButton(
        "pickFolder", "&Image or sound folder…",
        "With a subfolder for each class, or with partners: images and masks, noisy and clean");
    QPushButton* blank = makeButton(
        "blank", "&Blank", "Start from a small experiment without data of your own, and edit that");
    connect(blank, &QPushButton::clicked, this, &NewExperimentDialog::startBlank);
    connect(files, &QPushButton::clicked, this, [this] {
        const std::filesystem::path picked = toPath(
            QFileDialog::getOpenFileName(this, "Pick Data", qtPath(m_offer.source.parent_path()),
                                         "Tables and arrays (*.csv *.tsv *.tab *.txt *.data *.xlsx "
                                         "*.ods *.npy *.npz *.gz *.idx *ubyte);;"
                                         "All files (*)"));
        // An array that is alone waits for its other half.
        const bool half =
            m_offer.kind == DataOffer::Kind::Arrays &&
            std::ranges::count(m_offer.items, false, &DataOffer::Item::validates) == 1 &&
            picked != m_offer.source && holdsAnArray(picked);
        if (!picked.empty()) {
            pickData(half ? std::vector{m_offer.source, picked} : std::vector{picked});
        }
    });
    connect(folder, &QPushButton::clicked, this, [this] {
        const QString picked = QFileDialog::getExistingDirectory(
            this, "Pick a Folder of Images or Sounds", qtPath(m_offer.source.parent_path()));
        // So does a folder without classes or partners.
        const bool half = m_offer.kind == DataOffer::Kind::Folders && m_offer.items.size() == 1 &&
                          toPath(picked) != m_offer.source;
        if (!picked.isEmpty()) {
            pickData(half ? std::vector{m_offer.source, toPath(picked)}
                          : std::vector{toPath(picked)});
        }
    });
    files->setFocus();
    auto* row = new QHBoxLayout;
    row->addWidget(files);
    row->addWidget(folder);
    row->addSpacing(6);
    row->addWidget(m_source, 1);
    row->addWidget(blank);
    return row;
}

QBoxLayout* NewExperimentDialog::makeFinishRow() {
    QLabel* caption = mutedLabel("Sa&ve as");
    caption->setBuddy(m_destination);
    m_destination->setObjectName("destination");
    m_destination->setToolTip("The experiment is a plain text file, which you can edit");
    QPushButton* browse = makeButton("browse", "Browse…", "Choose where the file goes");
    QPushButton* cancel = makeButton("cancel", "Cancel", "Write nothing");
    m_create = makeButton("create", "&Create", "Write the file and open it, paused");
    m_start = makeButton("train", "&Train", "Write the file and start training");
    m_start->setDefault(true);
    makePrimary(m_start);
    connect(browse, &QPushButton::clicked, this, [this] {
        const QString picked = QFileDialog::getSaveFileName(
            this, "Save Experiment", m_destination->text(), "Experiments (*.toml)", nullptr,
            QFileDialog::DontConfirmOverwrite);
        if (!picked.isEmpty()) {
            m_destination->setText(picked);
            m_destination->setModified(true);
        }
    });
    connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
    connect(m_create, &QPushButton::clicked, this, [this] { finish(false); });
    connect(m_start, &QPushButton::clicked, this, [this] { finish(true); });
    auto* row = new QHBoxLayout;
    row->addWidget(caption);
    row->addWidget(m_destination, 1);
    row->addWidget(browse);
    row->addSpacing(24);
    for (QPushButton* button : {cancel, m_create, m_start}) {
        row->addWidget(button);
    }
    return row;
}

void NewExperimentDialog::pickData(const std::vector<std::filesystem::path>& paths) {
    if (paths.empty()) {
        return;
    }
    m_picked = paths;
    m_offerIsOfPicked = false;
    m_questions->clear();
    m_writeJob.cancel();
    m_dataJob.start([file = paths[0]](const Progress&) { return sheetQuestion(file); },
                    [this](const std::optional<Undecided>& question) {
                        if (question) {
                            m_questions->ask(*question, 0);
                        }
                        readData(false);
                    },
                    [this](const Error& error) { showProblem(error); });
    review();
}

void NewExperimentDialog::readData(bool again) {
    m_writeJob.cancel();
    m_dataJob.start(
        resultOrQuestion(
            [paths = m_picked, keys = m_questions->answers()](const Progress& progress) {
                const DataOffer offer = offerData(paths, keys, progress);
                return std::pair(offer, thumbnailsOf(offer, progress));
            }),
        [this, again](auto result) {
            if (result.index() == 1) {
                askQuestion(std::get<1>(result));
                return;
            }
            const bool same = std::ranges::equal(m_offer.items, std::get<0>(result).first.items, {},
                                                 &DataOffer::Item::name, &DataOffer::Item::name);
            m_offer = std::move(std::get<0>(result).first);
            m_preview->showOffer(m_offer, std::move(std::get<0>(result).second));
            m_form->offerChanged(std::exchange(m_offerIsOfPicked, true) && again && same);
            m_source->setText(qtPath(m_offer.source.filename()) + ": " + qt(m_offer.summary));
            if (!m_destination->isModified()) {
                m_destination->setText(freeFileBeside(m_offer));
            }
        },
        [this, again](const Error& error) {
            showProblem(error);
            // What is shown was read with the answers before.
            m_create->setEnabled(m_create->isEnabled() && !again);
            m_start->setEnabled(m_create->isEnabled());
        });
    review();
}

void NewExperimentDialog::pickModel(const std::filesystem::path& onnxFile) {
    m_writeJob.cancel();
    m_modelJob.start(
        [onnxFile](const Progress& progress) {
            return std::make_shared<const ImportedModel>(convertOnnx(onnxFile, progress));
        },
        [this, onnxFile](std::shared_ptr<const ImportedModel> model) {
            m_form->setImported(std::move(model), qtPath(onnxFile.filename()));
        },
        [this](const Error& error) { showProblem(error); });
    review();
}

std::filesystem::path NewExperimentDialog::destination() const {
    QString text = m_destination->text().trimmed();
    text = text.startsWith("~/") ? QDir::homePath() + text.mid(1) : text;
    return (m_offer.source.parent_path() / toPath(text.endsWith(".toml") ? text : text + ".toml"))
        .lexically_normal();
}

void NewExperimentDialog::review() {
    const Recipe& recipe = m_form->recipe();
    bool ready = false;
    m_preview->markColumns(recipe.inputs, recipe.target);
    m_form->setEnabled(!m_offer.items.empty() && !m_writeJob.busy());
    if (m_dataJob.busy() || m_modelJob.busy() || m_writeJob.busy()) {
        m_message->say(Banner::Tone::Plain, "Reading…");
    } else if (m_offer.items.empty()) {
        m_message->say(Banner::Tone::Plain, "Start by picking the data.");
    } else if (m_destination->text().trimmed().isEmpty()) {
        m_message->say(Banner::Tone::Warning, "Say where to save the experiment.");
    } else {
        try {
            const Value document = composeExperiment(m_offer, recipe, destination());
            const Names warnings =
                recipe.model == Recipe::Model::Imported ? recipe.imported->warnings : Names();
            m_message->say(warnings.empty() ? Banner::Tone::Good : Banner::Tone::Warning,
                           recipeText(m_offer, recipe, document) + ' ' +
                               qtList(warnings).join(' '));
            ready = true;
        } catch (const Error& error) {
            const QString text = qt(error.what());
            m_message->say(Banner::Tone::Warning, text.endsWith('.') ? text : text + '.');
        }
    }
    m_create->setEnabled(ready);
    m_start->setEnabled(ready);
}

void NewExperimentDialog::showProblem(const Error& error) {
    review();
    // A file that was never written is no place to look.
    const bool own = error.place().line > 0 && error.place().file == destination().string();
    m_message->say(
        Banner::Tone::Danger,
        qt(own ? Error({{}, 0, error.place().within}, error.cause()).what() : error.what()));
}

void NewExperimentDialog::askQuestion(const Undecided& question) {
    review();
    m_create->setEnabled(false);
    m_start->setEnabled(false);
    // The rest of the cause is for those who write the keys by hand.
    const std::string& cause = question.cause();
    const Place place{std::filesystem::path(question.place().file).filename(), 0,
                      question.place().within};
    m_message->say(Banner::Tone::Warning,
                   qt(Error(place, cause.substr(0, cause.rfind("; "))).what()) +
                       ". Say below how to read it.");
    m_questions->ask(question);
}

void NewExperimentDialog::startBlank() {
    const QString picked = QFileDialog::getSaveFileName(this, "Save Experiment", freeFileBeside({}),
                                                        "Experiments (*.toml)", nullptr,
                                                        QFileDialog::DontConfirmOverwrite);
    if (!picked.isEmpty()) {
        m_dataJob.cancel();
        m_offer = {};
        m_form->offerChanged();
        m_destination->setText(picked);
        finish(false);
    }
}

void NewExperimentDialog::finish(bool train) {
    const std::filesystem::path file = destination();
    const Recipe recipe = m_form->recipe();
    if (QFileInfo::exists(qtPath(file)) &&
        ask(this, "Replace File", shortPath(file) + " exists. Replace it?", {"Replace"}) != 0) {
        return;
    }
    m_writeJob.start(
        resultOrQuestion([offer = m_offer, recipe, file](const Progress& progress) {
            writeExperiment(offer, recipe, file, progress);
            return std::monostate();
        }),
        [this, file, train](const std::variant<std::monostate, Undecided>& result) {
            if (const auto* question = std::get_if<Undecided>(&result)) {
                askQuestion(*question);
                return;
            }
            m_file = file;
            m_train = train;
            accept();
        },
        [this](const Error& error) { showProblem(error); });
    review();
}

void NewExperimentDialog::reject() {
    for (Job* job : {&m_dataJob, &m_modelJob, &m_writeJob}) {
        job->cancel();
    }
    QDialog::reject();
}

void NewExperimentDialog::dragEnterEvent(QDragEnterEvent* event) {
    if (std::ranges::any_of(event->mimeData()->urls(), &QUrl::isLocalFile)) {
        event->acceptProposedAction();
    }
}

void NewExperimentDialog::dropEvent(QDropEvent* event) {
    std::vector<std::filesystem::path> paths;
    for (const QUrl& url : event->mimeData()->urls()) {
        if (url.toLocalFile().endsWith(".onnx", Qt::CaseInsensitive)) {
            pickModel(toPath(url.toLocalFile()));
        } else if (url.isLocalFile()) {
            paths.push_back(toPath(url.toLocalFile()));
        }
    }
    pickData(paths);
}

} // namespace thaw
