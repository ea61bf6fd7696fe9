#include "ui/panels/trial/trial_dialog.h"

#include "core/base/text.h"
#include "core/engine/train/make_trainer.h"
#include "core/record/checksum.h"
#include "core/record/run_folder.h"
#include "ui/document/controller.h"
#include "ui/kit/fields.h"
#include "ui/kit/text.h"
#include "ui/panels/trial/trial_window.h"

#include <QFormLayout>
#include <QHeaderView>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QTreeWidget>

namespace thaw {
namespace {

constexpr int kPromiseColumn = 2;

/// The same question about the same moment gets the same folder, and so goes on after a kill. A
/// script's moment never comes again.
std::filesystem::path trialFolderFor(const std::filesystem::path& runs, const RunFacts& facts,
                                     const TrialQuestion& question) {
    const RunSummary run = summarizeRun(facts.folder);
    const std::string name = textChecksum(fmt::format(
        "{} {} {} {}", run.id, run.stepsDone, JournalReader(journalFile(run.folder)).read().size(),
        sealedLine(question.toValue())));
    return facts.abilities.ownLoop ? runs / "trials" / name : freshRunFolder(runs / "trials", name);
}

} // namespace

TrialDialog::TrialDialog(Controller& controller, const Names& chosen, QWidget* parent)
    : FormDialog(tr("What should I thaw?"), tr("Start the trial"), parent),
      m_controller(controller), m_list(new QTreeWidget), m_typed(new QLineEdit),
      m_steps(new StepBox(1, 200)), m_seeds(new StepBox(2, 3)) {
    m_list->setObjectName("candidates");
    m_list->setAccessibleName(tr("What to try"));
    m_list->setRootIsDecorated(false);
    m_list->setHeaderLabels({tr("Try"), tr("Parameters"), tr("Promise")});
    m_list->headerItem()->setToolTip(
        kPromiseColumn, tr("Its gradient's norm over its weights', on one batch. This only "
                           "shortlists: the trial decides"));
    m_list->header()->setStretchLastSection(false);
    m_list->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    m_list->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    m_list->setTextElideMode(Qt::ElideMiddle);
    offerParts(chosen);
    offerRates();
    m_list->setCurrentItem(m_list->topLevelItem(0));
    m_list->setMinimumHeight((std::clamp(m_list->topLevelItemCount(), 5, 12) + 2) *
                             (fontMetrics().height() + 4));
    m_typed->setObjectName("typed");
    m_typed->setPlaceholderText(tr("Optional: any command, as in a schedule"));
    m_typed->setToolTip(tr("Such as rate_scale = { body = 0.1 }"));
    auto* add = new QPushButton(tr("A&dd"));
    add->setObjectName("add");
    add->setToolTip(tr("Put this command into the list"));
    add->setAutoDefault(false);
    auto* other = new QHBoxLayout;
    other->addWidget(m_typed, 1);
    other->addWidget(add);
    m_steps->setObjectName("steps");
    m_steps->setToolTip(tr("The length of each branch"));
    m_seeds->setObjectName("seeds");
    m_seeds->setToolTip(tr("More seeds tell smaller gains from chance"));
    m_seeds->setMaximum(kMostTrialSeeds);
    addHint(tr("Each line that is ticked gets a short branch from here, and is compared with going "
               "on without it. The run waits, and stays as it is."));
    form().addRow(m_list);
    form().addRow(tr("Other"), other);
    form().addRow(tr("Steps"), m_steps);
    form().addRow(tr("Seeds"), m_seeds);
    m_estimate = addHint({});
    m_estimate->setObjectName("estimate");
    setMinimumWidth(520);

    connect(m_list, &QTreeWidget::itemChanged, this, [this] {
        m_touched = true;
        estimate();
    });
    connect(add, &QPushButton::clicked, this, &TrialDialog::addTyped);
    connect(m_typed, &QLineEdit::textChanged, this, &TrialDialog::estimate);
    connect(m_steps, &StepBox::valueChanged, this, &TrialDialog::estimate);
    connect(m_seeds, &StepBox::valueChanged, this, &TrialDialog::estimate);
    connect(&controller, &Controller::runChanged, this, &QDialog::reject);
    connect(this, &QDialog::finished, &m_measuring, &Job::cancel);
    connect(this, &QDialog::accepted, this, &TrialDialog::start);
    if (controller.run().abilities.ownLoop) {
        m_measuring.start(
            [run = controller.sharedRun()](const Progress& progress) {
                return measureTrialCost(makeTrainer, run->folder,
                                        {run->cpu, {}, progress, run->data});
            },
            [this](const TrialCost& cost) {
                m_cost = cost;
                estimate();
            },
            [](const Error&) {}); // The trial itself tells what is wrong.
    } else if (controller.state().secondsAStep > 0) {
        m_cost = {controller.state().secondsAStep};
    }
    estimate();
}

QTreeWidgetItem* TrialDialog::offer(const Command& command, bool ticked) {
    auto* item = new QTreeWidgetItem({qt(describe(command, Tense::Order))});
    item->setData(0, Qt::UserRole, qt(commandText(command)));
    item->setToolTip(0, plainTip(qt(commandText(command))));
    item->setCheckState(0, ticked ? Qt::Checked : Qt::Unchecked);
    item->setTextAlignment(1, Qt::AlignRight | Qt::AlignVCenter);
    item->setTextAlignment(kPromiseColumn, Qt::AlignRight | Qt::AlignVCenter);
    m_list->addTopLevelItem(item);
    return item;
}

void TrialDialog::offerParts(const Names& chosen) {
    const Outline& outline = m_controller.outline();
    for (const std::string& name : chosen) {
        try {
            const VariableSet all = outline.names.select({name});
            VariableSet adapters = all;
            for (std::size_t i = 0; i < all.size(); ++i) {
                adapters[i] = all[i] && outline.variables[i].adapter;
            }
            m_parts.push_back({name,
                               Command("unfreeze", anyIn(adapters) ? outline.names.namesOf(adapters)
                                                                   : Names{name}),
                               anyIn(adapters) ? adapters : all});
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): it has no weights.
        }
    }
    if (chosen.empty()) {
        m_parts = frozenParts(outline, m_controller.status(), m_controller.run().abilities.wired);
    }
    const bool many = chosen.empty() && std::ssize(m_parts) > kShortlistLength;
    for (const FrozenPart& part : m_parts) {
        Index count = 0;
        for (std::size_t i = 0; i < part.variables.size(); ++i) {
            count += part.variables[i] ? elementCount(outline.variables[i].shape) : 0;
        }
        offer(part.thaw, !many)->setText(1, qt(shortCount(count)));
    }
    m_list->setColumnHidden(1, m_parts.empty());
    m_list->setColumnHidden(kPromiseColumn, !many);
    if (many) {
        m_controller.probe(outline.namesOf(variablesOf(m_parts)),
                           [dialog = QPointer(this)](const std::vector<ProbeNorms>& norms) {
                               if (dialog != nullptr) {
                                   dialog->showProbe(norms);
                               }
                           });
    }
}

void TrialDialog::offerRates() {
    const Steering& steering = m_controller.status().steering;
    for (std::size_t i = 0; i < steering.objectives.size(); ++i) {
        for (const double factor : {3.0, 1.0 / 3}) {
            Steering other = steering;
            double& rate = other.objectives[i].learningRate;
            rate = numberText(rate * factor, 2).toDouble();
            for (const Command& command :
                 commandsBetween(steering, other, m_controller.outline())) {
                offer(command, m_parts.empty());
            }
        }
    }
}

void TrialDialog::showProbe(const std::vector<ProbeNorms>& norms) {
    const std::vector<bool> kept = shortlist(m_parts, norms, kShortlistLength);
    const bool ticks = !m_touched;
    for (int row = 0; row < std::ssize(m_parts); ++row) {
        QTreeWidgetItem& item = *m_list->topLevelItem(row);
        item.setText(kPromiseColumn,
                     m_parts[row].promise < 0 ? "" : numberText(m_parts[row].promise, 2));
        if (ticks) {
            item.setCheckState(0, kept[row] ? Qt::Checked : Qt::Unchecked);
        }
    }
}

void TrialDialog::addTyped() {
    try {
        const Command command = Command::parse(m_typed->text().toStdString());
        apply(m_controller.status().steering, m_controller.outline(), command);
        m_list->setCurrentItem(offer(command, true));
        m_typed->clear();
    } catch (const Error& error) {
        m_estimate->setText(sentence(qt(error.cause())));
    }
}

TrialQuestion TrialDialog::question() const {
    constexpr int kCurvePoints = 10;
    TrialQuestion asked{m_steps->steps(), static_cast<int>(m_seeds->steps()), {}, kCurvePoints};
    for (int row = 0; row < m_list->topLevelItemCount(); ++row) {
        if (const QTreeWidgetItem& item = *m_list->topLevelItem(row);
            item.checkState(0) == Qt::Checked) {
            asked.candidates.push_back(item.data(0, Qt::UserRole).toString().toStdString());
        }
    }
    // What is typed counts without Add too.
    if (const QString typed = m_typed->text().trimmed(); !typed.isEmpty()) {
        asked.candidates.push_back(typed.toStdString());
        apply(m_controller.status().steering, m_controller.outline(),
              Command::parse(asked.candidates.back()));
    }
    return asked;
}

void TrialDialog::estimate() {
    setAcceptable(false);
    try {
        const TrialQuestion asked = question();
        setAcceptable(!asked.candidates.empty());
        const QString work = tr("%1 branches of %2, with the control's")
                                 .arg((std::ssize(asked.candidates) + 1) * asked.seeds)
                                 .arg(countText(asked.steps, "step"));
        // The engine has timed a step with all thawed. Of a script, only its present steps are
        // known.
        const QString form = m_controller.run().abilities.ownLoop
                                 ? tr("%1: up to about %2.")
                                 : tr("%1: %2 at the present speed, and more with a part thawed.");
        m_estimate->setText(
            asked.candidates.empty() ? tr("Tick what to try.")
            : m_cost ? form.arg(work, durationText(std::max(m_cost->secondsOf(asked), 1.0)))
                     : work + '.');
    } catch (const Error& error) {
        m_estimate->setText(sentence(qt(error.cause())));
    }
}

void TrialDialog::start() {
    m_controller.pauseOwnRun();
    const TrialQuestion asked = question();
    m_controller.tasks().run(
        tr("Trying %1").arg(countText(std::ssize(asked.candidates), "command")),
        tr("The trial failed"),
        [asked, ask = m_controller.asker(), run = m_controller.sharedRun(),
         runs = m_controller.opener().runsFolder()](const Progress& progress) {
            ask({run->abilities.ownLoop ? Request::Kind::Secure : Request::Kind::Report});
            return runTrial(makeTrainer, {{run->folder}, trialFolderFor(runs, *run, asked), asked},
                            {{run->cpu.threads}, {}, progress, run->data});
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
