#include "ui/plots/plots_widget.h"

#include "core/base/text.h"
#include "core/record/checkpoint_folder.h"
#include "ui/kit/actions.h"
#include "ui/kit/text.h"
#include "ui/kit/widgets.h"
#include "ui/plots/figure_dialog.h"
#include "ui/plots/legend_list.h"
#include "ui/plots/plot_controls.h"
#include "ui/plots/scene_feed.h"

#include <QContextMenuEvent>
#include <QMenu>
#include <QTimer>

#include <algorithm>

namespace thaw {

namespace {

using namespace std::chrono_literals;

// A live run is drawn so seldom that it takes a twenty-fifth of one core, within these bounds.
constexpr int kRestPerFrame = 24;
constexpr std::chrono::milliseconds kLeastRest = 40ms;
constexpr std::chrono::milliseconds kMostRest = 1000ms;
constexpr std::chrono::milliseconds kIdleRest = 100ms;
constexpr int kCardInset = 4; // Keeps the chart off the rounded corners of the card behind it.

} // namespace

struct PlotsWidget::Parts {
    explicit Parts(PlotsWidget* widget)
        : surface(new QWidget(widget)), chart(surface), navigator(surface, chart, settings),
          controls(surface, navigator, settings), blank(new QWidget(widget)),
          empty(new EmptyState(blank, {}, {})), feed(widget) {}

    std::vector<std::filesystem::path> runs() const {
        std::vector<std::filesystem::path> all;
        if (!run.empty()) {
            all.push_back(run);
            std::ranges::copy_if(overlays, std::back_inserter(all), [&](const auto& folder) {
                return std::ranges::count(all, folder) == 0;
            });
        }
        return all;
    }

    std::filesystem::path run;
    std::vector<std::filesystem::path> overlays;
    PlotSettings settings;
    int revision = 0;
    int runRevision = 0; ///< Scenes from before it are of another run.
    Names reported;
    QString whyNoBranch;
    std::optional<QString> whyNoRestore;
    QWidget* surface;
    Chart chart;
    PlotNavigator navigator;
    PlotControls controls;
    QWidget* blank; ///< Takes the surface's place while there is nothing to draw.
    EmptyState* empty;
    QTimer tick;
    SceneFeed feed;
};

PlotsWidget::PlotsWidget(QWidget* parent) : QWidget(parent) {
    m_parts = std::make_unique<Parts>(this);
    Parts& parts = *m_parts;
    parts.surface->setObjectName("plotSurface");
    parts.surface->setAccessibleName("Plots");
    parts.surface->setFocusPolicy(Qt::StrongFocus);
    setFocusProxy(parts.surface);
    parts.tick.setSingleShot(true);
    connect(&parts.tick, &QTimer::timeout, this, &PlotsWidget::refresh);
    connect(&parts.navigator, &PlotNavigator::settingsChanged, this, &PlotsWidget::settingsChanged);
    connect(&parts.controls, &PlotControls::settingsChanged, this, &PlotsWidget::settingsChanged);
    connect(&parts.navigator, &PlotNavigator::legendListWanted, this, &PlotsWidget::openLegendList);
    connect(&parts.controls, &PlotControls::curvesWanted, this, &PlotsWidget::openLegendList);
    connect(
        &parts.feed, &SceneFeed::delivered, this, [this, &parts](const SceneFeed::Delivery& got) {
            auto rest = kIdleRest;
            if (got.scene && got.revision >= parts.runRevision) {
                draw(got.scene);
                const auto cost = kRestPerFrame * (got.cost + parts.chart.frameCost());
                rest = std::clamp(std::chrono::ceil<std::chrono::milliseconds>(cost), kLeastRest,
                                  kMostRest);
            }
            const bool seen = isVisible() && !window()->isMinimized();
            if (!parts.run.empty()) {
                parts.tick.start(parts.chart.scene()->loading ? 0ms : (seen ? rest : kMostRest));
            }
        });
    report({});
}

PlotsWidget::~PlotsWidget() = default;

void PlotsWidget::showRun(const std::filesystem::path& folder) {
    Parts& parts = *m_parts;
    parts.run = folder.empty() ? folder : std::filesystem::absolute(folder).lexically_normal();
    parts.settings = {.smoothing = parts.settings.smoothing, .shown = parts.settings.shown};
    parts.reported.clear();
    parts.chart.setCrosshair({});
    parts.runRevision = parts.revision + 1;
    if (folder.empty()) {
        draw(std::make_shared<Scene>());
    }
    settingsChanged();
}

void PlotsWidget::setOverlays(const std::vector<std::filesystem::path>& folders) {
    m_parts->overlays.clear();
    for (const std::filesystem::path& folder : folders) {
        m_parts->overlays.push_back(std::filesystem::absolute(folder).lexically_normal());
    }
    settingsChanged();
}

void PlotsWidget::setWhyNoBranch(const QString& obstacle) {
    m_parts->whyNoBranch = obstacle;
}

void PlotsWidget::setWhyNoRestore(const std::optional<QString>& obstacle) {
    m_parts->whyNoRestore = obstacle;
}

void PlotsWidget::settingsChanged() {
    ++m_parts->revision;
    refresh();
}

void PlotsWidget::refresh() {
    Parts& parts = *m_parts;
    parts.settings.pixels = std::max(width() - 150, 100);
    parts.feed.order({parts.runs(), parts.settings, theme(), parts.revision});
}

void PlotsWidget::draw(std::shared_ptr<const Scene> scene) {
    Parts& parts = *m_parts;
    ChartLook look = screenLook();
    look.controlsWidth = parts.controls.widths();
    parts.surface->setGeometry(rect().marginsRemoved(QMargins() + kCardInset));
    parts.blank->setGeometry(parts.surface->geometry());
    parts.chart.show(std::move(scene), look, parts.surface->size());
    parts.controls.follow(parts.chart.frame());
    parts.navigator.sceneChanged();
    report(*parts.chart.scene());
    emit drawn();
}

void PlotsWidget::report(const Scene& scene) {
    Parts& parts = *m_parts;
    parts.surface->setVisible(scene.hasColumns);
    parts.blank->setVisible(!scene.hasColumns);
    if (!scene.hasColumns && scene.problems.empty()) {
        parts.empty->setText("Nothing to plot yet",
                             "The losses, the gradients and who trained when appear here once a "
                             "run has taken a step.");
    } else if (!scene.hasColumns) {
        parts.empty->setText("The metrics cannot be read", qt(scene.problems.front()));
    }
    for (const std::string& problem : scene.problems) {
        if (std::ranges::count(parts.reported, problem) == 0) {
            parts.reported.push_back(problem);
            emit message(qt(problem));
        }
    }
}

void PlotsWidget::setLayerPlotted(const QString& name, bool plotted) {
    m_parts->navigator.setPlotted(name.toStdString(), plotted);
}

bool PlotsWidget::isLayerPlotted(const QString& name) const {
    return m_parts->navigator.isPlotted(name.toStdString());
}

void PlotsWidget::showStep(qint64 step) {
    m_parts->navigator.showStep(step);
}

qint64 PlotsWidget::lastStep() const {
    const Scene& scene = *m_parts->chart.scene();
    return scene.hasColumns ? qRound64(scene.own.to) : 0;
}

QList<QAction*> PlotsWidget::viewActions() const {
    return m_parts->controls.actions();
}

const Chart& PlotsWidget::chart() const {
    return m_parts->chart;
}

void PlotsWidget::openExportDialog() {
    if (m_parts->run.empty()) {
        return;
    }
    auto* dialog = new FigureDialog(m_parts->runs(), m_parts->settings, this);
    connect(dialog, &FigureDialog::saved, this, [this](const QString& file) {
        emit message("Saved the figure as " + shortPath(toPath(file)));
    });
    dialog->show();
}

void PlotsWidget::addArranging(QMenu& menu) {
    const Scene& scene = *m_parts->chart.scene();
    PlotNavigator* navigator = &m_parts->navigator;
    QMenu* losses = menu.addMenu("Re&group losses");
    for (const Plot& from : scene.plots) {
        for (const QString& loss : from.losses) {
            QMenu* targets = losses->addMenu(plainCaption(loss));
            const auto offer = [&](const QString& text, std::optional<std::size_t> plot) {
                targets->addAction(text, this,
                                   [navigator, loss, plot] { navigator->moveLoss(loss, plot); });
            };
            if (from.losses.size() > 1) {
                offer("In a strip of its own", {});
            }
            for (std::size_t to = 0; to < scene.plots.size(); ++to) {
                if (const QStringList& others = scene.plots[to].losses;
                    !others.isEmpty() && !others.contains(loss)) {
                    offer("With " + plainCaption(others.mid(0, 3).join(", ")), to);
                }
            }
            targets->setEnabled(!targets->isEmpty());
        }
    }
    losses->addSeparator();
    losses->addAction("By their scale", this, [this] {
        m_parts->settings.strips.clear();
        settingsChanged();
    });
    QMenu* lanes = menu.addMenu("Show the &parts of");
    QSet<QString> offered;
    for (const Lane& lane : scene.lanes) {
        if (const QString name = qt(lane.node.name);
            lane.node.branches && !offered.contains(name)) {
            offered << name;
            QAction* action =
                lanes->addAction(plainCaption(qt(lane.node.label)), this,
                                 [navigator, name] { navigator->toggleLane(name.toStdString()); });
            action->setCheckable(true);
            action->setChecked(lane.node.open);
        }
    }
    lanes->setEnabled(!lanes->isEmpty());
}

void PlotsWidget::addRestoring(QMenu& menu, qint64 step) {
    const auto offer = [&](const std::string& text, std::optional<std::int64_t> saved) {
        QAction* restore = makeAction(
            &menu, qt(text),
            "Take back its weights and optimizer state. The steps, the data and the steering go on",
            {}, [this, saved] { emit restoreRequested(saved); });
        enableUnless(restore, m_parts->whyNoRestore.value_or(QString()));
        menu.addAction(restore);
    };
    std::optional<std::int64_t> before;
    for (const CheckpointEntry& entry : listCheckpoints(m_parts->run)) {
        // One that is kept only as the best may have been replaced by the time of the click.
        before = entry.step <= step && (entry.saved || !entry.best) ? entry.step : before;
    }
    if (before) {
        offer("&Restore the checkpoint of step " + grouped(*before), before);
    }
    if (const std::optional<std::int64_t> best = m_parts->chart.scene()->bestStep) {
        offer("Restore the b&est, of step " + grouped(*best), {});
    }
}

void PlotsWidget::openLegendList(QPoint at) {
    auto* list = new LegendList(m_parts->chart.scene()->choices, at, this);
    connect(list, &LegendList::toggled, &m_parts->navigator, &PlotNavigator::setShown);
    list->show();
}

bool PlotsWidget::event(QEvent* event) {
    const bool handled = QWidget::event(event);
    const QEvent::Type type = event->type();
    if (m_parts && (type == QEvent::Resize || type == QEvent::PaletteChange ||
                    type == QEvent::FontChange || type == QEvent::Show)) {
        draw(m_parts->chart.scene());
        settingsChanged();
    }
    return handled;
}

void PlotsWidget::contextMenuEvent(QContextMenuEvent* event) {
    const ChartFrame frame = m_parts->chart.frame();
    if (!frame.scene.hasColumns) {
        return;
    }
    // Near a marker, what the user wants is the moment before that command.
    const auto& crosshair = m_parts->chart.crosshair();
    const bool byMouse = event->reason() == QContextMenuEvent::Mouse;
    double step = crosshair ? static_cast<double>(crosshair->step) : frame.scene.own.to;
    if (byMouse) {
        const int x = event->pos().x() - kCardInset;
        const auto distance = [&](const Marker& one) {
            return std::abs(frame.layout.xOf(one.step) - x);
        };
        const auto marker = std::ranges::min_element(frame.scene.markers, {}, distance);
        step = marker != frame.scene.markers.end() && distance(*marker) <= 4
                   ? marker->step
                   : frame.layout.stepAt(x);
    }
    const qint64 chosen = qRound64(std::clamp(step, frame.scene.own.from, frame.scene.own.to));
    m_parts->navigator.showStep(chosen);

    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    QAction* branch = menu->addAction(qt("&Branch from step " + grouped(chosen)), this,
                                      [this, chosen] { emit branchRequested(chosen); });
    enableUnless(branch, m_parts->whyNoBranch);
    if (m_parts->whyNoRestore) {
        branch->setVisible(false);
        addRestoring(*menu, chosen);
    }
    menu->setToolTipsVisible(true);
    menu->addSeparator();
    menu->addActions(viewActions());
    menu->addSeparator();
    addArranging(*menu);
    menu->addAction("&Export figure…", this, &PlotsWidget::openExportDialog);
    menu->popup(event->globalPos());
}

} // namespace thaw
