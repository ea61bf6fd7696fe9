#include "ui/panels/trial/trial_dialog.h"

#include "core/engine/train/trainer.h"
#include "core/record/checksum.h"
#include "core/record/run_folder.h"
#include "ui/document/controller.h"
#include "ui/kit/fields.h"
#include "ui/kit/text.h"
#include "ui/panels/trial/trial_window.h"

#include <QFormLayout>
#include <QLabel>
#include <QPlainTextEdit>

namespace thaw {
namespace {

/// The same question about the same moment gets the same folder, and so goes on after a kill.
std::filesystem::path trialFolderFor(const std::filesystem::path& runs, const TrialOrder& order) {
    const RunSummary run = summarizeRun(order.start.run);
    return runs / "trials" /
           textChecksum(fmt::format("{} {} {} {} {} {}", run.id, run.stepsDone,
                                    JournalReader(journalFile(run.folder)).read().size(),
                                    order.steps, order.seeds, fmt::join(order.candidates, "\n")));
}

} // namespace

TrialDialog::TrialDialog(Controller& controller, const Names& chosen, QWidget* parent)
    : FormDialog(tr("What should I thaw?"), tr("Start the trial"), parent),
      m_controller(controller), m_candidates(new QPlainTextEdit), m_steps(new StepBox(1, 200)),
      m_seeds(new StepBox(1, 3)) {
    Names offered = chosen;
    for (std::string& name : offered) {
        name = commandText(Command("unfreeze", Names{name}));
    }
    m_candidates->setPlainText(
        qtList(chosen.empty() ? thawCandidates(controller.outline(), controller.status()) : offered)
            .join('\n'));
    m_candidates->setObjectName("candidates");
    m_candidates->setPlaceholderText("learning_rate = 0.01");
    m_candidates->setToolTip(tr("Any commands, one a line, written as in a schedule"));
    m_candidates->setTabChangesFocus(true);
    m_candidates->setFixedHeight(9 * fontMetrics().height());
    m_steps->setObjectName("steps");
    m_steps->setToolTip(tr("The length of each branch"));
    m_seeds->setObjectName("seeds");
    m_seeds->setToolTip(tr("More seeds tell smaller gains from chance"));
    m_seeds->setMaximum(kMostTrialSeeds);
    addHint(tr("The run pauses and stays as it is. Each command gets a short branch from here, and "
               "is compared with going on without it."));
    form().addRow(tr("Commands,\none a line"), m_candidates);
    form().addRow(tr("Steps"), m_steps);
    form().addRow(tr("Seeds"), m_seeds);
    m_verdict = addHint({});
    setMinimumWidth(480);

    connect(m_candidates, &QPlainTextEdit::textChanged, this, &TrialDialog::check);
    connect(m_steps, &StepBox::valueChanged, this, &TrialDialog::check);
    connect(m_seeds, &StepBox::valueChanged, this, &TrialDialog::check);
    connect(&controller, &Controller::runChanged, this, &QDialog::reject);
    connect(this, &QDialog::accepted, this, &TrialDialog::start);
    check();
}

Names TrialDialog::candidates() const {
    Names lines;
    for (const QString& line : m_candidates->toPlainText().split('\n')) {
        if (!line.trimmed().isEmpty()) {
            lines.push_back(line.trimmed().toStdString());
        }
    }
    return lines;
}

void TrialDialog::check() {
    const Names lines = candidates();
    setAcceptable(false);
    for (const std::string& line : lines) {
        try {
            apply(m_controller.status().steering, m_controller.outline(), Command::parse(line));
        } catch (const Error& error) {
            m_verdict->setText(sentence(qt("in '" + line + "': " + error.cause())));
            return;
        }
    }
    setAcceptable(!lines.empty());
    m_verdict->setText(lines.empty() ? tr("Type a command to try.")
                                     : tr("%1 branches, with the control's, of %2 each.")
                                           .arg((std::ssize(lines) + 1) * m_seeds->steps())
                                           .arg(countText(m_steps->steps(), "step")));
}

void TrialDialog::start() {
    constexpr int kCurvePoints = 10;
    m_controller.pauseOwnRun();
    const TrialOrder wanted{.start = {m_controller.folder()},
                            .steps = m_steps->steps(),
                            .seeds = static_cast<int>(m_seeds->steps()),
                            .candidates = candidates(),
                            .points = kCurvePoints};
    m_controller.tasks().run(
        tr("Trying %1").arg(countText(std::ssize(wanted.candidates), "command")),
        tr("The trial failed"),
        [wanted, ask = m_controller.asker(), data = m_controller.run().data,
         runs = m_controller.opener().runsFolder()](const Progress& progress) {
            ask({Request::Kind::Secure});
            TrialOrder order = wanted;
            order.folder = trialFolderFor(runs, order);
            return runTrial(makeTrainer, order, {.progress = progress, .data = data});
        },
        [&controller = m_controller, owner = QPointer(parentWidget())](TrialResult result) {
            for (const std::string& warning : result.warnings) {
                emit controller.warned(qt(warning));
            }
            if (owner != nullptr) {
                (new TrialWindow(controller, std::move(result), owner))->show();
            }
        });
}

} // namespace thaw
