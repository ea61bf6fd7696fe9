#include "ui/window/run_actions.h"

#include "core/base/text.h"
#include "core/data/data.h"
#include "core/record/checkpoint_folder.h"
#include "ui/document/controller.h"
#include "ui/kit/actions.h"
#include "ui/kit/fields.h"
#include "ui/kit/form_dialog.h"
#include "ui/kit/text.h"
#include "ui/window/account_dialog.h"
#include "ui/window/results_dialog.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDesktopServices>
#include <QFormLayout>
#include <QPushButton>
#include <QUrl>

#include <ranges>

namespace thaw {

RunActions::RunActions(Controller& controller, QWidget* window)
    : QObject(window), m_controller(controller), m_window(window),
      m_train(makeAction(this, tr("&Train"), tr("Start or pause training"), Qt::Key_F5,
                         [this] { toggleTraining(); })),
      m_step(makeAction(this, tr("&Step"), tr("Take one step"), Qt::Key_F6,
                        [&controller] { controller.stepOnce(); })),
      m_restart(makeAction(this, tr("&Restart"), tr("Begin again as a new run; this one is kept"),
                           tr("Ctrl+Shift+F5"), [&controller] { controller.opener().restart(); })),
      m_checkpoint(makeAction(this, tr("Save &checkpoint"), tr("Save a checkpoint that is kept"),
                              tr("Ctrl+S"), [&controller] { controller.saveCheckpoint(); })),
      m_lastStep(makeAction(this, tr("&Last step…"), tr("Choose when training ends"), {},
                            [this] { askForLastStep(); })),
      m_branch(makeAction(this, tr("&Branch…"), tr("Go back to an earlier step, as a new run"),
                          tr("Ctrl+B"), [this] { askForBranch(); })),
      m_restore(makeAction(this, tr("Rest&ore…"),
                           tr("Take the script back to its best or a saved checkpoint"), {},
                           [this] { askForRestore(); })),
      m_folder(makeAction(
          this, tr("Show &folder"), tr("Open the run's folder in the file manager"), {},
          [&controller] {
              emit controller.notice(qtPath(controller.folder()));
              QDesktopServices::openUrl(QUrl::fromLocalFile(qtPath(controller.folder())));
          })),
      m_account(makeAction(this, tr("&Data…"), tr("What became of every file and row"), {},
                           [this] { showAccount(m_controller.run().data->info(), m_window); })),
      m_predict(makeAction(
          this, tr("Pred&ict…"), tr("The model's answers for a file or a folder"), {},
          [this] { (new ResultsDialog(m_controller, Purpose::Predicting, m_window))->open(); })),
      m_evaluate(makeAction(
          this, tr("&Evaluate…"),
          tr("Judge the model on the validation examples, or on a test set"), {},
          [this] { (new ResultsDialog(m_controller, Purpose::Evaluating, m_window))->open(); })),
      m_all{m_train,
            m_step,
            m_lastStep,
            makeSeparator(this),
            m_checkpoint,
            m_branch,
            m_restore,
            m_restart,
            makeSeparator(this),
            m_predict,
            m_evaluate,
            makeSeparator(this),
            m_account,
            m_folder} {
    m_restore->setObjectName("restore");
    m_account->setObjectName("account");
    m_predict->setObjectName("predict");
    m_evaluate->setObjectName("evaluate");
    m_train->setAutoRepeat(false);
    m_checkpoint->setAutoRepeat(false);
    connect(&controller, &Controller::statusChanged, this, &RunActions::update);
    connect(&controller, &Controller::trainingChanged, this, &RunActions::update);
    connect(&controller.tasks(), &Tasks::changed, this, &RunActions::update);
    update();
}

void RunActions::toggleTraining() {
    if (m_controller.opener().isOpening() && !m_controller.isTraining()) {
        m_controller.opener().setTrainsOnceOpen(!m_controller.opener().trainsOnceOpen());
        return;
    }
    const RunState& state = m_controller.state();
    if (!m_controller.isTraining() && state.finished()) {
        const std::int64_t more = m_controller.experiment().training.steps.value_or(0);
        const std::int64_t last = state.stepsDone + (more > 0 ? more : 1000);
        m_controller.setStepLimit(last);
        emit m_controller.notice(tr("Training on to step %1").arg(qt(grouped(last))));
    }
    m_controller.setTraining(!m_controller.isTraining());
}

void RunActions::askForLastStep() {
    const RunState& state = m_controller.state();
    auto* dialog = new FormDialog(tr("Last step"), tr("Set"), m_window);
    auto* last = new StepBox(state.stepsDone, state.stepLimit.value_or(state.stepsDone + 1000));
    auto* endless = new QCheckBox(tr("Train until I pause"));
    last->setToolTip(tr("Counted from the run's start"));
    endless->setToolTip(tr("Give the run no last step"));
    dialog->addHint(tr("Training pauses at this step, and can go on from there."));
    dialog->form().addRow(tr("End at step"), last);
    dialog->form().addRow(QString(), endless);
    connect(endless, &QCheckBox::toggled, last, &QWidget::setDisabled);
    endless->setChecked(!state.stepLimit);
    connect(&m_controller, &Controller::runChanged, dialog, &QDialog::reject);
    connect(dialog, &QDialog::accepted, this, [this, last, endless] {
        m_controller.setStepLimit(endless->isChecked() ? std::nullopt
                                                       : std::optional(last->steps()));
    });
    dialog->open();
    (last->isEnabled() ? static_cast<QWidget*>(last) : endless)->setFocus();
    last->selectAll();
}

void RunActions::askForBranch() {
    const std::int64_t now = m_controller.state().stepsDone;
    auto* dialog = new FormDialog(tr("Branch"), tr("Branch"), m_window);
    auto* step = new StepBox(m_controller.run().firstStep, now);
    step->setMaximum(static_cast<double>(now));
    step->setToolTip(
        tr("From %1 to %2").arg(qt(grouped(m_controller.run().firstStep)), qt(grouped(now))));
    dialog->addHint(tr("A new run shares this run's steps up to the one chosen, and waits there. "
                       "This run stays as it is. A right click on a plot does the same."));
    dialog->form().addRow(tr("From step"), step);
    if (const std::optional<BestStep> best = m_controller.state().best; best && best->step != now) {
        auto* useBest = new QPushButton(tr("Best step, %1").arg(qt(grouped(best->step))));
        useBest->setObjectName("best");
        useBest->setAutoDefault(false);
        useBest->setToolTip(
            plainTip(tr("%1 was %2 there").arg(qt(best->metric), numberText(best->value))));
        connect(useBest, &QPushButton::clicked, step,
                [step, at = best->step] { step->setSteps(at); });
        dialog->form().addRow(QString(), useBest);
    }
    connect(&m_controller, &Controller::runChanged, dialog, &QDialog::reject);
    connect(dialog, &QDialog::accepted, this,
            [this, step] { m_controller.opener().branch(step->steps()); });
    dialog->open();
    step->setFocus();
    step->selectAll();
}

void RunActions::askForRestore() {
    auto* dialog = new FormDialog(tr("Restore"), tr("Restore"), m_window);
    auto* choice = new QComboBox;
    choice->setObjectName("checkpoint");
    choice->setToolTip(tr("The script's best and saved checkpoints"));
    if (const std::optional<BestStep>& best = m_controller.state().best) {
        choice->addItem(
            tr("The best, step %1 (%2 %3)")
                .arg(qt(grouped(best->step)), qt(best->metric), numberText(best->value)));
    }
    const std::vector<CheckpointEntry> entries = listCheckpoints(m_controller.folder());
    for (const CheckpointEntry& entry : entries | std::views::reverse) {
        if (!entry.best && choice->findData(qlonglong{entry.step}) < 0) {
            choice->addItem(tr("Step %1").arg(qt(grouped(entry.step))), qlonglong{entry.step});
        }
    }
    dialog->addHint(tr("The script takes back its weights, statistics and optimizer state. Its "
                       "steps, its data and what you have set, such as the rate, go on."));
    dialog->form().addRow(tr("Go back to"), choice);
    dialog->setAcceptable(choice->count() > 0);
    connect(&m_controller, &Controller::runChanged, dialog, &QDialog::reject);
    connect(dialog, &QDialog::accepted, this, [this, choice] {
        const QVariant step = choice->currentData();
        m_controller.restore(step.isValid() ? std::optional<std::int64_t>(step.toLongLong())
                                            : std::nullopt);
    });
    dialog->open();
}

void RunActions::update() {
    const bool steerable = m_controller.canSteer();
    m_train->setEnabled(steerable || m_controller.opener().isOpening());
    for (QAction* action : {m_step, m_checkpoint, m_lastStep}) {
        action->setEnabled(steerable);
    }
    m_account->setEnabled(m_controller.hasRun() && m_controller.run().data != nullptr);
    m_folder->setEnabled(m_controller.hasRun());
    const QString why = m_controller.hasRun() ? m_controller.whyNoEngine() : tr("No run is open");
    const Abilities& can = m_controller.run().abilities;
    enableUnless(m_restart, why);
    enableUnless(m_branch, why);
    // These two need no training data.
    for (QAction* action : {m_predict, m_evaluate}) {
        enableUnless(action, m_controller.hasRun() && can.wired && can.weights ? QString() : why);
    }
    enableUnless(m_restore, m_controller.whyNoRestore());
    m_restore->setVisible(!can.ownLoop);
    const QString idle = m_controller.state().finished() ? tr("&Train on") : tr("&Train");
    m_train->setText(
        m_controller.isTraining() || m_controller.opener().trainsOnceOpen() ? tr("&Pause") : idle);
}

} // namespace thaw
