#include "ui/window/start_page.h"

#include "core/experiment/examples.h"
#include "ui/kit/actions.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"
#include "ui/kit/widgets.h"
#include "ui/window/file_actions.h"
#include "ui/window/recent_files.h"
#include "ui/window/tile.h"

#include <QApplication>
#include <QButtonGroup>
#include <QDateTime>
#include <QGridLayout>
#include <QKeyEvent>
#include <QPushButton>

namespace thaw {
namespace {

QLayout* makeFirstSteps() {
    const QList<std::pair<QString, QString>> steps{
        {StartPage::tr("1. Train"),
         StartPage::tr("Open an example and press F5. Pace keeps it slow enough to watch.")},
        {StartPage::tr("2. Freeze"),
         StartPage::tr(
             "Tick a layer's box. It holds still from the very next step, and the rest goes on.")},
        {StartPage::tr("3. Ask what if"),
         StartPage::tr(
             "Right-click a plot to branch from that step, and compare the two under Runs.")}};
    auto* grid = new QGridLayout;
    grid->setContentsMargins(14, 0, 0, 0);
    grid->setHorizontalSpacing(22);
    grid->setVerticalSpacing(3);
    for (int column = 0; column < steps.size(); ++column) {
        QLabel* hint = mutedLabel(steps[column].second);
        hint->setWordWrap(true);
        grid->addWidget(headingLabel(steps[column].first), 0, column);
        grid->addWidget(hint, 1, column, Qt::AlignTop);
        grid->setColumnStretch(column, 1);
    }
    return grid;
}

} // namespace

StartPage::StartPage(Controller& controller, const FileActions& files, QWidget* parent)
    : QScrollArea(parent), m_controller(controller), m_runs(new QVBoxLayout) {
    setFrameShape(QFrame::NoFrame);
    setWidgetResizable(true);
    m_runs->setSpacing(8);

    auto* content = new QWidget;
    content->setMaximumWidth(fontMetrics().horizontalAdvance(QString(160, '0')));
    auto* grid = new QGridLayout(content);
    grid->setContentsMargins(24, 24, 24, 8);
    grid->setHorizontalSpacing(28);
    grid->addLayout(makeHead(files), 0, 0, 1, 2);
    grid->setRowMinimumHeight(1, 16);
    grid->setVerticalSpacing(8);
    grid->addWidget(headingLabel(tr("Examples")), 2, 0);
    grid->addWidget(headingLabel(tr("Recent runs")), 2, 1);
    grid->addLayout(makeExamples(), 3, 0, Qt::AlignTop);
    grid->addLayout(m_runs, 3, 1, 4, 1, Qt::AlignTop);
    grid->setRowMinimumHeight(4, 10);
    grid->addLayout(makeFirstSteps(), 5, 0);
    grid->setColumnStretch(0, 3);
    grid->setColumnStretch(1, 1);
    grid->setRowStretch(6, 1);

    auto* page = new QWidget;
    auto* centred = new QHBoxLayout(page);
    centred->setContentsMargins({});
    centred->addStretch();
    centred->addWidget(content, 1);
    centred->addStretch();
    setWidget(page);
}

QLayout* StartPage::makeHead(const FileActions& files) {
    auto* icon = new QLabel;
    icon->setPixmap(QApplication::windowIcon().pixmap(QSize(52, 52), devicePixelRatio()));
    QLabel* name = headingLabel(tr("Thaw"));
    QFont large = headingFont();
    large.setPointSizeF(large.pointSizeF() * 1.9);
    name->setFont(large);
    auto* words = new QVBoxLayout;
    words->setSpacing(0);
    words->addWidget(name);
    words->addWidget(mutedLabel(tr("Freeze, thaw and steer a network while it trains.")));

    m_back = buttonFor(makeAction(this, tr("Back to the run"), tr("Leave this page (Esc)"), {},
                                  [this] { emit left(); }),
                       tr("Back to the run"));
    QPushButton* create = buttonFor(files.create(), tr("New experiment…"));
    makePrimary(create);
    auto* head = new QHBoxLayout;
    head->setSpacing(8);
    head->addWidget(icon);
    head->addSpacing(4);
    head->addLayout(words, 1);
    head->addWidget(create);
    head->addWidget(buttonFor(files.browse(), tr("Open…")));
    head->addWidget(m_back);
    return head;
}

QLayout* StartPage::makeExamples() {
    constexpr int kColumns = 3;
    auto* grid = new QGridLayout;
    grid->setSpacing(8);
    // In a group, the arrow keys go by where the buttons lie.
    auto* group = new QButtonGroup(this);
    group->setExclusive(false);
    int place = 0;
    for (const Example& example : examples()) {
        const QString needs =
            example.available() ? QString() : tr("Needs the package %1. ").arg(qt(example.package));
        auto* tile = new Tile(qt(example.title), needs + qt(example.description), 4);
        tile->setObjectName(qt(example.id));
        group->addButton(tile);
        tile->setDot(static_cast<std::size_t>(place));
        connect(tile, &Tile::clicked, this,
                [this, &example] { m_controller.opener().openExample(example); });
        grid->addWidget(tile, place / kColumns, place % kColumns);
        grid->setColumnStretch(place++ % kColumns, 1);
    }
    return grid;
}

void StartPage::showEvent(QShowEvent* event) {
    QScrollArea::showEvent(event);
    m_back->setVisible(m_controller.hasRun());
    m_controller.tasks().run(
        tr("Looking for runs"), tr("The runs could not be listed"),
        [folder = m_controller.opener().runsFolder(), recent = recentFiles()](const Progress&) {
            return latestRuns(folder, recent);
        },
        [page = QPointer(this)](const std::vector<RunSummary>& runs) {
            if (page) {
                page->showRuns(runs);
            }
        });
}

void StartPage::showRuns(const std::vector<RunSummary>& runs) {
    clearLayout(*m_runs);
    for (const RunSummary& run : runs) {
        const QString when = QDateTime::fromSecsSinceEpoch(run.changed).toString("d MMM, HH:mm");
        auto* tile = new Tile(qt(run.name), countText(run.stepsDone, "step") + "  ·  " + when, 1);
        tile->setObjectName(qtPath(run.folder));
        tile->setToolTip(plainTip(qt(run.name) + '\n' + shortPath(run.folder)));
        connect(tile, &Tile::clicked, this, [this, folder = run.folder] {
            if (folder == m_controller.folder()) {
                emit left();
            } else {
                m_controller.opener().open(folder);
            }
        });
        m_runs->addWidget(tile);
    }
    if (runs.empty()) {
        QLabel* none = mutedLabel(tr("Each run that you train is kept, and is listed here."));
        none->setWordWrap(true);
        m_runs->addWidget(none);
    }
}

void StartPage::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Escape && m_controller.hasRun()) {
        emit left();
    } else {
        QScrollArea::keyPressEvent(event);
    }
}

} // namespace thaw
