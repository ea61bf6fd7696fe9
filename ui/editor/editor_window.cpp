#include "ui/editor/editor_window.h"

#include "core/data/data.h"
#include "ui/document/controller.h"
#include "ui/editor/card_frame.h"
#include "ui/editor/shape_tree.h"
#include "ui/editor/text/moved_paths.h"
#include "ui/editor/text/toml_edit.h"
#include "ui/kit/banner.h"
#include "ui/kit/question.h"
#include "ui/kit/text.h"
#include "ui/kit/widgets.h"
#include "ui/models/layer_tree.h"
#include "ui/panels/weights_choice.h"

#include <QCloseEvent>
#include <QFileDialog>
#include <QLineEdit>
#include <QPushButton>
#include <QShortcut>
#include <QSplitter>
#include <QStandardPaths>

namespace thaw {

namespace {

constexpr const char* kStandingHint = "Ctrl+Space lists what can be written here.";

} // namespace

ExperimentEditor::ExperimentEditor(Controller& controller, QWidget* parent)
    : QWidget(parent, Qt::Window), m_controller(controller), m_text(new TomlEdit),
      m_tree(new ShapeTree), m_search(new QLineEdit), m_where(new ElidedLabel),
      m_hint(new ElidedLabel), m_conflict(new Banner), m_verdict(new Banner),
      m_reload(
          m_conflict->addButton("Load it", "Undo brings your version back", [this] { reload(); })),
      m_goToFault(
          m_verdict->addButton("Go to line", "Move to the error (F8)", [this] { goToFault(); })),
      m_startFresh(m_verdict->addButton("Start with fresh weights",
                                        "Start a new run that keeps none of this run's weights",
                                        [this] { apply(false); })),
      m_weights(new WeightsChoice(controller, this)) {
    m_startFresh->setObjectName("startFresh");
    m_startFresh->hide();
    m_conflict->setObjectName("conflict");
    m_verdict->setObjectName("verdict");
    m_hint->setObjectName("hint");
    m_hint->setForegroundRole(QPalette::PlaceholderText);
    m_where->setForegroundRole(QPalette::PlaceholderText);
    m_goToFault->setShortcut(Qt::Key_F8);
    auto* panes = new QSplitter;
    panes->addWidget(new CardFrame(m_text));
    panes->addWidget(new CardFrame(m_tree));
    panes->setChildrenCollapsible(false);
    panes->setStretchFactor(0, 1);
    panes->setSizes({780, 300});
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(10, 8, 10, 6);
    layout->setSpacing(6);
    layout->addLayout(makeBar());
    layout->addWidget(m_conflict);
    layout->addWidget(panes, 1);
    layout->addWidget(m_verdict);
    layout->addWidget(m_hint);
    m_conflict->hide();
    resize(1120, 660);
    connectParts();
}

QBoxLayout* ExperimentEditor::makeBar() {
    auto* bar = new QHBoxLayout;
    const auto add = [&](const char* name, const QString& text, const QString& tip,
                         const QKeySequence& keys, auto action) {
        auto* button = new QPushButton(text);
        button->setObjectName(name);
        button->setShortcut(keys);
        button->setToolTip(tip + " (" + keys.toString(QKeySequence::NativeText) + ")");
        connect(button, &QPushButton::clicked, this, action);
        bar->addWidget(button);
        return button;
    };
    m_apply = add("apply", "Apply", "Start a new run, which keeps the weights that still fit",
                  Qt::CTRL | Qt::Key_Return, [this] { apply(true); });
    makePrimary(m_apply);
    bar->addWidget(m_weights);
    add("save", "Save", "Save the file", Qt::CTRL | Qt::Key_S, &ExperimentEditor::save);
    add("saveAs", "Save as…", "Save a copy, and go on with that", Qt::CTRL | Qt::SHIFT | Qt::Key_S,
        &ExperimentEditor::saveAs);
    bar->addSpacing(8);
    bar->addWidget(m_where, 1);
    m_search->setPlaceholderText("Find");
    m_search->setAccessibleName("Find");
    m_search->setToolTip(
        "Find text (Ctrl+F). Enter or F3 finds the next, Shift+F3 the one before.");
    m_search->setMaximumWidth(200);
    bar->addWidget(m_search);
    return bar;
}

void ExperimentEditor::connectParts() {
    connect(m_text, &TomlEdit::textChanged, this, &ExperimentEditor::textEdited);
    connect(m_text, &TomlEdit::modificationChanged, this, &ExperimentEditor::showTitle);
    connect(m_text, &TomlEdit::cursorPositionChanged, this, [this] {
        const QString hint = hintAt(m_text->text(), m_text->textCursor().position());
        m_hint->setText(hint.isEmpty() ? kStandingHint : hint);
    });
    connect(m_tree, &ShapeTree::lineChosen, m_text, &TomlEdit::goToLine);
    connect(&m_checker, &ExperimentChecker::passed, this, &ExperimentEditor::showOutline);
    connect(&m_checker, &ExperimentChecker::failed, this, &ExperimentEditor::showFault);
    connect(&m_checker, &ExperimentChecker::loading, this,
            [this](const QString& task, int percent) {
                m_verdict->say(Banner::Tone::Plain,
                               QString("%1… %2%").arg(task, QString::number(percent)));
            });
    connect(&m_file, &WatchedFile::changed, this, &ExperimentEditor::noticeChange);
    connect(&m_file, &WatchedFile::removed, this, [this] {
        if (isVisible()) {
            m_text->document()->setModified(true);
            m_reload->hide();
            m_conflict->say(Banner::Tone::Warning,
                            "The file has been moved or deleted. Save writes it again.");
        }
    });
    m_conflict->addButton("Close", "Go on with the text as it is here",
                          [this] { m_conflict->hide(); });
    connect(m_search, &QLineEdit::returnPressed, this, [this] { find(false); });
    connect(m_search, &QLineEdit::textEdited, this, [this] {
        QTextCursor cursor = m_text->textCursor();
        cursor.setPosition(cursor.selectionStart());
        m_text->setTextCursor(cursor);
        find(false);
    });
    const auto bind = [this](const QKeySequence& keys, auto action) {
        connect(new QShortcut(keys, this), &QShortcut::activated, this, action);
    };
    bind(Qt::CTRL | Qt::Key_F, [this] {
        m_search->setFocus();
        m_search->selectAll();
    });
    bind(Qt::Key_F3, [this] { find(false); });
    bind(Qt::SHIFT | Qt::Key_F3, [this] { find(true); });
    bind(Qt::Key_Escape, [this] { m_text->setFocus(); });
    bind(Qt::CTRL | Qt::Key_Slash, [this] { m_text->toggleComment(); });
    bind(Qt::CTRL | Qt::Key_W, [this] { close(); });
}

void ExperimentEditor::openCurrent() {
    if (m_controller.run().data == nullptr) {
        return;
    }
    // The run may change while a question waits for its answer.
    const RunFacts run = m_controller.run();
    const std::filesystem::path sourceFile = m_controller.opener().sourceFile();
    const std::string exampleText = m_controller.opener().exampleText();
    m_checker.remember(run.experiment.data, run.data->info());
    if (!sourceFile.empty() && QFileInfo::exists(qtPath(sourceFile))) {
        open(sourceFile);
        return;
    }
    if (m_origin != run.experiment.document) {
        if (!mayClose()) {
            return;
        }
        const bool example = !exampleText.empty();
        m_file.forget();
        m_origin = run.experiment.document;
        m_home = std::filesystem::absolute(example ? run.experiment.place.file : "experiment.toml");
        begin(qt(example ? exampleText : experimentText(run.experiment.document)));
    }
    bringForward();
}

void ExperimentEditor::open(const std::filesystem::path& file) {
    if (!modified() || std::filesystem::absolute(file).lexically_normal() != m_file.path()) {
        if (!mayClose()) {
            return;
        }
        try {
            const bool same = isVisible() && file == m_file.path() && !m_file.changedElsewhere();
            const QString text = m_file.read(file);
            m_home = m_file.path();
            m_origin.reset();
            if (!same) {
                begin(text);
            }
        } catch (const Error& error) {
            emit m_controller.failed("The file cannot be edited", qt(error.what()));
            return;
        }
    }
    bringForward();
}

void ExperimentEditor::begin(const QString& text) {
    m_checkedText.clear();
    m_conflict->hide();
    m_goToFault->hide();
    m_startFresh->hide();
    m_tree->setOutline({}, {});
    m_text->markError(0, {});
    m_text->setPlainText(text);
    m_verdict->say(Banner::Tone::Plain, "Checking…");
    m_hint->setText(kStandingHint);
    m_checker.check(text.toStdString(), m_home);
    showTitle();
}

void ExperimentEditor::bringForward() {
    show();
    raise();
    activateWindow();
    m_text->setFocus();
}

bool ExperimentEditor::modified() const {
    return m_text->document()->isModified();
}

void ExperimentEditor::showTitle() {
    setWindowTitle(qtPath(m_home.filename()) + "[*] – Experiment editor");
    setWindowModified(modified());
    m_where->setText(m_file.path().empty() ? "This has no file of its own. Save makes a copy."
                                           : shortPath(m_file.path()));
}

void ExperimentEditor::textEdited() {
    // New colours count as a change, too.
    if (const QString text = m_text->text(); text != m_checkedText) {
        m_checkedText = text;
        m_apply->setEnabled(true);
        m_checker.check(text.toStdString(), m_home);
    }
}

void ExperimentEditor::showOutline(const Outline& outline, const DataInfo& fields) {
    KnownNames names;
    const auto collect = [](const auto& parts, QStringList& list) {
        for (const auto& part : parts) {
            list << qt(part.name);
        }
    };
    for (const LayerNode& node : layerTree(outline)) {
        if (!node.name.empty() && node.name != "*" && node.kind != LayerNode::Kind::Variable) {
            names.nodes << qt(node.name);
        }
    }
    collect(fields, names.fields);
    collect(outline.losses, names.losses);
    collect(outline.objectives, names.objectives);
    Index parameters = 0;
    for (const auto& variable : outline.variables) {
        parameters += elementCount(variable.shape);
    }
    m_text->setKnownNames(names);
    m_text->markError(0, {});
    m_tree->setOutline(outline, fields);
    m_tree->setEnabled(true);
    m_goToFault->hide();
    m_startFresh->hide();
    m_apply->setEnabled(true);
    m_verdict->say(Banner::Tone::Good, QString("No errors. %1, %2, %3.")
                                           .arg(countText(std::ssize(outline.layers), "layer"),
                                                countText(parameters, "parameter"),
                                                countText(outline.examples, "training example")));
    emit checked(true);
}

void ExperimentEditor::showFault(int line, const QString& message) {
    m_text->markError(line, message);
    m_tree->setEnabled(false);
    m_goToFault->setVisible(line > 0);
    m_startFresh->hide();
    m_apply->setEnabled(false);
    m_verdict->say(Banner::Tone::Danger,
                   (line > 0 ? QString("Line %1: ").arg(line) : QString()) + message);
    emit checked(false);
}

void ExperimentEditor::goToFault() {
    m_text->goToLine(m_text->errorLine());
    m_text->setFocus();
}

void ExperimentEditor::noticeChange() {
    if (modified()) {
        m_reload->show();
        m_conflict->say(Banner::Tone::Warning,
                        "Another program has changed this file, and you have edits of your own.");
    } else {
        reload();
        if (m_controller.opener().sourceFile() == m_file.path()) {
            emit m_controller.notice(qtPath(m_home.filename()) +
                                     " has changed. Apply it in the editor to train with it.");
        }
    }
}

void ExperimentEditor::reload() {
    m_reload->hide();
    try {
        m_text->replaceText(m_file.read(m_file.path()));
        m_text->document()->setModified(false);
        m_conflict->say(Banner::Tone::Plain,
                        "Another program changed this file, and this is its version. Apply starts "
                        "a run with it.");
    } catch (const Error& error) {
        m_conflict->say(Banner::Tone::Danger, qt(error.what()));
    }
}

bool ExperimentEditor::save() {
    if (m_file.path().empty()) {
        return saveAs();
    }
    if (m_file.changedElsewhere() &&
        ask(this, "Changed Elsewhere",
            "Another program has changed " + qtPath(m_home.filename()) +
                ". Replace its version with yours?",
            {"Replace"}) != 0) {
        return false;
    }
    return write(m_home);
}

bool ExperimentEditor::saveAs() {
    const QDir documents = QStandardPaths::writableLocation(QStandardPaths::DocumentsLocation);
    QFileDialog dialog(this, "Save Experiment", {}, "Experiments (*.toml)");
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    dialog.setDefaultSuffix("toml");
    dialog.selectFile(
        m_file.path().empty()
            ? (documents.exists() ? documents : QDir::home()).filePath(qtPath(m_home.filename()))
            : qtPath(m_home));
    return dialog.exec() == QDialog::Accepted && write(toPath(dialog.selectedFiles().first()));
}

bool ExperimentEditor::write(const std::filesystem::path& file) {
    const QString text = withPathsMoved(m_text->text(), m_home.parent_path(), file.parent_path());
    try {
        m_file.write(file, text);
    } catch (const Error& error) {
        m_reload->hide();
        m_conflict->say(Banner::Tone::Danger, "Not saved. " + qt(error.what()));
        return false;
    }
    m_home = m_file.path();
    if (text != m_text->text()) {
        m_text->replaceText(text);
    }
    m_text->document()->setModified(false);
    m_conflict->hide();
    showTitle();
    return true;
}

void ExperimentEditor::showRefusal(const Error& error) {
    m_checker.cancel();
    const Place& place = error.place();
    const QString file = qtPath(std::filesystem::path(place.file).filename());
    m_verdict->say(Banner::Tone::Warning,
                   "Not applied. " + (place.line > 0 ? QString("Line %1").arg(place.line) : file) +
                       (place.within.empty() ? "" : ", " + qt(place.within)) + ": " +
                       qt(error.cause()) + '.');
    m_startFresh->show();
    bringForward();
}

void ExperimentEditor::apply(bool keepWeights) {
    const OpenOptions options{.start = m_controller.isTraining(),
                              .keepWeights = keepWeights,
                              .weightsStep = m_weights->step(),
                              .weightsRefused = [self = QPointer(this)](const Error& error) {
                                  if (self) {
                                      self->showRefusal(error);
                                  }
                              }};
    if (m_startFresh->isVisible()) {
        m_startFresh->hide();
        m_verdict->say(Banner::Tone::Plain, "Checking…");
        m_checker.check(m_text->text().toStdString(), m_home);
    }
    try {
        const Experiment experiment = parseExperiment(m_text->text().toStdString(), m_home);
        if (m_file.path().empty()) {
            m_origin = experiment.document;
            m_controller.opener().openExperiment(experiment, options);
        } else if ((!modified() && !m_file.changedElsewhere()) || save()) {
            m_controller.opener().open(m_home, options);
        } else {
            return;
        }
    } catch (const Error& error) {
        showFault(error.place().line, qt(error.cause()));
        return;
    }
    m_conflict->hide();
    if (parentWidget() != nullptr) {
        parentWidget()->window()->activateWindow();
    }
}

void ExperimentEditor::find(bool backwards) {
    const QTextDocument::FindFlags flags(backwards ? QTextDocument::FindBackward : 0);
    const QTextCursor before = m_text->textCursor();
    if (!m_text->find(m_search->text(), flags)) {
        m_text->moveCursor(backwards ? QTextCursor::End : QTextCursor::Start);
        if (!m_text->find(m_search->text(), flags)) {
            m_text->setTextCursor(before);
            m_hint->setText(m_search->text().isEmpty() ? "" : "Not found: " + m_search->text());
        }
    }
}

bool ExperimentEditor::mayClose() {
    if (!modified()) {
        return true;
    }
    bringForward();
    const int answer =
        ask(this, "Unsaved Edits", "Save your edits to " + qtPath(m_home.filename()) + "?",
            {"Save", "Discard"});
    if (answer == 1) {
        // Whatever is opened next starts afresh.
        m_text->document()->setModified(false);
        m_file.forget();
        m_origin.reset();
        hide();
    }
    return answer == 1 || (answer == 0 && save());
}

void ExperimentEditor::closeEvent(QCloseEvent* event) {
    event->setAccepted(mayClose());
}

} // namespace thaw
