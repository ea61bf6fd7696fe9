#include "ui/panels/trial/trial_window.h"

#include "core/base/text.h"
#include "core/engine/train/make_trainer.h"
#include "core/record/run_folder.h"
#include "core/record/safe_output.h"
#include "core/session/trial/trial.h"
#include "ui/document/controller.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"
#include "ui/kit/widgets.h"
#include "ui/panels/trial/trial_charts.h"
#include "ui/plots/figure.h"

#include <QBoxLayout>
#include <QFileDialog>
#include <QHeaderView>
#include <QPainter>
#include <QPushButton>
#include <QStyledItemDelegate>
#include <QTreeWidget>

namespace thaw {
namespace {

constexpr int kGainBarColumn = 1;

class GainDelegate : public QStyledItemDelegate {
public:
    GainDelegate(const TrialResult& trial, QObject* parent)
        : QStyledItemDelegate(parent), m_trial(trial) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        QStyledItemDelegate::paint(painter, option, index);
        paintTrialGain(*painter, option.rect, m_trial, static_cast<std::size_t>(index.row()),
                       theme());
    }

private:
    const TrialResult& m_trial;
};

class TrialCurves : public QWidget {
public:
    TrialCurves(const TrialResult& trial, const QTreeWidget& ranking)
        : m_trial(trial), m_ranking(ranking) {
        setMinimumHeight(200);
        setAccessibleName(TrialWindow::tr("The curves of the trial"));
        connect(&ranking, &QTreeWidget::currentItemChanged, this, qOverload<>(&QWidget::update));
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        painter.fillRect(rect(), theme().card);
        paintTrialCurves(painter, rect(), m_trial, theme(), m_ranking.currentIndex().row());
    }

private:
    const TrialResult& m_trial;
    const QTreeWidget& m_ranking;
};

QTreeWidget* makeRanking(const TrialResult& trial) {
    auto* ranking = new QTreeWidget;
    ranking->setObjectName("ranking");
    ranking->setAccessibleName(TrialWindow::tr("The ranking"));
    ranking->setRootIsDecorated(false);
    ranking->setHeaderLabels(trialHeadings());
    ranking->setItemDelegateForColumn(kGainBarColumn, new GainDelegate(trial, ranking));
    for (const TrialRow& row : trial.rows) {
        auto* item = new QTreeWidgetItem(ranking, trialCells(row));
        item->setToolTip(0, plainTip(qt(row.name)));
    }
    ranking->header()->setStretchLastSection(false);
    ranking->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    ranking->header()->setSectionResizeMode(kGainBarColumn, QHeaderView::Stretch);
    ranking->setFixedHeight((std::min(ranking->topLevelItemCount(), 10) + 1) *
                                ranking->sizeHintForRow(0) +
                            ranking->header()->sizeHint().height());
    return ranking;
}

} // namespace

TrialWindow::TrialWindow(Controller& controller, TrialResult result, QWidget* parent)
    : QDialog(parent), m_controller(controller), m_trial(std::move(result)) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(tr("Trial from step %1").arg(qt(grouped(m_trial.firstStep))));
    QTreeWidget* ranking = makeRanking(m_trial);
    QLabel* verdicts = plainLabel(qt(m_trial.verdict));
    verdicts->setObjectName("verdict");
    verdicts->setWordWrap(true);

    auto* buttons = new QHBoxLayout;
    const auto addButton = [&](const char* name, const QString& text, const QString& tip) {
        auto* button = new QPushButton(text);
        button->setObjectName(name);
        button->setToolTip(tip);
        button->setAutoDefault(false);
        buttons->addWidget(button);
        return button;
    };
    QPushButton* figure = addButton("figure", tr("Export &figure…"), tr("As PNG, SVG or PDF"));
    QPushButton* keeper = addButton("keep", tr("&Keep as a run"),
                                    tr("Add this branch, on the run's own seed, to the runs"));
    buttons->addStretch();
    connect(addButton("close", tr("Close"), tr("Leave the run as it is")), &QPushButton::clicked,
            this, &QDialog::reject);
    QPushButton* adopt = addButton("adopt", tr("&Adopt"), tr("Give this command to the run"));
    makePrimary(adopt);

    auto* layout = new QVBoxLayout(this);
    layout->addWidget(headingLabel(trialTitle(m_trial)));
    layout->addWidget(ranking);
    layout->addWidget(verdicts);
    layout->addWidget(new TrialCurves(m_trial, *ranking), 1);
    layout->addLayout(buttons);
    keeper->setHidden(m_trial.lent); // Only the engine can take a branch's steps again.
    resize(760, 620);

    const auto chosen = [this, ranking]() -> const TrialRow& {
        return m_trial.rows[static_cast<std::size_t>(std::max(ranking->currentIndex().row(), 0))];
    };
    const auto enable = [this, adopt, chosen] {
        adopt->setEnabled(chosen().helps && m_controller.canSteer() &&
                          m_controller.folder() == m_trial.run);
        adopt->setToolTip(chosen().helps ? tr("Give this command to the run")
                                         : tr("The seeds do not show that this one helps"));
    };
    connect(ranking, &QTreeWidget::currentItemChanged, this, enable);
    connect(&controller, &Controller::runChanged, this, enable);
    connect(adopt, &QPushButton::clicked, this, [this, chosen] {
        m_controller.send(chosen().command.value_or(Command()));
        accept();
    });
    connect(keeper, &QPushButton::clicked, this, [this, chosen] { keep(chosen()); });
    connect(figure, &QPushButton::clicked, this, [this] {
        auto* dialog = new QFileDialog(this, tr("Export the figure"), "trial.pdf",
                                       tr("Figures (*.pdf *.svg *.png)"));
        dialog->setAttribute(Qt::WA_DeleteOnClose);
        dialog->setAcceptMode(QFileDialog::AcceptSave);
        dialog->setDefaultSuffix("pdf");
        connect(dialog, &QFileDialog::fileSelected, this,
                [this](const QString& file) { saveAsFigure(toPath(file)); });
        dialog->open();
    });
    ranking->setCurrentItem(ranking->topLevelItem(static_cast<int>(m_trial.advised.value_or(0))));
}

void TrialWindow::saveAsFigure(const std::filesystem::path& file) {
    const QString name = qtPath(file.filename());
    m_controller.tasks().run(
        tr("Writing %1").arg(name), tr("%1 was not written").arg(name),
        [file, figure = trialFigure(m_trial), run = m_trial.run](const Progress& /*progress*/) {
            requireSafeOutput(file, pathsReadByRun(run));
            saveFigure(figure, file, 300);
            return file;
        },
        [&controller = m_controller](const std::filesystem::path& written) {
            emit controller.notice(tr("Saved %1").arg(shortPath(written)));
        });
}

void TrialWindow::keep(const TrialRow& row) {
    m_controller.tasks().run(
        tr("Keeping the branch"), tr("The branch was not kept"),
        [trial = m_trial, row, runs = m_controller.opener().runsFolder(),
         loaded = m_controller.folder() == m_trial.run ? m_controller.run().data
                                                       : nullptr](const Progress& progress) {
            std::filesystem::path folder = freshRunFolder(runs, "trial");
            keepTrialBranch(makeTrainer, trial, row, folder,
                            {.progress = progress, .data = loaded});
            return folder;
        },
        [&controller = m_controller](const std::filesystem::path& folder) {
            emit controller.notice(tr("Kept the branch as %1").arg(shortPath(folder)));
        });
}

} // namespace thaw
